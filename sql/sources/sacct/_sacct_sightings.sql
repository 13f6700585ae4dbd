-- How far each reading reaches, and the runs that are still pending in it.
-- Grain: one row per range of ids, reading and cluster.
-- An export does not say when it was made, so its latest time stands for that. Eligible may lie in the future.

with moments as (
    select
        record_id >> 36 as reading_id,
        cluster,
        written_ms,
        greatest(submit_epoch, if(is_finished, end_epoch, start_epoch + elapsed_seconds)) as moment_epoch
    from _sacct_records
),

pending as (
    select record_id >> 36 as reading_id, cluster, list(distinct run_id order by run_id) as pending_run_ids
    from _sacct_run_records
    anti join (from _sacct_merged_runs where state <> 'PENDING') using (run_id)
    where state = 'PENDING'
    group by all
)

from (
    select reading_id, cluster, max(moment_epoch) filter (moment_epoch <= written_ms // 1000 + 86400) as last_epoch
    from moments
    group by all
)
left join pending using (reading_id, cluster)
