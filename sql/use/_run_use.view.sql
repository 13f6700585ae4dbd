-- What each run asked for and used, by all its records.
-- Grain: one row per run that has any, under the run's record_id.
-- Use only grows, so the largest figure is the latest, whatever the order of loading.

select
    coalesce(matches.better_id, used.record_id) as record_id,
    max(columns(used.* exclude (record_id, lacks_task_count, lacks_step_times, time_limit_seconds, first_time_limit_seconds))),
    coalesce(max(time_limit_seconds), max(first_time_limit_seconds)) as time_limit_seconds,
    bool_and(lacks_task_count) as lacks_task_count,
    bool_and(lacks_step_times) as lacks_step_times
from _use_from_sources as used
left join _record_matches as matches using (record_id)
group by all
