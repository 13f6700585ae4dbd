-- What each GPU of an archived job did, timestep by timestep.
-- Grain: one row per archived job, GPU and timestep at which any of its metrics has a value.
-- A metric that the archive has only for whole nodes is not here.

select
    samples.archive_key,
    runs.run_id,
    samples.hostname,
    samples.gpu_index,
    samples.timestep,
    to_timestamp(epoch(jobs.started_at) + samples.timestep::bigint * samples.step_seconds) as sampled_at,
    samples.* exclude (reading_id, archive_key, hostname, gpu_index, timestep)
from raw_archive_gpu_samples as samples
inner join archive_jobs as jobs on jobs.archive_key = samples.archive_key
inner join archive_runs as runs on runs.archive_key = samples.archive_key
where samples.gpu_index is not null
