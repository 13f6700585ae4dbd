-- Runs by how long they waited, on the day on which they started. Unlike percentiles, counts can be added.
select
    names_of(runs, department, gpu_model) as names,
    day,
    count(*) filter (wait_seconds < 60) as under_1_minute,
    count(*) filter (wait_seconds >= 60 and wait_seconds < 3600) as under_1_hour,
    count(*) filter (wait_seconds >= 3600 and wait_seconds < 21600) as under_6_hours,
    count(*) filter (wait_seconds >= 21600 and wait_seconds < 86400) as under_1_day,
    count(*) filter (wait_seconds >= 86400) as longer
from (from (select *, counted_at as began_at from job_waits where $is_near) $with_counted_day $with_department where $days) as runs
left join page_days using (usage_date)
group by all
