-- The recorded run that each logged run is, if sacct or an archive has it.
-- Grain: one row per logged run with a match.
-- Ids wrap, so times must agree where both have them; within 26 hours, since a log's zone may be unknown.

with ids as (
    select log_run_id, job_id as id, 1 as id_rank from int_log_runs
    union all
    select log_run_id, job_id_raw, 2 from int_log_runs
    union all
    -- In train_123_0.out, the 0 may be anything.
    select log_run_id, split_part(job_id, '_', 1), 3 from int_log_runs where job_id_raw is null
    union all
    select log_run_id, possible_id, 4 from int_log_runs where job_id is null
),

by_id as (
    select ids.log_run_id, ids.id_rank, recorded.*
    from int_recorded_runs as recorded
    inner join ids on ids.id = recorded.job_id
    union all
    select ids.log_run_id, ids.id_rank, recorded.*
    from int_recorded_runs as recorded
    inner join ids on ids.id = recorded.job_id_raw and ids.id_rank <> 3
    where recorded.job_id <> recorded.job_id_raw
),

-- An export without JobIDRaw knows a task only by its array, and the task's log may know only its number.
by_array as (
    select logs.log_run_id, 5 as id_rank, recorded.*
    from int_recorded_runs as recorded
    inner join (from int_log_runs anti join by_id using (log_run_id) where job_id = job_id_raw) as logs
        on logs.job_id_raw::bigint >= try_cast(split_part(recorded.job_id, '_', 1) as bigint)
        and logs.job_id_raw::bigint <= try_cast(split_part(recorded.job_id, '_', 1) as bigint) + 50000
        and coalesce(
            abs(logs.start_epoch - recorded.start_epoch), abs(logs.end_epoch - recorded.end_epoch),
            abs(logs.held_seconds - recorded.held_seconds) * 12
        ) <= 60
    where recorded.job_id_raw is null
),

compared as (
    select
        logs.log_run_id,
        logs.job_key,
        logs.held_seconds as logged_seconds,
        recorded.run_id,
        recorded.id_rank,
        recorded.start_epoch,
        coalesce(logs.start_epoch, logs.end_epoch) as log_from,
        coalesce(logs.end_epoch, log_from + logs.held_seconds, log_from) as log_to,
        recorded.start_epoch + coalesce(recorded.held_seconds, 0) as recorded_to,
        case
            when log_from is null or recorded.start_epoch is null then null
            else greatest(recorded.start_epoch - log_to, log_from - recorded_to, 0)
        end as gap_seconds,
        coalesce(abs(logs.start_epoch - recorded.start_epoch), abs(logs.end_epoch - recorded.end_epoch)) as shift_seconds,
        abs(logs.held_seconds - recorded.running_seconds) as length_gap_seconds,
        coalesce(
            logs.job_name = recorded.job_name or contains(regexp_extract(logs.path, '[^/]*$'), recorded.job_name), false
        ) as has_same_name,
        coalesce(shift_seconds <= 300 or length_gap_seconds <= 5, false) as is_close,
        logs.user_name <> uncut(recorded.user_name) as has_other_user
    from (from by_id union all from by_array) as recorded
    inner join int_log_runs as logs using (log_run_id)
    where (lower(coalesce(logs.known_cluster, recorded.cluster)) = lower(recorded.cluster) or recorded.cluster = 'unknown')
        -- A script may print its array's number, which is also that of the array's last task.
        and not (recorded.id_rank = 2 and contains(logs.job_id, '_') and contains(recorded.job_id, '_'))
),

best as (
    select *
    from compared
    where coalesce(gap_seconds, 0) <= 26 * 3600
        and (is_close or not coalesce(has_other_user, false))
        and (id_rank <> 4 or is_close or has_same_name)
    qualify row_number() over (
        partition by log_run_id
        order by id_rank, gap_seconds, shift_seconds, not is_close, not has_same_name, length_gap_seconds, start_epoch desc, run_id
    ) = 1
)

-- Without --duplicates, sacct hides a requeued job's earlier runs. Those then count from the log.
select log_run_id, run_id, row_number() over (partition by run_id order by shift_seconds, length_gap_seconds, log_run_id) = 1 as is_closest
from (
    select * from best
    qualify not coalesce(
        gap_seconds > 0 and logged_seconds is not null and bool_or(shift_seconds <= 300) over (partition by run_id, job_key)
        and shift_seconds > 300,
        false
    )
)
