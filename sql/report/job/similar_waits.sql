-- What those of them waited that asked for the same GPUs and nodes. Where a request is not known, what was held stands in.
-- Runs that never started are counted too, since the waits of the others then look too short.

select
    unnest(wait_percentiles(waits.wait_seconds)),
    coalesce(sum(coalesce(jobs.task_count, 1)) filter (waits.run_id is null and jobs.elapsed_seconds = 0 and jobs.state = 'PENDING'), 0)::bigint as waiting_count,
    coalesce(sum(coalesce(jobs.task_count, 1)) filter (waits.run_id is null and jobs.elapsed_seconds = 0 and jobs.state in ('CANCELLED', 'DEADLINE')), 0)::bigint as abandoned_count
from jobs
left join job_requests as asked using (run_id)
left join job_waits as waits using (run_id)
where coalesce(asked.gpu_count, jobs.gpu_count) is not distinct from $gpu_count
    and coalesce(asked.gpu_model, waits.gpu_model) is not distinct from $gpu_model
    and coalesce(asked.requested_node_count, jobs.node_count) is not distinct from $node_count
    and asked.is_eligible is not false
