-- How long each run waited in the queue: from Eligible, else from Submit, to its start.
-- Grain: one row per run that started, and whose wait is known.
-- Some releases give a job that was cancelled in the queue a Start. It is left out, like the jobs that still wait.

select
    run_id, cluster, user_name, account, group_name, partition_name, qos, phase,
    started_at as counted_at,
    gpus.gpu_model,
    gpu_count,
    job_size_of(gpu_count) as job_size,
    wait_seconds
from jobs
left join (
    select run_id, case when min(gpu_model) = max(gpu_model) then min(gpu_model) else 'mixed' end as gpu_model from job_gpus group by run_id
) as gpus using (run_id)
where wait_seconds is not null and not coalesce(elapsed_seconds = 0 and state in ('CANCELLED', 'PENDING', 'DEADLINE', 'REVOKED'), false)
