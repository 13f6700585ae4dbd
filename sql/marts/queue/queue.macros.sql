create macro job_size_of(gpu_count) as case
    when gpu_count = 0 then 'no GPU'
    when gpu_count = 1 then '1 GPU'
    when gpu_count <= 4 then '2-4 GPUs'
    when gpu_count <= 8 then '5-8 GPUs'
    when gpu_count <= 32 then '9-32 GPUs'
    when gpu_count > 32 then '33+ GPUs'
end;

-- Of rows of job_demand. A job that has not started counts with its wait so far, but that alone never makes a wait 0.
create macro wait_at_least(runs, share) as case
    when quantile_cont(runs.wait_seconds, share) > 0
        or count(case when runs.outcome = 'started' and runs.wait_seconds = 0 then 1 end) > share * count(runs.wait_seconds)
        then quantile_cont(runs.wait_seconds, share)
end;

create macro queue_waits(runs) as {
    'started_count': count(case when runs.outcome = 'started' then 1 end),
    'waiting_count': count(case when runs.outcome = 'waiting' then 1 end),
    'abandoned_count': count(case when runs.outcome = 'abandoned' then 1 end),
    'median_wait_seconds': wait_at_least(runs, 0.5),
    'p90_wait_seconds': wait_at_least(runs, 0.9),
    'unstarted_median_wait_seconds': nullif(quantile_cont(case when runs.outcome <> 'started' then runs.wait_seconds end, 0.5), 0)
};

create macro gpu_demand(runs) as {
    'queued_gpu_hours': total(case when runs.outcome = 'blocked' then 0 else runs.queued_gpu_hours end),
    'waiting_gpu_hours': total(case when runs.outcome = 'waiting' then runs.requested_gpu_hours else 0 end),
    'abandoned_gpu_hours': total(case when runs.outcome = 'abandoned' then runs.requested_gpu_hours else 0 end),
    'blocked_count': count(case when runs.outcome = 'blocked' then 1 end)
};
