-- GPUs in use against those that there were, by model.
-- Grain: one row per hour, cluster and gpu_model with use or capacity.
-- A node in several partitions counts once, so these rows add up.

with used as (
    select hour_at, usage_date, cluster, gpu_model, total(gpu_hours) as gpu_hours
    from usage_hourly
    group by all
),

offered as (
    select hour_at, usage_date, cluster, gpu_model, sum(gpu_count)::double as capacity_gpu_hours
    from cluster_hours
    inner join gpu_capacity using (usage_date, cluster)
    group by all
),

down as (
    select hour_at, usage_date, cluster, gpu_model, downtime_of(hours) as downtime
    from gpu_downtime as hours
    group by hour_at, usage_date, cluster, gpu_model
),

joined as (
    select *, capped_downtime(capacity_gpu_hours, coalesce(gpu_hours, 0), downtime) as lost
    from used
    full join offered using (hour_at, usage_date, cluster, gpu_model)
    left join down using (hour_at, usage_date, cluster, gpu_model)
)

select
    hour_at,
    usage_date,
    cluster,
    gpu_model,
    coalesce(gpu_hours, 0) as gpu_hours,
    capacity_gpu_hours,
    coalesce(gpu_hours, 0) / nullif(capacity_gpu_hours, 0) as occupancy,
    lost['down_gpu_hours'] as down_gpu_hours,
    lost['planned_down_gpu_hours'] as planned_down_gpu_hours,
    capacity_gpu_hours - lost['down_gpu_hours'] - lost['planned_down_gpu_hours'] as net_capacity_gpu_hours,
    coalesce(gpu_hours, 0) / nullif(net_capacity_gpu_hours, 0) as net_occupancy
from joined
