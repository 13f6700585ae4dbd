-- Waste by kind, on the day on which the run ended. That of runs without a state is not known.
select
    names_of(runs, department, gpu_model) as names,
    day,
    kind,
    total(wasted_gpu_hours * coalesce(share, 1)) as wasted_gpu_hours,
    total(wasted_cpu_hours * coalesce(share, 1)) as wasted_cpu_hours
from (from page_wasted_runs $with_counted_day $with_department where $days) as runs
left join page_shares using (run_id)
left join page_days using (usage_date)
group by all
union all
select
    names_of(days, department, gpu_model) as names, day, 'unknown',
    case when total(gpu_hours) = 0 then 0 end, case when total(cpu_hours) = 0 then 0 end
from (from usage_outcomes $with_department where state is null and $days) as days
left join page_days using (usage_date)
group by all
