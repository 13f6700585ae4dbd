-- Hours by project phase.
select phase, total(gpu_hours) as gpu_hours, total(h200_hours) as h200_hours, total(cpu_hours) as cpu_hours
from usage_daily
where phase is not null and $days
group by all
order by phase
