-- What each run asked for, why it waited and how it exited. A pending range of array tasks has the request of one task.
-- Grain: one row per run, started or not.
-- A request that names no model has one only if its partitions offer no other. What the run then held plays no part.
-- Scope: range

with runs as (
    select
        *,
        if(is_per_node, node_count, 1) as gpu_node_count,
        -- Runs with the same key ask for the same GPUs, which are then worked out once.
        hash(concat_ws(chr(31), cluster, coalesce(partition_name, ''), requested_gpu_key, gpu_node_count, listed_epoch)) as request_key
    from (select *, coalesce(submit_epoch, begin_epoch, 0) as asked_epoch from _runs)
    asof left join (select distinct cluster, from_epoch as asked_epoch, from_epoch as listed_epoch from _partition_models) using (cluster, asked_epoch)
    left join (select distinct gpu_key as requested_gpu_key, is_per_node from _run_gpus_from_sources where is_per_node) using (requested_gpu_key)
),

requests as (
    select request_key, any_value(columns(['cluster', 'partition_name', 'requested_gpu_key', 'gpu_node_count', 'asked_epoch']))
    from runs
    where requested_gpu_key is not null
    group by request_key
),

-- A job may wait in several partitions at once.
by_partition as (
    select request_key, min(gpu_model) as gpu_model, min(mig_profile) as mig_profile, max(origin) as origin
    from (select request_key, cluster, asked_epoch, unnest(string_split(partition_name, ',')) as partition_name from requests) as asked
    left join _partition_models as models
        on (models.cluster, models.partition_name) = (asked.cluster, asked.partition_name)
        and asked_epoch >= from_epoch and asked_epoch < to_epoch
    group by request_key
    having count(gpu_model) = count(*) and count(distinct gpu_model) = 1
),

entries as (
    select request_key, gpus.gpu_type, gpus.gpu_count * if(is_per_node, gpu_node_count, 1) as gpu_count
    from requests
    inner join _run_gpus_from_sources as gpus on gpus.gpu_key = requests.requested_gpu_key
),

types as (
    select gpu_type, unnest(identify_gpu(gpu_type)) from (select distinct gpu_type from entries where gpu_type is not null)
),

by_model as (
    select
        request_key,
        coalesce(types.gpu_model, by_partition.gpu_model, 'unknown') as gpu_model,
        sum(gpu_count)::bigint as gpu_count,
        list(gpu_type) as gpu_types,
        list(if(types.gpu_model is null, coalesce(types.mig_profile, by_partition.mig_profile), types.mig_profile)) as mig_profiles,
        max(if(types.gpu_model is null, by_partition.origin, 'request')) as origin
    from entries
    left join types using (gpu_type)
    left join by_partition using (request_key)
    where gpu_count > 0
    group by request_key, coalesce(types.gpu_model, by_partition.gpu_model, 'unknown')
),

named as (
    select
        request_key,
        if(count(*) = 1, min(gpu_model), 'mixed') as gpu_model,
        max(origin) as gpu_model_origin,
        nullif(array_to_string(list_sort(list_distinct(flatten(list(gpu_types)))), '+'), '') as gpu_type,
        nullif(array_to_string(list_sort(list_distinct(flatten(list(mig_profiles)))), '+'), '') as mig_profile,
        if(count(*) = 1, null, list({ 'gpu_model': gpu_model, 'gpu_count': gpu_count } order by gpu_model)) as mixed_gpus
    from by_model
    group by request_key
),

counted as (
    select request_key, if(count(gpu_count) = count(*), sum(gpu_count), null)::bigint as gpu_count from entries group by request_key
)

select
    runs.run_id,
    named.gpu_model,
    -- A Slurm that does not track GPUs leaves them out of the request too.
    if(counted.gpu_count = 0 and held.is_gpu_partition and (held.gpu_count is null or not held.cluster_shows_gpus), null, counted.gpu_count) as gpu_count,
    named.* exclude (request_key, gpu_model),
    runs.requested_node_count,
    used.requested_cpu_count,
    used.requested_memory_bytes,
    used.time_limit_seconds,
    instant(runs.eligible_epoch) as eligible_at,
    case when runs.eligible_epoch is not null or runs.begin_epoch is not null then true when runs.is_never_eligible then false end as is_eligible,
    runs.reason,
    -- Slurm prints 0:0 for a job that never ran.
    if(runs.held_seconds = 0 and runs.begin_epoch is null, null, try_cast(split_part(runs.exit_text, ':', 1) as int)) as exit_code,
    if(exit_code is null, null, try_cast(split_part(runs.exit_text, ':', 2) as int)) as exit_signal
from runs
inner join _allocation_totals as held using (allocation_key)
left join job_efficiency as used using (run_id)
left join counted using (request_key)
left join named using (request_key)
