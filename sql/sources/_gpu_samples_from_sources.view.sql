-- The samples themselves, for a sampling that must be shared out among runs.
-- Grain: one row per record_id, GPU and moment. seconds is a sample's part in an integral, and weight that in a mean.

select
    null::bigint as record_id, null::int as gpu_index, null::bigint as offset_ms, null::double as seconds,
    null::double as weight, null::double as percent, null::double as memory_mib, null::double as power_watts
where false
