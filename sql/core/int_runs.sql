-- Every run, once, whichever sources know it. A log fills the gaps of the others, and gives the phase.
-- Grain: one row per run.

with runs as (
    select
        recorded.* replace (
            coalesce(recorded.job_name, logs.job_name) as job_name,
            coalesce(uncut(recorded.user_name), logs.user_name, recorded.user_name) as user_name,
            coalesce(uncut(recorded.account), logs.account, recorded.account) as account,
            coalesce(uncut(recorded.partition_name), logs.partition_name, recorded.partition_name) as partition_name,
            coalesce(recorded.state, logs.state) as state,
            coalesce(recorded.start_epoch, if(recorded.held_seconds = 0, null, logs.start_epoch)) as start_epoch,
            coalesce(recorded.held_seconds, logs.held_seconds) as held_seconds,
            coalesce(recorded.running_seconds, logs.held_seconds) as running_seconds,
            coalesce(recorded.node_count, logs.node_count) as node_count,
            coalesce(recorded.node_list, logs.node_list) as node_list,
            coalesce(recorded.cpu_count, logs.cpu_count) as cpu_count,
            coalesce(recorded.alloc_tres, if(coalesce(alloc_gres, req_gres) is null, logs.alloc_tres, null)) as alloc_tres,
            coalesce(recorded.gpu_type_hint, logs.gpu_type_hint) as gpu_type_hint
        ),
        links.run_id is not null as has_log,
        links.phase as log_phase,
        coalesce(
            (recorded.held_seconds is null and logs.is_time_inferred)
            or (coalesce(recorded.alloc_tres, alloc_gres, req_gres) is null and logs.is_gpu_count_inferred),
            false
        ) as is_inferred
    from int_recorded_runs as recorded
    left join int_log_links as links using (run_id)
    left join int_log_runs as logs on logs.log_run_id = links.own_log_run_id
    union all by name
    select
        'log' as source, links.run_id, cluster, job_id, job_id_raw, job_name, user_name, account, partition_name,
        state, if(state is not null or end_epoch is not null, true, null) as is_finished, start_epoch, end_epoch,
        held_seconds, held_seconds as running_seconds, node_count, node_list, cpu_count, alloc_tres, gpu_type_hint,
        true as has_log, links.phase as log_phase, is_time_inferred or is_gpu_count_inferred as is_inferred
    from int_log_runs as logs
    inner join int_log_links as links on links.run_id = logs.log_run_id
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
