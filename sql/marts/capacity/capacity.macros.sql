-- The sum of one hour's rows of gpu_downtime.
create macro downtime_of(hours) as {
    'down': exact_sum(hours.down_gpu_hours),
    'planned': exact_sum(hours.planned_down_gpu_hours),
    'controller_share': max(hours.controller_down_seconds) / 3600
};

-- As in Slurm's rollup, only what no job held can have been down, and all of that was while the controller was away.
create macro down_hours(free, downtime) as
    least(free, downtime['down'] + downtime['controller_share'] * greatest(free - downtime['down'] - downtime['planned'], 0));

create macro net_of_downtime(capacity, used, downtime) as case when capacity is not null and downtime['down'] is not null then {
    'down_gpu_hours': down_hours(greatest(capacity - used, 0), downtime),
    'planned_down_gpu_hours': least(downtime['planned'], greatest(capacity - used, 0) - down_hours(greatest(capacity - used, 0), downtime))
} end;
