-- Every run, once, whichever of sacct, an archive and a log know it. A log fills the gaps of the others.
-- Grain: one row per run.
-- Kept as a view.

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
