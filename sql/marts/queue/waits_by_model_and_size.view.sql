-- Queue waits for each requested GPU model and size of job, with the jobs that never started.
-- Grain: one row per gpu_model and job_size.

select gpu_model, job_size, unnest(queue_waits(runs))
from job_demand as runs
where outcome <> 'blocked'
group by gpu_model, job_size
order by gpu_model, min(gpu_count), job_size
