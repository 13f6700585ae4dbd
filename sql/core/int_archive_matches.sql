-- The sacct run that each archived job is, if sacct has it.
-- Grain: one row per archived job with a match.
-- Ids wrap and requeued jobs keep theirs, so the times must agree too.

with by_id as (
    select archived.archive_key, archived.start_epoch as archived_start, archived.held_seconds as archived_seconds, sacct.*
    from int_sacct_runs as sacct
    inner join int_archive_runs as archived using (cluster, job_id_raw)
    union all
    -- An export without JobIDRaw knows a task only by its array.
    select archived.archive_key, archived.start_epoch, archived.held_seconds, sacct.*
    from int_sacct_runs as sacct
    inner join int_archive_runs as archived
        on archived.cluster = sacct.cluster
        and coalesce(archived.array_job_id, archived.job_id) = split_part(sacct.job_id, '_', 1)
        and coalesce(archived.node_list = sacct.node_list or contains(sacct.node_list, '['), true)
        and abs(archived.start_epoch - sacct.start_epoch) <= 60
    where sacct.job_id_raw is null
),

compared as (
    select
        archive_key,
        run_id,
        abs(archived_start - start_epoch) as start_gap_seconds,
        abs(archived_seconds - held_seconds) as length_gap_seconds,
        case
            when start_gap_seconds <= 60 then 1
            when archived_start < start_epoch + held_seconds and start_epoch < archived_start + archived_seconds then 2
            -- The export has no times, or was read in the wrong zone.
            when start_epoch is null and (held_seconds > 0 and length_gap_seconds <= 60 or held_seconds is null) then 3
            when start_gap_seconds < 86400 and start_gap_seconds % 900 = 0 and length_gap_seconds = 0 then 4
        end as closeness
    from by_id
),

best as (
    select * from compared
    where closeness is not null
    qualify row_number() over (partition by archive_key order by closeness, start_gap_seconds, length_gap_seconds, run_id) = 1
)

-- A run that has its archived job for certain takes no second one on weaker evidence.
select archive_key, run_id
from best
qualify closeness <= 2 or row_number() over (partition by run_id order by closeness, length_gap_seconds, archive_key) = 1
