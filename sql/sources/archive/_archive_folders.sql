-- The jobs of all archives. Of a job that several folders hold, the fullest and then the latest reading stands.
-- Grain: one row per cluster, job id and start.

select
    * exclude (failure, skip_reason),
    coalesce(failure, skip_reason) as skip_reason,
    record_id_of(reading_id, row_number() over (order by archive_key, path)) as record_id
from raw_archive_jobs
qualify row_number() over (
    partition by cluster, job_id, start_epoch
    order by
        sample_count desc, gpu_sample_count desc nulls last, duration_seconds desc nulls last,
        -- A Parquet archive has lost the sharing, the array and the time of submission.
        failure is not null, sharing is null, reading_id desc, path
) = 1
