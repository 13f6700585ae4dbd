-- The archived jobs that have samples of GPUs.
-- Grain: one row per such job.

select archive_key, concat_ws(' ', archive_key, signature, gpu_digest) as memo_key
from _archive_folders
where gpu_sample_count > 0
