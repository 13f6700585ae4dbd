-- The runs of the ledger that each monitored run belongs to.
-- Grain: one row per monitored run and run.
-- Ids wrap, so times must agree: within 26 hours, since a file's zone may be unknown, and exactly for a number
-- that is only possibly an id. A file that outlasts its run is cut to each run of the job that it overlaps.

with files as (
    select *, coalesce(job_id, possible_id) as id, start_ms // 1000 as from_epoch, (start_ms + duration_ms) // 1000 as to_epoch
    from stg_monitor_runs
),

runs as (
    select
        run_id, cluster, job_id, job_id_raw, is_finished, held_seconds,
        if(start_epoch is null, null, greatest(start_epoch, submit_epoch)) as begin_epoch
    from int_known_runs
    where held_seconds is distinct from 0 and exists (select 1 from files)
        and (job_id in (select id from files) or job_id_raw in (select id from files))
),

compared as (
    select
        files.reading_id,
        files.run_number,
        files.job_id is not null as is_id_stated,
        runs.run_id,
        runs.job_id,
        runs.cluster,
        runs.begin_epoch,
        1000 * (runs.begin_epoch - files.from_epoch - 1) as from_offset_ms,
        1000 * (runs.begin_epoch + runs.held_seconds - files.from_epoch + 1) as to_offset_ms,
        -- Negative when they lie apart.
        if(
            to_offset_ms is null, null, least(to_offset_ms, files.duration_ms) - greatest(from_offset_ms, 0)
        ) / 1000 as overlap_seconds,
        abs(files.duration_ms / 1000 - runs.held_seconds) as length_gap_seconds,
        coalesce(files.duration_ms / 1000 > runs.held_seconds + 120 and overlap_seconds > 0, false) as outlasts_run
    from files
    inner join (select *, unnest(list_distinct([job_id, job_id_raw])) as id from runs) as runs using (id)
    where coalesce(files.given_cluster, runs.cluster) = runs.cluster or runs.cluster = 'unknown'
)

select
    reading_id, run_number, run_id, job_id, cluster,
    if(outlasts_run, from_offset_ms, null) as from_offset_ms,
    if(outlasts_run, to_offset_ms, null) as to_offset_ms,
    row_number() over monitored = 1 as is_best
from compared
where if(is_id_stated, coalesce(overlap_seconds, 0) >= -26 * 3600, overlap_seconds >= 0)
window monitored as (
    partition by reading_id, run_number order by overlap_seconds desc, length_gap_seconds, begin_epoch desc, run_id
)
qualify is_best or (outlasts_run and first_value(outlasts_run) over monitored)
