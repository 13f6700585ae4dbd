-- Every run, once, whichever sources know it. sacct wins, and the archive fills its gaps.
-- Grain: one row per run.

with archived as (
    select matches.run_id, archived.* exclude (run_id)
    from int_archive_runs as archived
    inner join int_archive_matches as matches using (archive_key)
    qualify row_number() over (partition by matches.run_id order by archived.held_seconds desc, archived.run_id) = 1
),

runs as (
    select
        'sacct' as source,
        sacct.* replace (
            coalesce(sacct.job_name, archived.job_name) as job_name,
            coalesce(uncut(sacct.user_name), archived.user_name, sacct.user_name) as user_name,
            coalesce(uncut(sacct.account), archived.account, sacct.account) as account,
            coalesce(uncut(sacct.partition_name), archived.partition_name, sacct.partition_name) as partition_name,
            coalesce(sacct.state, archived.state) as state,
            coalesce(sacct.start_epoch, archived.start_epoch) as start_epoch,
            coalesce(sacct.held_seconds, archived.held_seconds) as held_seconds,
            coalesce(sacct.running_seconds, archived.held_seconds) as running_seconds,
            coalesce(sacct.node_count, archived.node_count) as node_count,
            coalesce(sacct.node_list, archived.node_list) as node_list,
            coalesce(sacct.cpu_count, archived.cpu_count) as cpu_count,
            coalesce(sacct.alloc_tres, if(coalesce(alloc_gres, req_gres) is null, archived.alloc_tres, null)) as alloc_tres
        ),
        archived.gpu_type_hint
    from int_sacct_runs as sacct
    left join archived using (run_id)
    union all by name
    select 'archive' as source, * exclude (archive_key), held_seconds as running_seconds
    from int_archive_runs
    anti join int_archive_matches using (archive_key)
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
            coalesce(held_seconds > 0, false), coalesce(gpu_type_hint, '')
        )
    ) as allocation_key
from runs
cross join site
left join site_user_groups as by_user using (user_name)
left join site_account_groups as by_account using (account)
