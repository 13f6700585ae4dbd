-- The waits of all runs that started in the period.
select unnest(wait_percentiles(wait_seconds)) from job_waits as runs where $runs having count(*) > 0
