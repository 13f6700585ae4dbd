-- Hours by day, allocation and GPU model.
-- Grain: a row of _allocation_days for each of its GPU types, or once if it has none.
-- The CPU-hours of a run with several GPU models are split by their counts.
-- Scope: range

with held as (
    select gpus.*, gpus.gpu_count * card_share as card_count, gpus.gpu_count / totals.gpu_count as share_of_run, billing_count,
        units.rgu * coalesce(gpu_share, 1) as rgu
    from _allocation_gpus as gpus
    inner join _allocation_totals as totals using (allocation_key)
    left join _reference_gpu_units as units
        on units.gpu_model = gpus.gpu_model
        and units.gpu_type is not distinct from gpus.gpu_type and units.mig_profile is not distinct from gpus.mig_profile
    union all by name
    select allocation_key, gpu_count, h200_count, weighted_count, 1 as share_of_run, billing_count
    from _allocation_totals
    where not has_gpus
)

select
    days.* replace (used_assumption(assumption, is_hinted) as assumption), gpu_model, card_count, billing_count, share_of_run, rgu,
    hours(share_of_run, cpu_seconds) as cpu_hours,
    unnest(gpu_time(held, held_seconds))
from _allocation_days as days
inner join held using (allocation_key)
