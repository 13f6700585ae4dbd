-- What each run asked for and used. No record says how busy a GPU was.

select
    record_id, unix_group, requested_cpu_count, time_limit_seconds,
    coalesce(
        job_memory_bytes,
        reserved_memory * size_bytes('1' || site.lsf_memory_unit[1], 1)
        * case site.lsf_memory_per when 'job' then 1 when 'host' then node_count when 'task' then cpu_count end
    ) as job_memory_bytes,
    cpu_memory_bytes,
    -- The peaks of a parallel job's tasks need not coincide.
    if(task_cpu_seconds is null, peak_memory_bytes, null) as peak_memory_bytes,
    coalesce(cpu_seconds + task_cpu_seconds, cpu_seconds, task_cpu_seconds) as cpu_seconds
from _scheduler_runs
cross join site_schedulers as site
