-- The stretches of time for which each run held its allocation.
-- Grain: one row per run, or one for each part of it if exports with -T left a gap.
-- Kept as a view.

select
    runs.* replace (
        if(runs.begin_epoch is null, null, span.begin_epoch) as begin_epoch,
        span.held_seconds as held_seconds,
        span.running_seconds as running_seconds
    )
from int_runs as runs
inner join (select run_id, unnest(spans) as span from int_merged_runs where len(spans) > 1) using (run_id)
union all
select *
from int_runs
anti join (select run_id from int_merged_runs where len(spans) > 1) using (run_id)
-- Hours that are unknown stay in sight, but a job that has not started has none.
where held_seconds > 0 or (held_seconds is null and state is distinct from 'PENDING')
