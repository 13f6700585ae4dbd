-- The runs that sacct or an archive knows, once. sacct wins, and the archive fills its gaps.
-- Grain: one row per run.
-- Kept as a view.

with archived as (
    select matches.run_id, archived.* exclude (run_id)
    from int_archive_runs as archived
    inner join int_archive_matches as matches using (archive_key)
    qualify row_number() over (partition by matches.run_id order by archived.held_seconds desc, archived.run_id) = 1
)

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
