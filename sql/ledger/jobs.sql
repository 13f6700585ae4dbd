-- Everything that ran or waited to run, with its hours.
-- Grain: one row per run. A requeued or resized job has several; a pending range of array tasks is one.
-- Suspended time comes off CPU-hours only, because a suspended job keeps its GPUs.

select
    runs.run_id,
    runs.source,
    runs.cluster,
    runs.job_id,
    runs.job_id_raw,
    if(regexp_matches(runs.job_id, '^\d+_'), split_part(runs.job_id, '_', 1), runs.array_job_id) as array_job_id,
    if(regexp_matches(runs.job_id, '^\d+_'), try_cast(split_part(runs.job_id, '_', 2) as bigint), null) as array_task_id,
    case
        when not contains(runs.job_id, '_[') then 1
        when ends_with(runs.job_id, ']') then list_sum(
            list_transform(
                string_split(regexp_extract(runs.job_id, '\[([^%\]]*)', 1), ','),
                lambda tasks: 1 + (
                    try_cast(split_part(split_part(tasks, ':', 1), '-', -1) as bigint)
                    - try_cast(split_part(tasks, '-', 1) as bigint)
                ) // coalesce(nullif(try_cast(split_part(tasks, ':', 2) as bigint), 0), 1)
            )
        )
    end::bigint as task_count,
    runs.job_name,
    runs.user_name,
    runs.account,
    runs.group_name,
    runs.partition_name,
    runs.qos,
    runs.phase,
    runs.state,
    runs.is_finished,
    runs.is_inferred,
    instant(runs.submit_epoch) as submitted_at,
    instant(runs.begin_epoch) as started_at,
    if(not runs.is_finished or runs.end_epoch < runs.begin_epoch, null, instant(runs.end_epoch)) as ended_at,
    runs.running_seconds::bigint as elapsed_seconds,
    runs.held_seconds - runs.running_seconds::bigint as suspended_seconds,
    runs.wait_seconds,
    runs.node_count,
    runs.node_list,
    runs.cpu_count,
    totals.gpu_count,
    hours(held_cpus(runs.cpu_count, runs.cpu_share), runs.running_seconds) as cpu_hours,
    unnest(gpu_time(totals, runs.held_seconds)),
    if(runs.held_seconds = 0, 0, hours(runs.billing_count, runs.held_seconds)) as billing_hours,
    used_assumption(runs.assumption, totals.is_hinted) as assumption,
    runs.is_slurm
from _runs as runs
inner join _allocation_totals as totals using (allocation_key)
