-- What waited for each GPU model, and for how long, with the jobs that never started.
-- Grain: one row per requested gpu_model.

select gpu_model, unnest(queue_waits(runs)), unnest(gpu_demand(runs))
from job_demand as runs
where gpu_model is not null
group by gpu_model
order by gpu_model
