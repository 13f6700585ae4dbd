-- Whether those who were told have improved: the share that they used of what they held, before and after.
-- Grain: one row per user and kind, for the first such message of the last eight weeks.
-- Before are the runs that ended in the four weeks up to it. After are those submitted since, which alone could heed it.

with told as (
    select job.user_name, job.kind, min(sent_at) as told_at
    from (select sent_at, unnest(jobs) as job from notify_sent), notify_rules
    where sent_at between at_time - interval 56 day and at_time
    group by all
),

runs as (
    select
        told.user_name, kind,
        ended_at <= told_at as is_before,
        coalesce(submitted_at, started_at) > told_at as is_after,
        case kind
            when 'memory' then used.memory_efficiency
            when 'cpus' then used.cpu_efficiency
            when 'time_limit' then used.time_efficiency
            else case when gpu_coverage >= limits.min_coverage then used.gpu_efficiency end
        end as share,
        case kind
            when 'memory' then measured_gib_hours
            when 'cpus' then measured_cpu_hours
            when 'time_limit' then reserved_cpu_hours
            else measured_gpu_hours
        end as weight
    from told
    inner join jobs on jobs.user_name = told.user_name and ended_at >= told_at - interval 28 day
    inner join efficiency_weights as used using (run_id)
    inner join (select run_id, gpu_coverage from job_efficiency) using (run_id)
    cross join efficiency_thresholds as limits
    where ended_at <= (select at_time from notify_rules) and elapsed_seconds >= 60 * limits.min_run_minutes
),

compared as (
    select
        user_name, kind,
        count(share) filter (is_before) as runs_before,
        count(share) filter (is_after) as runs_after,
        weighted_mean(case when is_before then share end, weight) as share_before,
        weighted_mean(case when is_after then share end, weight) as share_after
    from runs
    group by user_name, kind
)

select
    user_name, kind, told_at::date as told_on, runs_before, runs_after, share_before, share_after,
    case
        when share_after is null then 'no measured run since'
        when share_before is null then 'no measured run before'
        when share_after >= share_before + 0.05 then 'improved'
        when share_after <= share_before - 0.05 then 'worse'
        else 'unchanged'
    end as verdict
from told
left join compared using (user_name, kind)
order by user_name, kind
