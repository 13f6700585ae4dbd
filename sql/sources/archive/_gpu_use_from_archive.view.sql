-- Each GPU that has series of its own.

select jobs.record_id, 'archive' as record_source, sums.* exclude (memo_key, archive_key, step_seconds, timestep_count)
from _archive_gpu_sums as sums
inner join _archive_folders as jobs using (archive_key)
where gpu_index is not null
