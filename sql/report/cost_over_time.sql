-- Cost by period. That of a GPU model includes its jobs' CPUs.
select $step as period, gpu_model, total(cost) as cost
from usage_costs
where cost is not null and usage_date is not null and $days
group by all
order by all
