-- The distinct allocations, and the GPU entries that Slurm gives for each.
-- Grain: one row per allocation_key.
-- gres/gpu is the sum of the typed entries, so only what it has beyond them is untyped.

with allocations as (
    select
        allocation_key,
        any_value(cluster) as cluster,
        any_value(partition_name) as partition_name,
        any_value(node_list) as node_list,
        any_value(gpu_type_hint) as gpu_type_hint,
        any_value(node_count) as node_count,
        lower(any_value(alloc_tres)) as alloc_tres,
        -- Some old releases print the id of the name "gpu" in its place.
        replace(lower(any_value(alloc_gres)), '7696487:', 'gpu:') as alloc_gres,
        lower(any_value(req_gres)) as req_gres,
        coalesce(any_value(held_seconds) > 0, false) as has_run
    from int_runs
    group by allocation_key
),

listed as (
    select
        *,
        regexp_extract_all(',' || alloc_tres, ',gres/gpu(?::[^=,]*)?=[^,]+') as tres_entries,
        regexp_extract_all(',' || alloc_gres, ',(?:gres[:/])?gpu(?:[:=][^,]*)?\b') as allocated_entries,
        regexp_extract_all(',' || req_gres, ',(?:per_\w+:)?(?:gres[:/])?gpu(?:[:=][^,]*)?\b') as requested_entries,
        case
            when len(tres_entries) > 0 then 'tres'
            when len(allocated_entries) > 0 then 'allocated'
            when len(requested_entries) > 0 then 'requested'
        end as origin
    from allocations
),

split as (
    select
        *,
        list_transform(
            case origin when 'tres' then tres_entries when 'allocated' then allocated_entries else requested_entries end,
            lambda entry: regexp_extract(
                entry,
                '^,(?:per_(\w+):)?(?:gres[:/])?gpu(?::(.*?))??(?:[:=](\d+(?:\.\d+)?[km]?)(?:\(.*)?)?$',
                ['per', 'gpu_type', 'count']
            )
        ) as entries
    from listed
),

counted as (
    select
        *,
        list_transform(entries, lambda entry: {
            'gpu_type': nullif(entry.gpu_type, ''),
            'gpu_count': if(entry.count = '', 1, count_of(entry.count))::bigint * case
                when origin <> 'requested' or entry.per = 'job' then 1
                when entry.per in ('', 'node') then node_count
            end
        }) as gpus,
        list_filter(gpus, lambda gpu: gpu.gpu_type is not null) as typed_gpus,
        coalesce(list_sum([gpu.gpu_count for gpu in typed_gpus]), 0) as typed_count,
        coalesce(list_sum([gpu.gpu_count for gpu in gpus if gpu.gpu_type is null]), 0) as plain_count,
        if(origin = 'tres', greatest(plain_count - typed_count, 0), plain_count) as untyped_count
    from split
)

select
    allocation_key,
    cluster,
    partition_name,
    node_list,
    gpu_type_hint,
    has_run,
    tres_count(alloc_tres, 'billing') as billing_count,
    coalesce(contains(alloc_tres, 'gres/shard') or contains(alloc_tres, 'gres/mps'), false) as has_shared_gpu,
    case
        when origin is not null then list_bool_and([gpu.gpu_count is not null for gpu in gpus])
        when alloc_gres is not null or req_gres is not null then true
        else coalesce(alloc_tres <> '' or (alloc_tres = '' and not has_run), false)
    end as is_gpu_count_stated,
    list_filter(
        list_append(typed_gpus, { 'gpu_type': null, 'gpu_count': untyped_count::bigint }),
        lambda gpu: gpu.gpu_count > 0
    ) as gpus
from counted
