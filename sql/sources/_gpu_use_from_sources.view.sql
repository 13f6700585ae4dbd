-- What each GPU did while it was sampled. The seconds are those that the samples cover.
-- Grain: one row per record_id and GPU.

select
    null::bigint as record_id, null::int as gpu_index, null::double as percent, null::double as peak_percent,
    null::double as sampled_seconds, null::double as memory_mib, null::double as peak_memory_mib,
    null::double as peak_power_watts, null::double as energy_kwh, null::double as power_seconds,
    null::double as sm_active_percent, null::double as tensor_active_percent, null::double as memory_active_percent,
    -- Only of a source whose runs are of the kind record: its name, and the GPU's host.
    null::varchar as record_source, null::varchar as hostname
where false
