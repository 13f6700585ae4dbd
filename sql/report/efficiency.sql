-- Efficiency of the runs that ended in the period, weighted by resource-hours.
select $name, measured_gpu_hours, gpu_efficiency, cpu_efficiency, memory_efficiency
from (select $name, unnest(efficiencies(runs)) from efficiency_weights as runs where $runs group by $name)
where coalesce(gpu_efficiency, cpu_efficiency, memory_efficiency) is not null
order by measured_gpu_hours desc nulls last, measured_cpu_hours desc nulls last, $name
