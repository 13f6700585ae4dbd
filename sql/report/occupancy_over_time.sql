-- The share of each model's GPUs that jobs held.
select $step as period, gpu_model, sum(gpu_hours) / sum(capacity_gpu_hours) as occupancy
from occupancy_by_model
where capacity_gpu_hours > 0 and $cluster_days
group by all
order by all
