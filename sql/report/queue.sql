-- The jobs that were in the queue during the period, as they stood at its end. Queued GPU-hours are those within it.
with period as (
    select cluster, timezone(timezone, $first_day::timestamp) as from_at, timezone(timezone, ($last_day + 1)::timestamp) as to_at
    from clusters
),

dated as (
    select
        runs.*, from_at, to_at,
        case when counted_at >= to_at then to_at else counted_at end as until_at
    from job_demand as runs
    inner join period using (cluster)
    where $names and $chosen
),
in_period as (
    select * replace (
        case when counted_at >= to_at then 'waiting' else outcome end as outcome,
        epoch(until_at) - epoch(queued_at) as wait_seconds,
        gpu_count * (epoch(until_at) - epoch(case when queued_at < from_at then from_at else queued_at end)) / 3600 as queued_gpu_hours
    )
    from dated
    where (from_at is null or counted_at >= from_at) and (to_at is null or coalesce(queued_at, counted_at) < to_at)
)
select $keys, $figures
from in_period as runs
where $outcomes
group by $keys
order by $order
