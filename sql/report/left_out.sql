-- The hours that the figures leave out, or guess.
with guessed as (
    select sum(gpu_hours) filter (is_inferred) as inferred_gpu_hours from usage_outcomes where $days
),
rated as (
    select
        sum(gpu_hours) filter (factor_doubt is not null) as doubtful_gpu_hours,
        sum(gpu_hours) filter (h200_factor is null) as unrated_gpu_hours
    from usage_daily left join gpu_catalog using (gpu_model) where $days
),
undated as (
    select count(*) as undated_count, total(gpu_hours) as undated_gpu_hours, total(cpu_hours) as undated_cpu_hours
    from usage_daily where usage_date is null and $any_day
),
costs as (
    select
        bool_or(gpu_hours is null or cpu_hours is null) as has_unknown,
        sum(gpu_hours) filter (estimated_kwh is null and measured_kwh is null) as unpowered_gpu_hours,
        sum(node_measured_kwh) as node_measured_kwh,
        sum(coalesce(measured_kwh, 0) + coalesce(estimated_kwh, 0))
            filter (coalesce(measured_carbon_kg, estimated_carbon_kg) is null) as kwh_without_carbon
    from usage_costs where $days
)
select
    *,
    exists (from charges where unit not in (select currency from clusters) and $days) as has_other_units,
    (select count(distinct hour_at) from occupancy_by_model where occupancy > 1.01 and $cluster_days) as overfull_hour_count
from guessed, rated, undated, costs
