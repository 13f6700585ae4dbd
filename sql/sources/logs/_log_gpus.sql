-- The GPUs of each logged run: their count, shared out among the models that its files name.
-- Grain: one row per logged run.
-- What the user assumes fills only what the files leave open. The flag comes first, then the longest path in the settings.

with by_path as (
    select log_run_id, arg_max(setting.assumed_gpus, length(setting.path)) as assumed_gpus
    from _log_times as runs
    inner join site_log_assumptions as setting
        on starts_with(runs.path || '/', setting.path || '/') or runs.path glob setting.path or runs.path glob setting.path || '/*'
    group by log_run_id
),

candidates as (
    select
        hosts.host_id, gpu_types, gpu_names, counted as own, rests_on_range,
        coalesce(runs.assumed_gpus, by_path.assumed_gpus) as assumed,
        own is null and assumed is not null and other_scheduler is null as is_count_assumed,
        if(is_count_assumed, split_part(assumed, ':', -1)::bigint, counted.number) as gpu_count,
        -- "NVIDIA GeForce", which is all that a narrow table leaves, names no card.
        assumed is not null and gpu_count is distinct from 0
        and not regexp_matches(concat(gpu_types.value, gpu_names.value), '(\d[^=,]*|titan[^=,]*)=') as is_model_assumed
    from (from _log_hosts where log_run_id = host_id) as hosts
    inner join _log_times as runs using (log_run_id)
    left join by_path using (log_run_id)
    left join (
        select host_id, facts['gpu_types'] as gpu_types, facts['gpu_names'] as gpu_names, facts['other_scheduler'] as other_scheduler
        from _log_best_facts
    ) using (host_id)
    left join _log_gpu_counts using (host_id)
),

lists as (
    select distinct unnest([gpu_types.value, gpu_names.value]) as gpu_list from candidates
),

entries as (
    select
        gpu_list,
        split_part(entry, '=', 1) as name,
        split_part(entry, '=', 2)::bigint as share,
        identify_gpu(name).gpu_model as gpu_model
    from (select gpu_list, unnest(string_split(gpu_list, ',')) as entry from lists)
),

parsed as (
    select
        gpu_list,
        list({ 'name': name, 'share': share } order by name) as entries,
        sum(share)::bigint as shares,
        string_agg(distinct gpu_model, '+' order by gpu_model) as gpu_models,
        if(count(distinct gpu_model) = 1 and count(gpu_model) = count(*), min(name), null) as only_name
    from entries
    group by gpu_list
),

chosen as (
    select
        candidates.*,
        coalesce(types.only_name, names.only_name) as only_name,
        if(types.gpu_models is null and names.only_name is null and names.gpu_list is not null, names, types) as listed,
        coalesce(types.gpu_models, names.gpu_models, if(coalesce(gpu_types, gpu_names) is null, null, 'unknown')) as gpu_model,
        if(types.gpu_models is null, coalesce(gpu_names, gpu_types), gpu_types).evidence as model_evidence
    from candidates
    left join parsed as types on types.gpu_list = gpu_types.value
    left join parsed as names on names.gpu_list = gpu_names.value
)

select
    host_id,
    gpu_count,
    not is_count_assumed and coalesce(own.rank between 5 and 8 or own.is_guessed or rests_on_range, false) as is_gpu_count_inferred,
    case when is_count_assumed then 'gpu_count' when is_model_assumed then 'gpu_model' end as assumption,
    if(is_count_assumed, 'assumed: ' || assumed, own.evidence) as count_evidence,
    if(gpu_count = 0, null, gpu_model) as gpu_model,
    case when is_model_assumed then 'assumed: ' || assumed when gpu_count is distinct from 0 then model_evidence end as model_evidence,
    case when is_model_assumed then split_part(assumed, ':', 1) when not contains(gpu_model, '+') then only_name end as gpu_type_hint,
    -- GPUs that cannot be shared out among the names stay untyped.
    if(
        gpu_count % listed.shares = 0 or len(listed.entries) = 1,
        [{ 'gpu_type': nullif(entry.name, 'untyped'), 'gpu_count': gpu_count * entry.share // listed.shares } for entry in listed.entries],
        [{ 'gpu_type': null, 'gpu_count': gpu_count }]
    ) as gpus,
    if(gpu_count is null, null, hash('log ' || gpus::varchar)) as gpu_key
from chosen
