-- The headline figures of the period.
with costs as (
    select
        total(gpu_hours) as gpu_hours, total(h200_hours) as h200_hours, total(cpu_hours) as cpu_hours,
        count(distinct user_name) as user_count, total(cost) as cost
    from usage_costs where $days
),
waits as (
    select wait_percentiles(wait_seconds).median_wait_seconds as median_wait_seconds from job_waits as runs where $runs
),
efficiency as (
    select gpu_efficiency, measured_gpu_hours
    from (select unnest(efficiencies(runs)) from efficiency_weights as runs where $runs)
),
occupied as (
    select sum(gpu_hours) / nullif(sum(capacity_gpu_hours), 0) as occupancy
    from occupancy_by_model where capacity_gpu_hours is not null and $cluster_days
)
from costs, waits, efficiency, occupied
