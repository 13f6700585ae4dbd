-- Archived jobs in the shape of runs.
-- Grain: one row per archived job whose metadata could be read.

select
    archive_key,
    concat(cluster, ':', job_id, '@start', epoch(started_at)::bigint) as run_id,
    cluster,
    job_id,
    job_id as job_id_raw,
    array_job_id,
    job_name,
    user_name,
    account,
    partition_name,
    state,
    coalesce(state not in ('PENDING', 'RUNNING', 'SUSPENDED'), true) as is_finished,
    epoch(submitted_at)::bigint as submit_epoch,
    epoch(started_at)::bigint as start_epoch,
    start_epoch + duration_seconds as end_epoch,
    duration_seconds as held_seconds,
    node_count::int as node_count,
    node_list,
    try_cast(cpu_count as int) as cpu_count,
    'gres/gpu=' || gpu_count as alloc_tres,
    gpu_type as gpu_type_hint
from archive_jobs
where meta_json is not null and started_at is not null
