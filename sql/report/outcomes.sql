-- Hours by how the runs ended.
select state, total(gpu_hours) as gpu_hours, total(cpu_hours) as cpu_hours
from usage_outcomes
where $days
group by all
order by gpu_hours desc nulls last, cpu_hours desc nulls last, state
