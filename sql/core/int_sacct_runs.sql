-- Every run that sacct knows, once, with the time that it held its resources.
-- Grain: one row per run.
-- A run lasts from the later of Start and Submit, which differ so after a resize, to Start + Elapsed + Suspended.
-- Kept as a view.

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
        node_count, node_list, cpu_count, alloc_tres, alloc_gres, req_gres
    from int_run_records
    anti join int_merged_runs using (run_id)
)

select * from seen_once
union all by name
select * exclude (spans, record_ids) from int_merged_runs
