-- The steps of each series that are a run's own, summed up.
-- Grain: one row per tie without a doubt.
-- Kept for: _series_ties

with own as (
    select ties.memo_key, steps.*
    from _node_samples_from_sources as steps
    inner join (from _series_ties where doubt is null) as ties using (reading_id, series_number)
    -- A step at the run's edge counts if it has no more samples with the run's id than fit into the run.
    where if(
        is_labelled,
        least(to_epoch, end_epoch) - greatest(from_epoch, begin_epoch) > greatest(seconds - 2.5 * sample_seconds, 0),
        from_epoch >= begin_epoch and to_epoch <= end_epoch
    )
),

summed as (
    select
        memo_key,
        min(to_epoch) as first_epoch,
        max(to_epoch) as last_epoch,
        max(to_epoch - from_epoch)::int as step_seconds,
        integral(percent, seconds) as percent,
        integral(memory_mib, seconds) as memory_mib,
        integral(power_watts, seconds) as power_watts,
        integral(sm_active_percent, seconds) as sm_active_percent,
        integral(tensor_active_percent, seconds) as tensor_active_percent,
        integral(memory_active_percent, seconds) as memory_active_percent,
        max(columns('^peak_'))
    from own
    group by memo_key
)

-- A tie without a step has a row too, or it would be gone through again at every build.
from (select memo_key from _series_ties where doubt is null)
left join summed using (memo_key)
