-- For the charts of a short report: each run's hours, spread evenly over the hours of the clock in which it held its GPUs.
with spans as (
    select
        * exclude (group_name),
        epoch(started_at)::bigint as begin_epoch, elapsed_seconds + coalesce(suspended_seconds, 0) as held_seconds
    from page_near_jobs
    where held_seconds > 0
        and begin_epoch < 900 * (select max(quarter) from page_quarters)
        and begin_epoch + held_seconds > 900 * (select min(quarter) from page_quarters)
),
cut as (
    select
        *,
        unnest(range(
            greatest(begin_epoch // 900, (select min(quarter) from page_quarters)),
            least((begin_epoch + held_seconds - 1) // 900, (select max(quarter) from page_quarters)) + 1
        )) as quarter
    from spans
),
-- A run changes its group when its user or its account moves.
members as (
    select distinct (usage_date, cluster, user_name, account) as member, group_name from usage_daily where $days
),
parts as (
    select *, (least(begin_epoch + held_seconds, 900 * quarter + 900) - greatest(begin_epoch, 900 * quarter)) / held_seconds as part
    from cut
    inner join page_quarters using (cluster, quarter)
    inner join members on member is not distinct from (usage_date, cluster, user_name, account)
)
select
    names_of(runs, department, gpu_model) as names,
    day,
    hour,
    (offered.cluster is not null)::int as has_capacity,
    coalesce(list_contains(partitions, partition_name), false)::int as has_partition_capacity,
    total(part * coalesce(model_gpu_hours, gpu_hours)) as gpu_hours,
    total(part * case when gpu_model is null then h200_hours else model_h200_hours end) as h200_hours,
    total(part * cpu_hours * coalesce(share, 1)) as cpu_hours
from (from parts $with_department where $days) as runs
left join page_shares using (run_id)
left join page_days using (usage_date)
left join page_offered as offered using (usage_date, cluster, gpu_model)
group by all
