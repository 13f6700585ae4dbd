-- How the tasks stand; and how the runs ended that another has followed.

select
    is_last, state, exit_code, exit_signal, sum(coalesce(task_count, 1))::bigint as task_count,
    list(job_id order by array_task_id, job_id)[:3] as some_job_ids
from job_runs
group by is_last, state, exit_code, exit_signal
order by is_last desc, task_count desc, state, exit_code, exit_signal
