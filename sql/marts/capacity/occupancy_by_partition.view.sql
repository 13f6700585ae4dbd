-- GPUs that each partition's jobs held, against those on its nodes.
-- Grain: one row per hour, cluster, partition_name and gpu_model with use or capacity.
-- Partitions may share nodes, so take the capacity of a whole cluster from occupancy_by_model.

with used as (
    select hour_at, usage_date, cluster, partition_name, gpu_model, total(gpu_hours) as gpu_hours
    from usage_hourly
    group by all
),

offered as (
    select hour_at, usage_date, cluster, partition_name, gpu_model, sum(gpu_count)::double as capacity_gpu_hours
    from cluster_hours
    inner join (select *, unnest(partitions) as partition_name from gpu_capacity) using (usage_date, cluster)
    group by all
),

down as (
    select hour_at, usage_date, cluster, partition_name, gpu_model, downtime_of(hours) as downtime
    from (select *, unnest(partitions) as partition_name from gpu_downtime) as hours
    anti join (select hour_at, cluster, gpu_model from gpu_downtime where partitions is null) using (hour_at, cluster, gpu_model)
    group by hour_at, usage_date, cluster, partition_name, gpu_model
),

joined as (
    select *, capped_downtime(capacity_gpu_hours, coalesce(gpu_hours, 0), downtime) as lost
    from used
    full join offered using (hour_at, usage_date, cluster, partition_name, gpu_model)
    left join down using (hour_at, usage_date, cluster, partition_name, gpu_model)
)

select
    hour_at,
    usage_date,
    cluster,
    partition_name,
    gpu_model,
    coalesce(gpu_hours, 0) as gpu_hours,
    capacity_gpu_hours,
    coalesce(gpu_hours, 0) / nullif(capacity_gpu_hours, 0) as occupancy,
    lost['down_gpu_hours'] as down_gpu_hours,
    lost['planned_down_gpu_hours'] as planned_down_gpu_hours,
    capacity_gpu_hours - lost['down_gpu_hours'] - lost['planned_down_gpu_hours'] as net_capacity_gpu_hours,
    coalesce(gpu_hours, 0) / nullif(net_capacity_gpu_hours, 0) as net_occupancy
from joined
