-- Each job's time in the queue, whether or not it started, by the model that it asked for.
-- Grain: one row per run, task of a pending range, and requested model. Runs that started and whose wait is unknown are left out.
-- A job that is held, or waits for another job, its begin time or its array's throttle, is blocked: more GPUs would not start it.

with runs as (
    select
        run_id, cluster, job_id, user_name, account, group_name, partition_name, qos, phase, reason,
        case
            when state = 'PENDING' and coalesce(elapsed_seconds, 0) = 0 then 'waiting'
            when state in ('CANCELLED', 'DEADLINE') and elapsed_seconds = 0 then 'abandoned'
            when wait_seconds is not null and not coalesce(state = 'REVOKED' and elapsed_seconds = 0, false) then 'started'
        end as fate,
        case fate when 'started' then started_at when 'waiting' then last_seen_at else ended_at end as counted_at,
        case when fate = 'started' then started_at - to_seconds(wait_seconds) else coalesce(eligible_at, submitted_at) end as queued_at,
        fate <> 'started' and coalesce(
            queued_at > counted_at
            -- sacct's reason may be long past, so it counts only without Eligible.
            or not coalesce(is_eligible, not regexp_matches(reason, '^(JobHeld|Dependency|BeginTime|JobArrayTaskLimit)')),
            false
        ) as is_blocked,
        case when ends_with(job_id, ']') then try_cast(regexp_extract(job_id, '%(\d+)', 1) as bigint) end as throttle,
        coalesce(task_count, 1) as task_count,
        coalesce(requests.gpu_count, case when fate = 'started' then jobs.gpu_count end) as job_gpu_count,
        requests.gpu_model,
        mixed_gpus,
        time_limit_seconds
    from jobs
    inner join job_requests as requests using (run_id)
    left join pending_jobs using (run_id)
),

tasks as (
    select *, unnest(range(task_count)) as task_number from runs where fate is not null
),

by_model as (
    select *, unnest(coalesce(mixed_gpus, [{ 'gpu_model': gpu_model, 'gpu_count': job_gpu_count }])) as asked from tasks
),

judged as (
    select
        *,
        case when is_blocked or task_number >= throttle then 'blocked' else fate end as outcome,
        case when outcome <> 'blocked' then (epoch(counted_at) - epoch(queued_at))::bigint end as wait_seconds
    from by_model
)

select
    run_id, cluster, user_name, account, group_name, partition_name, qos, phase,
    case when job_gpu_count = 0 then null else coalesce(asked['gpu_model'], 'unknown') end as gpu_model,
    asked['gpu_count'] as gpu_count,
    job_size_of(job_gpu_count) as job_size,
    coalesce(asked['gpu_model'] = mixed_gpus[1]['gpu_model'], true) as is_first_model,
    outcome,
    reason,
    case when outcome <> 'blocked' then queued_at end as queued_at,
    counted_at,
    wait_seconds,
    asked['gpu_count'] * wait_seconds / 3600 as queued_gpu_hours,
    asked['gpu_count'] * time_limit_seconds / 3600 as requested_gpu_hours
from judged
