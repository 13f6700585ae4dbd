-- GPU-hours held, against those that there were, and against those that were up in the hours whose node events are known.
select
    $name, sum(gpu_hours) as gpu_hours, sum(capacity_gpu_hours) as capacity_gpu_hours,
    sum(gpu_hours) / sum(capacity_gpu_hours) as occupancy,
    sum(capacity_gpu_hours - net_capacity_gpu_hours) as unavailable_gpu_hours,
    sum(gpu_hours) filter (net_capacity_gpu_hours is not null) / nullif(sum(net_capacity_gpu_hours), 0) as net_occupancy,
    sum(capacity_gpu_hours) filter (net_capacity_gpu_hours is not null) / sum(capacity_gpu_hours) as event_coverage
from $table
where capacity_gpu_hours > 0 and $cluster_days
group by all
order by occupancy desc, $name
