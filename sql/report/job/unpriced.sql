select cause, count(distinct run_id) as run_count, total(gpu_hours) as gpu_hours, total(cpu_hours) as cpu_hours
from unpriced_usage
group by cause
order by cause
