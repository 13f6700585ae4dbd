-- The two sums of each efficiency's weighted mean, on the day on which the run ended.
select
    names_of(runs, department, gpu_model) as names,
    day,
    exact_sum(measured_gpu_hours * coalesce(share, 1)) as measured_gpu_hours,
    exact_sum(measured_gpu_hours * coalesce(share, 1) * gpu_efficiency) as busy_gpu_hours,
    exact_sum(measured_cpu_hours * coalesce(share, 1)) as measured_cpu_hours,
    exact_sum(measured_cpu_hours * coalesce(share, 1) * cpu_efficiency) as busy_cpu_hours
from (from (select *, counted_at as began_at from efficiency_weights where $is_near) $with_counted_day $with_department where $days) as runs
left join page_shares using (run_id)
left join page_days using (usage_date)
where coalesce(gpu_efficiency, cpu_efficiency) is not null
group by all
