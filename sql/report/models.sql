-- Each GPU model's hours, in every unit.
select gpu_model, total(gpu_hours) as gpu_hours, total(h200_hours) as h200_hours, total(rgu_hours) as rgu_hours, total(billing_hours) as billing_hours
from usage_costs
where gpu_model is not null and $days
group by all
order by gpu_hours desc nulls last, gpu_model
