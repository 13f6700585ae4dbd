-- The run that each record is, if a source of a better rank has it too.
-- Grain: one row per record with a match.
-- Ids wrap and requeued jobs keep theirs, so the times must agree too.

with recursive others as (
    select
        record_id, source, rank, run_id, cluster, job_id, job_id_raw, array_job_id, node_list, start_epoch, end_epoch, held_seconds
    from _runs_from_sources
    where kind = 'record' and rank > 1
),

by_id as (
    select other, better.*
    from _runs_from_sources as better
    inner join others as other using (cluster, job_id_raw)
    union all
    -- A table of jobs may have no number for a task.
    select other, better.*
    from _runs_from_sources as better
    inner join others as other using (cluster, job_id)
    where other.job_id_raw is null
    union all
    -- An export without JobIDRaw knows a task only by its array.
    select other, better.*
    from _runs_from_sources as better
    inner join others as other
        on other.cluster = better.cluster and coalesce(other.array_job_id, other.job_id) = split_part(better.job_id, '_', 1)
    where better.job_id_raw is null and case
        when other.job_id <> other.job_id_raw then other.job_id = better.job_id
        when other.start_epoch is null then better.start_epoch is null
        else abs(other.start_epoch - better.start_epoch) <= 60
            and coalesce(other.node_list = better.node_list or contains(better.node_list, '['), true)
    end
),

compared as (
    select
        other, record_id, run_id, rank,
        abs(other.start_epoch - start_epoch) as start_gap_seconds,
        abs(other.held_seconds - held_seconds) as length_gap_seconds,
        case
            when other.run_id = run_id then 0
            when start_gap_seconds <= 60 then 1
            when other.start_epoch < start_epoch + held_seconds and start_epoch < other.start_epoch + other.held_seconds then 2
            -- One of them has no times, or was read in the wrong zone.
            when other.start_epoch is null then if(other.end_epoch <> end_epoch, null, 3)
            when start_epoch is null and (held_seconds is null or length_gap_seconds <= if(held_seconds > 0, 60, 0)) then 3
            when start_gap_seconds < 86400 and start_gap_seconds % 900 = 0 and length_gap_seconds = 0 then 4
        end as closeness
    from by_id
    where kind = 'record' and rank < other.rank
),

best as (
    select * from compared
    where closeness is not null
    qualify row_number() over (partition by other.record_id order by closeness, start_gap_seconds, length_gap_seconds, rank, run_id) = 1
),

-- A run that has its match for certain takes no second one of that source on weaker evidence.
accepted as (
    select other.record_id as record_id, best.record_id as better_id, run_id, rank
    from best
    qualify closeness <= 2
        or row_number() over (partition by best.record_id, other.source order by closeness, length_gap_seconds, other.record_id) = 1
),

followed as (
    select * from accepted
    union all
    select followed.record_id, accepted.* exclude (record_id) from followed inner join accepted on accepted.record_id = followed.better_id
)

select record_id, arg_min(better_id, rank) as better_id, arg_min(run_id, rank) as run_id from followed group by record_id
