-- Hours by day, allocation and GPU model.
-- Grain: a row of int_allocation_days for each of its GPU types, or once if it has none.
-- The CPU-hours of a run with several GPU models are split by their counts.
-- Kept as a view.

select
    days.*,
    gpus.gpu_model,
    gpus.gpu_type,
    gpus.mig_profile,
    gpus.gpu_count * gpus.card_share as card_count,
    totals.billing_count,
    coalesce(gpus.gpu_count / totals.gpu_count, 1) as share_of_run,
    days.cpu_seconds * share_of_run / 3600 as cpu_hours,
    days.held_seconds * if(totals.has_gpus, gpus.gpu_count, totals.gpu_count) / 3600 as gpu_hours,
    days.held_seconds * if(totals.has_gpus, gpus.h200_count, totals.h200_count) / 3600 as h200_hours,
    days.held_seconds * if(totals.has_gpus, gpus.weighted_count, totals.weighted_count) / 3600 as weighted_gpu_hours
from int_allocation_days as days
inner join int_allocation_totals as totals using (allocation_key)
left join int_allocation_gpus as gpus using (allocation_key)
