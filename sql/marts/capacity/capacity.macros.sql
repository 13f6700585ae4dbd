-- The sum of one hour's rows of gpu_downtime.
create macro downtime_of(hours) as { 'down': exact_sum(hours.down_gpu_hours), 'planned': exact_sum(hours.planned_down_gpu_hours) };

-- As in Slurm's rollup, only what no job held can have been down.
create macro capped_downtime(capacity, used, downtime) as case when capacity is not null and downtime['down'] is not null then {
    'down_gpu_hours': least(downtime['down'], greatest(capacity - used, 0)),
    'planned_down_gpu_hours': least(downtime['planned'], greatest(capacity - used - downtime['down'], 0))
} end;
