-- The distinct allocations, with their GPUs as the source names them.
-- Grain: one row per allocation_key.
-- A run that was allocated nothing has no GPU, unless it has run: then the record is at fault.

with allocations as (
    select
        allocation_key,
        any_value(columns(['cluster', 'partition_name', 'node_list', 'node_count', 'billing_count', 'gpu_key', 'gpu_type_hint', 'is_before_tracking'])),
        coalesce(any_value(held_seconds) > 0, false) as has_run
    from _runs
    group by allocation_key
),

by_type as (
    select
        allocation_key,
        gpu_type,
        sum(gpu_count * if(is_per_node, node_count, 1))::bigint as type_count,
        bool_and(gpu_count * if(is_per_node, node_count, 1) is not null) as is_stated,
        bool_or(has_shared_gpu) as is_shared,
        min(gpu_share) as gpu_share
    from allocations
    inner join (
        from _run_gpus_from_sources
        union all by name
        select corrected_gpu_key(run_id) as gpu_key, gpu_model as gpu_type, gpu_count from site_corrections
    ) using (gpu_key)
    group by all
)

select
    allocations.*,
    coalesce(bool_or(is_shared), false) as has_shared_gpu,
    coalesce(bool_and(is_stated), any_value(gpu_key is not null and not has_run)) as is_gpu_count_stated,
    list({ 'gpu_type': gpu_type, 'gpu_count': type_count, 'gpu_share': gpu_share }) filter (type_count > 0) as gpus
from allocations
left join by_type using (allocation_key)
group by all
