-- Waits of the runs that started in the period and had asked for no model, by the one that they got.
select gpu_model, unnest(wait_percentiles(wait_seconds))
from job_waits as runs
anti join (select run_id from job_requests where gpu_model <> 'unknown') using (run_id)
where gpu_model is not null and $runs
group by gpu_model
order by count(*) desc, gpu_model
