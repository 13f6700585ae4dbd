-- Waste by kind, on the day on which the run ended.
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
