-- Every run, once, with the time that it held its resources.
-- Grain: one row per run.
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
        node_count, node_list, cpu_count, alloc_tres, alloc_gres, req_gres
    from int_run_records
    anti join int_merged_runs using (run_id)
),

runs as (
    select * from seen_once
    union all by name
    select * exclude (spans) from int_merged_runs
),

site as (
    select
        exists (select 1 from site_gpu_nodes) or exists (select 1 from site_owners) as needs_nodes
)

select
    runs.* exclude (start_epoch, eligible_epoch),
    if(start_epoch is null, null, greatest(start_epoch, submit_epoch)) as begin_epoch,
    -- What follows a resize did not wait.
    if(
        start_epoch >= coalesce(submit_epoch, eligible_epoch),
        start_epoch - least(start_epoch, coalesce(eligible_epoch, submit_epoch)),
        null
    ) as wait_seconds,
    coalesce(by_user.group_name, by_account.group_name, runs.account) as group_name,
    null::varchar as phase,
    -- Runs with the same key hold the same GPUs, which are then worked out once.
    hash(
        concat_ws(
            chr(31), cluster, coalesce(partition_name, ''), coalesce(alloc_tres, '?'), coalesce(alloc_gres, '?'),
            coalesce(req_gres, '?'), if(req_gres <> '', node_count, 0), if(site.needs_nodes, node_list, ''),
            coalesce(held_seconds > 0, false)
        )
    ) as allocation_key
from runs
cross join site
left join site_user_groups as by_user using (user_name)
left join site_account_groups as by_account using (account)
