-- GPU-hours held, against those that there were.
select
    $name, sum(gpu_hours) as gpu_hours, sum(capacity_gpu_hours) as capacity_gpu_hours,
    sum(gpu_hours) / sum(capacity_gpu_hours) as occupancy
from $table
where capacity_gpu_hours > 0 and $cluster_days
group by all
order by occupancy desc, $name
