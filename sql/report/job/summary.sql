-- The job as a whole.

select
    arg_min(columns(['job_name', 'user_name', 'account', 'group_name', 'partition_name', 'qos']), (submitted_at, job_id)),
    count(*) as run_count,
    total(if(is_last, task_count, 0))::bigint as task_count,
    min(submitted_at) as submitted_at,
    min(started_at) filter (has_started) as started_at,
    if(bool_and(is_finished is not false), max(ended_at), null) as ended_at,
    total(if(has_started, columns(['gpu_hours', 'h200_hours', 'cpu_hours']), 0)),
    count(*) filter (has_started and (gpu_hours is null or cpu_hours is null)) as uncounted_run_count
from job_runs
