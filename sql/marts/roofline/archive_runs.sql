-- The run of the ledger that each archived job is, with its GPUs.
-- Grain: one row per archived job.
-- The GPUs are the ledger's, so sacct and the settings count for more than the archive.
-- Scope: range

with models as (
    select allocation_key, if(count(distinct gpu_model) > 1, 'mixed', min(gpu_model)) as gpu_model
    from _allocation_gpus
    where gpu_count > 0
    group by allocation_key
),

matched as (
    select staged.archive_key, staged.gpu_count, coalesce(matches.run_id, own.run_id) as run_id
    from _archive_folders as staged
    left join _record_matches as matches using (record_id)
    left join _runs_from_archive as own using (record_id)
)

select matched.archive_key, matched.run_id, coalesce(totals.gpu_count, matched.gpu_count) as gpu_count, models.gpu_model
from matched
left join _runs as runs using (run_id)
left join _allocation_totals as totals using (allocation_key)
left join models using (allocation_key)
