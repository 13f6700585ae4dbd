-- The runs of the ledger that have a log.
-- Grain: one row per run.
-- A log gives its phase to all of its job: other runs after a requeue or a resize, and other components.
-- A logged run without a match is a run of its own; but with no id, beside sacct, it might be counted twice.

with matched as (
    select
        matches.run_id, matches.log_run_id, matches.is_closest, logs.phase, recorded.cluster, recorded.job_name,
        recorded.user_name, recorded.start_epoch, split_part(recorded.job_id, '+', 1) as job
    from int_recorded_runs as recorded
    inner join int_log_matches as matches using (run_id)
    inner join int_log_runs as logs using (log_run_id)
),

related as (
    select
        recorded.run_id,
        matched.log_run_id,
        matched.phase,
        recorded.run_id = matched.run_id and matched.is_closest as is_own,
        (not is_own, abs(recorded.start_epoch - matched.start_epoch), matched.log_run_id) as distance
    from int_recorded_runs as recorded
    inner join matched on (matched.cluster, matched.job) = (recorded.cluster, split_part(recorded.job_id, '+', 1))
    where recorded.run_id = matched.run_id or (
        recorded.user_name is not distinct from matched.user_name
        and (recorded.job_name is not distinct from matched.job_name or contains(recorded.job_id, '+'))
        and coalesce(abs(recorded.start_epoch - matched.start_epoch), 0) <= 30 * 86400
    )
)

select
    run_id,
    arg_min(log_run_id, distance) as log_run_id,
    any_value(log_run_id) filter (is_own) as own_log_run_id,
    arg_min(phase, distance) as phase
from related
group by run_id
union all
select log_run_id, log_run_id, log_run_id, phase
from int_log_runs
anti join int_log_matches using (log_run_id)
where job_id is not null
    or (held_seconds is not null and not exists (select 1 from manifest_readings where kind = 'sacct' and status = 'loaded'))
