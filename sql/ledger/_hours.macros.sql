-- The one definition of hours. A MIG slice is one GPU in gpu_count, and its share of a card in the other counts.

create macro hours(amount, seconds) as amount * seconds / 3600;

-- A table of jobs may give a run 2.5 CPUs. Its cpu_count is then 3.
create macro held_cpus(cpu_count, cpu_share) as cpu_count * coalesce(cpu_share, 1);

-- Of a row with those counts. The seconds are those held, because a suspended job keeps its GPUs.
create macro gpu_time(held, seconds) as {
    'gpu_hours': hours(held.gpu_count, seconds),
    'h200_hours': hours(held.h200_count, seconds),
    'weighted_gpu_hours': hours(held.weighted_count, seconds)
};

-- Submit lies after Start only after a resize, and then it is when the run began.
create macro begin_of(start_epoch, submit_epoch) as if(start_epoch is null, null, greatest(start_epoch, submit_epoch));

create macro first_day_of(run, zone) as local_date(greatest(run.start_epoch, run.submit_epoch), zone);

create macro is_member(membership, member, day) as
    membership.name = member and is_within(day, membership.from_day, membership.to_day);

-- An assumed model counts only where nothing else names the GPU.
create macro used_assumption(assumption, is_hinted) as if(assumption = 'gpu_count' or is_hinted, assumption, null);

create macro corrected_gpu_key(run_id) as hash('corrected ' || run_id);
