-- The rows of the tables of jobs as runs.
-- Grain: one row per run, however many files or sheets have it.
-- Rows that are alike and have no id are different jobs, so the nth of them in one sheet is the nth in another.

with located as (
    select
        raw.* exclude (cluster, timezone),
        record_id_of(reading_id, line) as record_id,
        files.path,
        clusters.cluster,
        coalesce(raw.timezone, files.timezone, clusters.timezone) as zone,
        table_epoch(submit_seconds, is_submit_local, zone) as second_submit,
        table_epoch(eligible_seconds, is_eligible_local, zone) as second_eligible,
        table_epoch(start_seconds, is_start_local, zone) as second_start,
        table_epoch(end_seconds, is_end_local, zone) as second_end,
        table_repeat(submit_seconds, is_submit_local, zone) as submit_repeat,
        table_repeat(eligible_seconds, is_eligible_local, zone) as eligible_repeat,
        table_repeat(start_seconds, is_start_local, zone) as start_repeat,
        table_repeat(end_seconds, is_end_local, zone) as end_repeat
    from raw_table_runs as raw
    inner join manifest_readings as files using (reading_id)
    inner join manifest_clusters as clusters on clusters.cluster = coalesce(raw.cluster, files.default_cluster)
),

timed as (
    select
        *,
        second_submit - submit_repeat as stated_submit,
        first_reading(second_eligible, eligible_repeat, stated_submit) as eligible_epoch,
        coalesce(first_reading(second_start, start_repeat, stated_submit), stated_submit + wait::bigint) as stated_start,
        first_reading(second_end, end_repeat, stated_start + coalesce(duration::bigint - 60, 0)) as stated_end
    from located
),

measured as (
    select
        *,
        -- Without a submission, a blank start may be one before the table begins.
        stated_start is null and coalesce(duration, 0) = 0 and case
            when state in ('PENDING', 'CANCELLED') then states_start or duration = 0
            else states_start and stated_submit is not null and state is distinct from 'COMPLETED' and state is distinct from 'RUNNING'
        end is true as never_started,
        if(never_started, 0, coalesce(duration::bigint, if(stated_end >= stated_start, stated_end - stated_start, null))) as held_seconds,
        if(never_started, null, coalesce(stated_start, stated_end - held_seconds)) as start_epoch,
        coalesce(stated_end, start_epoch + held_seconds) as end_epoch,
        coalesce(not is_unfinished(state), end_epoch is not null or duration is not null) as is_finished,
        coalesce(job_id, 'row-' || left(md5(concat_ws(chr(31), user_name, account, job_name)), 8)) as job_key,
        coalesce(stated_submit::varchar, concat('start', start_epoch)) as time_key,
        -- An id and a start name a run, whether or not its table has the submission.
        if(job_id is null or start_epoch is null, time_key, '') as submit_key,
        concat(held_seconds, '/', cpus, '/', gpus, '/', node_list, '/', if(job_id is null, gpu_tres, null)) as size_key
    from timed
),

numbered as (
    select
        *,
        case
            when job_id is null then size_key || '/' || row_number() over (partition by reading_id, sheet, cluster, job_key, submit_key, start_epoch, size_key, is_finished order by line)
            when is_finished then dense_rank() over (partition by reading_id, sheet, cluster, job_key, submit_key, start_epoch, is_finished order by size_key)::varchar
            else '1'
        end as copy_key,
        max(reading_id) over of_job as latest_reading_id,
        bool_or(is_finished or start_epoch is not null) over of_job as has_moved
    from measured
    window of_job as (partition by cluster, job_key, if(job_id is null, time_key, stated_submit::varchar))
),

latest as (
    select * from numbered
    -- What was waiting or running gives way to what a later file says of that job.
    where is_finished or if(job_id is null, reading_id = latest_reading_id, start_epoch is not null or not has_moved)
    qualify row_number() over (
        partition by cluster, job_key, submit_key, start_epoch, copy_key order by is_finished desc, reading_id desc, line desc
    ) = 1
)

select
    record_id, path, cluster, job_id, job_name, user_name, account, partition_name, qos, is_finished,
    if(has_slurm_id and regexp_matches(job_id, '[_+]'), null, job_id) as job_id_raw,
    if(has_slurm_id and contains(job_id, '_'), split_part(job_id, '_', 1), null) as array_job_id,
    run_key(cluster, job_key, time_key) || coalesce('#' || nullif(row_number() over in_turn, 1), '') as run_id,
    coalesce(state, if(never_started and not is_finished, 'PENDING', null)) as state,
    if(stated_submit > start_epoch, null, stated_submit) as submit_epoch,
    eligible_epoch, start_epoch, end_epoch, held_seconds,
    duration is null and start_repeat + end_repeat > 0 and not never_started as is_time_inferred,
    ceil(nodes)::int as node_count,
    if(never_started, null, node_list) as node_list,
    ceil(cpus)::int as cpu_count,
    if(cpus < ceil(cpus), cpus / ceil(cpus), null) as cpu_share,
    if(never_started, null, billing::int) as billing_count,
    coalesce(gpu_tres, 'gres/gpu=' || ceil(gpus)::bigint) as tres,
    gpu_model as gpu_type_hint,
    nullif(if(gpu_tres is null and gpus > 0, gpus / ceil(gpus), 1) * coalesce(nullif(gpu_share, 0), 1), 1) as card_share,
    if(tres is null, null, hash(concat_ws(chr(31), 'table', tres, card_share))) as requested_gpu_key,
    if(never_started, hash('table'), requested_gpu_key) as gpu_key,
    time_limit::bigint as time_limit_seconds, memory, used_memory, used_cpu_time
from latest
window in_turn as (partition by cluster, job_key, time_key order by start_epoch, end_epoch, copy_key)
