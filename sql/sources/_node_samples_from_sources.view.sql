-- The steps of those series: the means and peaks of the samples in each.
-- Grain: one row per series and step. seconds is the time that its samples stand for, and one of them sample_seconds.

select
    null::int as reading_id, null::int as series_number, null::bigint as from_epoch, null::bigint as to_epoch,
    null::double as seconds, null::double as sample_seconds,
    null::double as percent, null::double as peak_percent, null::double as memory_mib, null::double as peak_memory_mib,
    null::double as power_watts, null::double as peak_power_watts,
    null::double as sm_active_percent, null::double as tensor_active_percent, null::double as memory_active_percent
where false
