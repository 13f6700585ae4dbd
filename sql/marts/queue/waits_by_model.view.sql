-- Queue waits for each GPU model, which is NULL for CPU jobs.
-- Grain: one row per gpu_model.
-- The percentiles are those of the runs that got the model. demand_by_model has them with the jobs that asked in vain.

with started as (
    select gpu_model, unnest(wait_percentiles(wait_seconds)) from job_waits group by gpu_model
),

unstarted as (
    select gpu_model, unnest(queue_waits(runs))
    from job_demand as runs
    where outcome in ('waiting', 'abandoned') and gpu_count is not null
    group by gpu_model
)

select
    coalesce(started.gpu_model, unstarted.gpu_model) as gpu_model,
    coalesce(job_count, 0) as job_count,
    started.median_wait_seconds, started.p90_wait_seconds, p99_wait_seconds,
    coalesce(waiting_count, 0) as waiting_count,
    coalesce(abandoned_count, 0) as abandoned_count,
    unstarted_median_wait_seconds
from started
full join unstarted on started.gpu_model is not distinct from unstarted.gpu_model
order by gpu_model
