-- Every run, with the group of its first day, its phase and the key of its allocation.
-- Grain: one row per run.

with sampled as (
    select run_id, min(gpu_type_hint) as gpu_type from _sampling_matches group by run_id having count(distinct gpu_model) = 1
),

runs as (
    select
        merged.* replace (
            coalesce(by_node.gpu_type, if(assumption is null, merged.gpu_type_hint, null), sampled.gpu_type, merged.gpu_type_hint) as gpu_type_hint,
            if(assumption = 'gpu_model' and coalesce(by_node.gpu_type, sampled.gpu_type) is not null, null, assumption) as assumption
        ),
        coalesce(merged.lists_every_job and (merged.start_epoch < facts.tracked_epoch or facts.tracked_epoch is null), false) as is_before_tracking
    from _corrected_runs as merged
    left join _gpu_types_by_node as by_node using (run_id)
    left join sampled using (run_id)
    left join _cluster_facts as facts using (cluster)
),

-- The phase of the longest keyword in the name.
by_name as (
    select job_name, arg_min(phase, (-length(keyword), strpos(text, keyword), keyword)) as phase
    from (select job_name, lower(job_name) as text from _runs_from_sources group by job_name)
    inner join site_phases on contains(text, keyword)
    group by job_name
),

needs as (
    select
        exists (select 1 from site_gpu_nodes) or exists (select 1 from site_owners) as node_list,
        exists (select 1 from _run_gpus_from_sources where is_per_node) as node_count
)

select
    runs.* exclude (start_epoch, has_report, reported_phase),
    begin_of(start_epoch, submit_epoch) as begin_epoch,
    -- What follows a resize did not wait.
    case when start_epoch >= coalesce(submit_epoch, eligible_epoch)
        then start_epoch - least(start_epoch, coalesce(eligible_epoch, submit_epoch))
    end as wait_seconds,
    coalesce(by_user.group_name, by_account.group_name, runs.account) as group_name,
    coalesce(reported_phase, by_name.phase, if(has_report, 'other', null)) as phase,
    -- Runs with the same key hold the same GPUs, which are then worked out once.
    hash(
        concat_ws(
            chr(31), runs.cluster, coalesce(partition_name, ''), coalesce(gpu_key, 0), coalesce(billing_count, -1),
            if(needs.node_count, coalesce(runs.node_count, -1), 0), if(needs.node_list, runs.node_list, ''),
            coalesce(held_seconds > 0, false), coalesce(gpu_type_hint, ''), is_before_tracking
        )
    ) as allocation_key
from runs
cross join needs
left join manifest_clusters as zones using (cluster)
left join site_user_groups as by_user on is_member(by_user, user_name, first_day_of(runs, zones.timezone))
left join site_account_groups as by_account on is_member(by_account, account, first_day_of(runs, zones.timezone))
left join by_name using (job_name)
