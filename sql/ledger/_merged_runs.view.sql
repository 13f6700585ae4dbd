-- Every run, once. The source of the best rank gives it, and the others fill its gaps in the order of their ranks.
-- Grain: one row per run.

with outranked as (
    select coalesce(matches.run_id, links.run_id) as better_run_id, others.*
    from _runs_from_sources as others
    left join _record_matches as matches using (record_id)
    left join _report_links as links on links.own_report_id = others.run_id
    where others.rank > 1 and better_run_id is not null
    qualify row_number() over (partition by better_run_id, source order by held_seconds desc, others.run_id) = 1
),

fills as (
    select
        better_run_id as run_id,
        arg_min(columns(* exclude (better_run_id, run_id, is_time_inferred, is_gpu_count_inferred, assumption)), rank),
        arg_min(coalesce(assumption = 'gpu_count', false), rank) filter (gpu_key is not null) as is_count_assumed,
        arg_min(assumption is not null, rank) filter (gpu_type_hint is not null) as is_hint_assumed,
        arg_min(coalesce(is_time_inferred, false), rank) filter (held_seconds is not null) as is_time_inferred,
        arg_min(coalesce(is_gpu_count_inferred, false), rank) filter (gpu_key is not null) as is_gpu_count_inferred
    from outranked
    group by better_run_id
)

select
    own.run_id, own.record_id, own.source, own.kind = 'record' as is_recorded, own.lists_every_job, own.is_slurm is not false as is_slurm,
    own.cluster, own.job_id, own.job_id_raw, own.array_job_id,
    own.is_finished, own.submit_epoch, own.eligible_epoch, own.end_epoch, own.spans,
    coalesce(own.job_name, fills.job_name) as job_name,
    coalesce(uncut(own.user_name), fills.user_name, own.user_name) as user_name,
    coalesce(uncut(own.account), fills.account, own.account) as account,
    coalesce(uncut(own.partition_name), fills.partition_name, own.partition_name) as partition_name,
    coalesce(own.qos, fills.qos) as qos,
    coalesce(own.state, fills.state) as state,
    coalesce(own.start_epoch, if(own.held_seconds = 0, null, fills.start_epoch)) as start_epoch,
    coalesce(own.held_seconds, fills.held_seconds) as held_seconds,
    coalesce(own.running_seconds, fills.running_seconds) as running_seconds,
    coalesce(own.node_count, fills.node_count) as node_count,
    coalesce(own.node_list, fills.node_list) as node_list,
    coalesce(own.cpu_count, fills.cpu_count) as cpu_count,
    if(own.cpu_count is null, fills.cpu_share, own.cpu_share) as cpu_share,
    coalesce(own.billing_count, fills.billing_count) as billing_count,
    coalesce(own.gpu_key, fills.gpu_key) as gpu_key,
    coalesce(own.gpu_type_hint, fills.gpu_type_hint) as gpu_type_hint,
    coalesce(own.requested_gpu_key, fills.requested_gpu_key) as requested_gpu_key,
    coalesce(own.requested_node_count, fills.requested_node_count) as requested_node_count,
    coalesce(own.exit_text, fills.exit_text) as exit_text,
    own.reason,
    own.eligible_epoch is null and (own.is_never_eligible or fills.is_never_eligible) is true as is_never_eligible,
    case
        when own.assumption is not null then own.assumption
        when own.gpu_key is null and fills.is_count_assumed then 'gpu_count'
        when own.gpu_type_hint is null and fills.is_hint_assumed then 'gpu_model'
    end as assumption,
    links.run_id is not null as has_report,
    links.phase as reported_phase,
    if(own.held_seconds is null, fills.is_time_inferred, own.is_time_inferred) is true
    or if(own.gpu_key is null, fills.is_gpu_count_inferred, own.is_gpu_count_inferred) is true as is_inferred
from _runs_from_sources as own
anti join _record_matches using (record_id)
left join _report_links as links using (run_id)
left join fills using (run_id)
where is_recorded or has_report
