-- All that is known of each run of the job. $is_one_task takes a pending range for the one task that was asked about.
-- A run is on hold until it is eligible, and queued from then on. Some releases give a Start to one that never ran.

with gpus as (
    select run_id, list({ 'gpu_model': gpu_model, 'mig_profile': mig_profile, 'gpu_count': gpu_count } order by gpu_model, mig_profile) as gpus
    from job_gpus
    group by run_id
),

sampled as (
    select
        run_id, max(peak_gpu_memory_mib) * 2 ** 20 as peak_gpu_memory_bytes,
        list(gpu order by source, hostname, gpu_index, mig_slice) as gpu_use
    from (select * exclude (id_range) from gpu_use) as gpu
    group by run_id
),

runs as (
    select
        jobs.* exclude (id_range) replace (if($is_one_task, 1, task_count) as task_count),
        gpus.gpus, sampled.* exclude (run_id),
        asked.gpu_model as requested_gpu_model, asked.gpu_count as requested_gpu_count, asked.gpu_type as requested_gpu_type,
        asked.gpu_model_origin as requested_gpu_model_origin, asked.requested_node_count,
        asked.eligible_at, asked.is_eligible, asked.reason, asked.exit_code, asked.exit_signal,
        used.* exclude (run_id, id_range),
        pending.last_seen_at,
        not coalesce(state = 'PENDING' or elapsed_seconds = 0 and (started_at is null or state in ('CANCELLED', 'DEADLINE', 'REVOKED')), false) as has_started,
        row_number() over in_turn as run_number,
        lead(run_id) over in_turn is null as is_last,
        coalesce(lag(state) over in_turn = 'RESIZING', false) as follows_resize
    from jobs
    left join gpus using (run_id)
    left join sampled using (run_id)
    left join job_requests as asked using (run_id)
    left join job_efficiency as used using (run_id)
    left join pending_jobs as pending using (run_id)
    window in_turn as (partition by job_id order by coalesce(submitted_at, started_at) nulls first, ended_at, run_id)
)

select
    *,
    case
        when follows_resize or submitted_at is null then null
        when not is_eligible then epoch(ended_at - submitted_at)
        when eligible_at is not null then greatest(epoch(least(eligible_at, started_at, ended_at) - submitted_at), 0)
    end::bigint as on_hold_seconds,
    case
        when follows_resize then null
        when has_started then wait_seconds
        when not is_eligible then 0
        when coalesce(eligible_at, submitted_at) <= coalesce(ended_at, last_seen_at)
            then epoch(coalesce(ended_at, last_seen_at) - coalesce(eligible_at, submitted_at))
    end::bigint as queued_seconds
from runs
