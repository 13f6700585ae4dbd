-- Every run, with its group, its phase and the key of its allocation.
-- Grain: one row per run.

with monitored as (
    select matches.run_id, min(files.gpu_type) as gpu_type
    from int_monitor_matches as matches
    inner join stg_monitor_runs as files using (reading_id, run_number)
    group by matches.run_id
    having count(distinct files.named_models) = 1
),

runs as (
    select known.* replace (coalesce(recorded.gpu_type, known.gpu_type_hint, monitored.gpu_type) as gpu_type_hint)
    from int_known_runs as known
    left join int_node_hints as recorded using (run_id)
    left join monitored using (run_id)
),

site as (
    select
        exists (select 1 from site_gpu_nodes) or exists (select 1 from site_owners) as needs_nodes
)

select
    runs.* exclude (start_epoch, eligible_epoch, has_log, log_phase),
    if(start_epoch is null, null, greatest(start_epoch, submit_epoch)) as begin_epoch,
    -- What follows a resize did not wait.
    if(
        start_epoch >= coalesce(submit_epoch, eligible_epoch),
        start_epoch - least(start_epoch, coalesce(eligible_epoch, submit_epoch)),
        null
    ) as wait_seconds,
    coalesce(by_user.group_name, by_account.group_name, runs.account) as group_name,
    coalesce(log_phase, by_name.phase, if(has_log, 'other', null)) as phase,
    -- Runs with the same key hold the same GPUs, which are then worked out once.
    hash(
        concat_ws(
            chr(31), cluster, coalesce(partition_name, ''), coalesce(alloc_tres, '?'), coalesce(alloc_gres, '?'),
            coalesce(req_gres, '?'), if(req_gres <> '', node_count, 0), if(site.needs_nodes, node_list, ''),
            coalesce(held_seconds > 0, false), coalesce(gpu_type_hint, '')
        )
    ) as allocation_key
from runs
cross join site
left join site_user_groups as by_user using (user_name)
left join site_account_groups as by_account using (account)
left join int_name_phases as by_name using (job_name)
