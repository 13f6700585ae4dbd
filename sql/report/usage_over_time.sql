-- GPU-hours by period and model.
select $step as period, gpu_model, total(gpu_hours) as gpu_hours, total(h200_hours) as h200_hours
from usage_daily
where gpu_hours > 0 and usage_date is not null and $days
group by all
order by all
