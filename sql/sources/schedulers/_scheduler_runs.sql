-- The runs in the records of PBS, Torque, LSF and Grid Engine, with their times settled.
-- Grain: one row per job and start, however many records and copies of them there are.
-- A run that has not ended has got no further than its start: the files cannot tell it from one whose end is in a missing file.

with records as not materialized (
    select
        raw.* exclude (text),
        record_id_of(reading_id, line) as record_id,
        files.path,
        files.default_cluster as cluster,
        concat_ws('_', JobId, task) as job_id
    from raw_scheduler_records as raw
    inner join manifest_readings as files using (reading_id)
    where raw.kind <> 'other'
),

-- A record that was read while it was being written lacks its last fields.
chosen as (
    select arg_max(record_id, (
        kind <> 'start', coalesce(end_us, 0), kind = 'end',
        held_resources is not null, job_resources is not null, cpu_seconds is not null, peak_memory_bytes is not null, record_id
    )) as record_id
    from records
    where kind = 'end' or (kind <> 'task' and start_us is not null)
    group by cluster, job_id, coalesce(start_us // 1000000, -submit_epoch)
),

-- Torque notes a requeue with no more than the line's stamp. That is in the server's zone, as is the stamp of the start.
stamped as (
    select record_id, cluster, job_id, kind, start_us, local_epoch(try_strptime(stamp, '%m/%d/%Y %H:%M:%S'), timezone) as stamp_epoch
    from records
    inner join manifest_clusters using (cluster)
    where (kind = 'start' and record_id in (from chosen)) or (kind = 'requeue' and end_us is null)
),

requeues as (
    select started.record_id, started.start_us + (requeued.stamp_epoch - started.stamp_epoch) * 1000000 as requeued_us
    from (from stamped where kind = 'start' and stamp_epoch is not null) as started
    asof join (from stamped where kind = 'requeue' and stamp_epoch is not null) as requeued
        on (started.cluster, started.job_id) = (requeued.cluster, requeued.job_id) and started.stamp_epoch <= requeued.stamp_epoch
),

neighbours as (
    select
        record_id,
        requeued_us,
        lag(coalesce(end_us, requeued_us) ignore nulls) over same_job as previous_end_us,
        lead(start_us) over same_job as next_start_us
    from (select record_id, cluster, job_id, submit_epoch, start_us, end_us from records semi join chosen using (record_id))
    left join requeues using (record_id)
    window same_job as (partition by cluster, job_id, submit_epoch order by start_us nulls last)
),

-- Grid Engine may book what a parallel job used on its other hosts apart.
task_use as (
    select runs.record_id, sum(tasks.cpu_seconds::decimal(28, 6))::double as task_cpu_seconds
    from (select distinct cluster, job_id, node_list, start_us, end_us, cpu_seconds from records where kind = 'task') as tasks
    inner join (from records where scheduler = 'gridengine' and record_id in (from chosen)) as runs
        on (runs.cluster, runs.job_id) = (tasks.cluster, tasks.job_id) and tasks.start_us between runs.start_us - 5000000 and runs.end_us
    group by runs.record_id
),

ended as (
    select
        *,
        coalesce(requeued_us <= coalesce(next_start_us + 5000000, start_us + 100 * 86400000000), false) as ends_by_stamp,
        (if(ends_by_stamp, requeued_us, end_us) - start_us) / 1e6 as exact_seconds,
        start_us // 1000000 as start_epoch
    from records
    inner join neighbours using (record_id)
    left join task_use using (record_id)
)

select
    * exclude (start_us, end_us, previous_end_us, next_start_us, requeued_us, exact_seconds, stamp, eligible_epoch),
    -- With the start, so that it stays the same whichever other runs of the job are loaded.
    run_key(cluster, job_id, submit_epoch) || coalesce('#' || start_epoch, '') as run_id,
    kind <> 'start' or ends_by_stamp or next_start_us is not null as is_finished,
    if(has_run and is_finished, exact_seconds::bigint, 0) as held_seconds,
    if(held_seconds = 0, 0, exact_seconds) as running_seconds,
    if(is_finished, coalesce(start_epoch + held_seconds, end_us // 1000000), null) as end_epoch,
    -- A later run has waited since the one before it ended.
    greatest(if(eligible_epoch < submit_epoch, null, eligible_epoch), previous_end_us // 1000000) as eligible_epoch,
    next_start_us is not null as is_run_again,
    hash(concat_ws(
        chr(31), scheduler, coalesce(held_resources, '?'), coalesce(chunk_resources, '?'), coalesce(job_resources, '?'),
        if(scheduler in ('lsf', 'gridengine'), coalesce(cpu_count, 0), 0), coalesce(node_count, 0),
        coalesce(shares_gpus, false), if(is_exclusive, coalesce(queue, ''), '?')
    )) as resources_key
from ended
-- The records of one run's start and end may differ a little in its start.
where kind <> 'start' or ends_by_stamp or not coalesce(previous_end_us > start_us or next_start_us <= start_us + 60000000, false)
