-- Every run that sacct knows, once, with the time that it held its resources.
-- A run lasts from the later of Start and Submit, which differ so after a resize, to Start + Elapsed + Suspended.

with seen_once as (
    select
        run_id, record_id, cluster, job_id, job_id_raw, job_name, user_name, account, partition_name, qos,
        state, is_finished, submit_epoch, eligible_epoch, start_epoch, end_epoch,
        span_seconds - least(span_seconds, if(submit_epoch > start_epoch, submit_epoch - start_epoch, 0)) as held_seconds,
        case
            when coalesce(suspended_seconds, 0) = 0 then held_seconds
            when span_seconds <= suspended_seconds then 0
            else held_seconds * (span_seconds - suspended_seconds) / span_seconds
        end as running_seconds,
        node_count, node_list, cpu_count, alloc_tres, alloc_gres, req_gres, wrong_time,
        req_tres, reason, exit_text, is_never_eligible
    from _sacct_run_records
    anti join (select unnest(record_ids) as record_id from _sacct_merged_runs) using (record_id)
),

runs as (
    select * from seen_once
    union all by name
    select * exclude (record_ids) replace (if(len(spans) > 1, spans, null) as spans) from _sacct_merged_runs
),

cells as (
    select coalesce(merged.first_record_id, record_id) as record_id, min(format('{}, line {}: {}', path, line, reason)) as bad_cell
    from (select *, record_id_of(reading_id, line) as record_id from raw_sacct_bad_cells)
    inner join manifest_readings using (reading_id)
    left join (select record_id as first_record_id, unnest(record_ids) as record_id from _sacct_merged_runs) as merged using (record_id)
    group by all
)

select
    'sacct' as source, 1 as rank, 'record' as kind, true as lists_every_job,
    case wrong_time
        when 'Elapsed' then 'Elapsed is longer than from Start to End, which is counted'
        when 'Start' then 'Start is too early to be true, so End less Elapsed is taken'
        when 'Submit' then 'Submit is after the end, and is left out'
        when 'End' then 'End is before Start, and is left out'
    end as time_repair,
    cells.bad_cell,
    * exclude (alloc_tres, alloc_gres, req_gres, req_tres, wrong_time, bad_cell),
    slurm_gpu_key('sacct', alloc_tres, alloc_gres, req_gres) as gpu_key,
    slurm_gpu_key('sacct', req_tres, null, req_gres) as requested_gpu_key
from runs
left join (select *, tres_count(alloc_tres, 'billing') as billing_count from (select distinct alloc_tres from _sacct_records))
    using (alloc_tres)
left join (select *, tres_count(req_tres, 'node') as requested_node_count from (select distinct req_tres from _sacct_records))
    using (req_tres)
left join cells using (record_id)
