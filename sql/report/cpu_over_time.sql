-- CPU-hours by period and cluster.
select $step as period, cluster, total(cpu_hours) as cpu_hours
from usage_daily
where cpu_hours > 0 and usage_date is not null and $days
group by all
order by all
