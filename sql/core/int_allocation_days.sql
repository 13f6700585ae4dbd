-- Time on each allocation, cut at the cluster's local midnights.
-- Grain: one row per day, allocation_key and the dimensions of usage_outcomes.
-- A run with no known date has a NULL day. Suspended time is spread evenly over a span's days.

with spans as (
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
),

dated as (
    select
        spans.*,
        clusters.timezone,
        local_date(begin_epoch, clusters.timezone) as first_day,
        coalesce(local_date(begin_epoch + held_seconds - 1, clusters.timezone) - first_day, 0) as later_days
    from spans
    inner join manifest_clusters as clusters using (cluster)
),

cut as (
    select
        *,
        first_day + day_number::int as usage_date,
        case
            when later_days = 0 then held_seconds
            else
                if(day_number = later_days, begin_epoch + held_seconds, midnight_epoch(usage_date + 1, timezone))
                - if(day_number = 0, begin_epoch, midnight_epoch(usage_date, timezone))
        end as day_seconds
    from (select *, unnest(range(later_days + 1)) as day_number from dated)
)

select
    usage_date, cluster, user_name, account, group_name, partition_name, qos, phase, state, source, is_inferred, allocation_key,
    sum(day_seconds)::bigint as held_seconds,
    exact_sum(cpu_count * (day_seconds * running_seconds / held_seconds)) as cpu_seconds
from cut
group by all
