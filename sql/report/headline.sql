-- The period's totals.
select
    total(gpu_hours) as gpu_hours, total(h200_hours) as h200_hours, total(cpu_hours) as cpu_hours,
    total(cost) as cost, count(distinct user_name) as user_count
from usage_costs
where $days
