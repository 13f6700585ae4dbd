-- Each scheduler's own word, with its outcomes under Slurm's names. No other source knows these runs better.

with runs as (
    select
        *,
        case
            -- LSF has the status of wait(2), and Grid Engine follows the shell.
            when scheduler = 'lsf' then exit_status & 127
            when scheduler = 'gridengine' then if(exit_reason <> 0 and exit_status between 129 and 192, exit_status - 128, 0)
            else if(exit_status between 257 and 320, exit_status - 256, 0)
        end as exit_signal,
        case when exit_signal > 0 then 0 when scheduler = 'lsf' then exit_status >> 8 else exit_status end as exit_code,
        exit_signal > 0 and held_seconds >= time_limit_seconds as is_killed_at_limit
    from _scheduler_runs
)

select
    scheduler as source, 1 as rank, 'record' as kind, true as lists_every_job, false as is_slurm,
    record_id, run_id, path, cluster, job_id,
    if(task is null, JobId, null) as job_id_raw,
    if(task is null, null, JobId) as array_job_id,
    job_name, user_name,
    list_filter(
        [case field when 'account' then runs.account when 'project' then project else unix_group end for field in site.account_from],
        lambda name: name is not null
    )[1] as account,
    runs.queue as partition_name,
    case
        when runs.kind = 'requeue' or ends_by_stamp then 'REQUEUED'
        when runs.kind = 'start' then if(is_run_again, 'REQUEUED', 'RUNNING')
        -- LSF's TERM_ reasons.
        when scheduler = 'lsf' then case
            when not is_failed then 'COMPLETED'
            when exit_reason = 1 then 'PREEMPTED'
            when exit_reason in (10, 11) or is_run_again then 'REQUEUED'
            when exit_reason = 5 then 'TIMEOUT'
            when exit_reason = 6 then 'DEADLINE'
            when exit_reason in (16, 20) then 'OUT_OF_MEMORY'
            when exit_reason in (8, 9, 14, 15, 23) or not has_run then 'CANCELLED'
            else 'FAILED'
        end
        -- Its reasons 24 and 25 are migrating and rescheduling, and 37 is any limit.
        when scheduler = 'gridengine' then case
            when exit_reason in (24, 25) or is_run_again then 'REQUEUED'
            when is_killed_at_limit or (exit_reason = 37 and held_seconds >= time_limit_seconds) then 'TIMEOUT'
            when exit_reason = 0 and exit_status = 0 then 'COMPLETED'
            when exit_reason <> 0 or exit_status <> 0 then 'FAILED'
        end
        when not has_run then 'CANCELLED'
        when exit_status = 0 then 'COMPLETED'
        when exit_status = if(scheduler = 'pbs', -29, -11) or is_killed_at_limit then 'TIMEOUT'
        when if(scheduler = 'pbs', exit_status in (-26, -27), exit_status = -10) then 'OUT_OF_MEMORY'
        -- qdel sends SIGTERM.
        when exit_signal = 15 then 'CANCELLED'
        when exit_status <> 0 then 'FAILED'
    end as state,
    is_finished,
    -- The clocks of a master and a node may differ by seconds.
    case when submit_epoch > start_epoch + 60 then null when submit_epoch > start_epoch then start_epoch else submit_epoch end as submit_epoch,
    if(submit_epoch > start_epoch + 60, 'it was submitted after its start, so that time is left out', null) as time_repair,
    if(eligible_epoch > coalesce(start_epoch, end_epoch), null, eligible_epoch) as eligible_epoch,
    start_epoch, end_epoch, held_seconds, running_seconds,
    node_count,
    if(has_run, node_list, null) as node_list,
    coalesce(try_cast(whole.cpu_count::bigint * node_count as int), runs.cpu_count) as cpu_count,
    if(has_run, gpus.gpu_key, hash('schedulers none')) as gpu_key,
    gpus.requested_gpu_key, requested_node_count,
    if(gpus.is_count_assumed and has_run, 'gpu_count', null) as assumption,
    exit_code || ':' || exit_signal as exit_text,
    path || ', line ' || line || ': ' || bad_cell as bad_cell,
    flatten([
        caveat_if(
            runs.kind = 'start' and not ends_by_stamp, 'no_end_record',
            'with a start but no end in the files, so without hours; they still run, or a later file is missing'
        ),
        caveat_if(ends_by_stamp, 'ended_by_stamp', 'that were requeued without a record of their end, and count up to the time of that line'),
        caveat_if(
            gpus.is_count_assumed and scheduler = 'gridengine', 'gpus_per_slot',
            'on several slots, whose GPUs are taken to be for the job and not for each slot; set gridengine_gpus_per in [schedulers]'
        ),
        caveat_if(
            (gpus.is_count_assumed or gpus.is_request_doubtful) and scheduler = 'lsf', 'gpus_per_task',
            'whose request for GPUs is taken to be for each host and not for each task; set lsf_gpus_per in [schedulers]'
        ),
        caveat_if(
            gpus.may_hide_gpus, 'unknown_gpu_resource',
            'with a resource that may count GPUs, so with unknown GPU-hours; name yours, or none, in gpu_resources in [schedulers]'
        ),
        caveat_if(
            gpus.is_sharing_assumed, 'gpus_in_shared_mode',
            'on GPUs that other jobs may have used too, each counted in full; set count_shared_gpus in [schedulers]'
        ),
        caveat_if(
            is_exclusive and held_seconds > 0 and (whole.queue is null or node_count is null) and not site.count_exclusive_as_listed,
            'exclusive_nodes',
            'that had whole nodes, but count only the CPUs and GPUs that they list; see [schedulers.whole_nodes], or set count_exclusive_as_listed'
        ),
        caveat_if(
            reserved_memory is not null and site.lsf_memory_per is null, 'memory_per_task',
            'whose request for memory is left out, as it may be per job, host or task; set lsf_memory_per and lsf_memory_unit in [schedulers]'
        )
    ]) as caveats
from runs
inner join _scheduler_gpus as gpus using (resources_key)
left join site_whole_nodes as whole on is_exclusive and whole.queue = runs.queue
cross join site_schedulers as site
