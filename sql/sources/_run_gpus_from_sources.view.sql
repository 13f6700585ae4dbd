-- The GPUs of the runs that have each gpu_key: a hash of the source's name and of what it says, so each is read once.
-- Grain: any number of rows per gpu_key, which add up. A NULL count is unknown, and no row means that nothing was allocated.

select
    null::ubigint as gpu_key, null::varchar as gpu_type, null::bigint as gpu_count,
    null::boolean as is_per_node, null::boolean as has_shared_gpu,
    -- The part of each that it held, if that is not all.
    null::double as gpu_share
where false
