-- Waits of the runs that started in the period.
select $name, unnest(wait_percentiles(wait_seconds))
from job_waits as runs
where $runs
group by $name
order by $order
