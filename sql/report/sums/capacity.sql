-- The GPU-hours that there were. Rows without a partition count each GPU once; partitions may share theirs.
-- A private page has only the names of its own usage, and no sum of what others used.
with offered as (
    select hour_at, usage_date, cluster, null as partition_name, gpu_model, capacity_gpu_hours from occupancy_by_model
    union all
    select hour_at, usage_date, cluster, partition_name, gpu_model, capacity_gpu_hours from occupancy_by_partition
    where partition_name is not null
),
own as (select unnest(names) from page_usage)
select
    {
        'cluster': case when not $is_private or cluster in (select cluster from own) then cluster end,
        'department': null::varchar, 'group': null::varchar, 'user': null::varchar, 'partition': partition_name,
        'gpu': case when not $is_private or gpu_model in (select gpu from own) then gpu_model end
    } as names,
    day,
    case when $is_hourly then hour end as hour,
    sum(capacity_gpu_hours) as capacity_gpu_hours
from offered
inner join page_days using (usage_date)
inner join (select cluster, quarter, hour from page_quarters) as clock using (cluster)
where quarter = quarter_of(hour_at) and capacity_gpu_hours > 0
    and (not $is_private or partition_name is null or partition_name in (select partition from own))
group by all
