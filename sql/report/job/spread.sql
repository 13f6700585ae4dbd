-- The least, the median and the most of each figure, over the runs that have it.

select
    figure, count(*) as run_count, min(value) as least, median(value) as median, max(value) as most,
    first(job_id order by value, array_task_id) as least_job_id,
    first(job_id order by value desc, array_task_id) as most_job_id
from (
    select
        job_id, array_task_id,
        columns('^(requested_.*(count|bytes)|(on_hold|queued|time_limit)_seconds)$')::double,
        if(has_started, columns('^((node|cpu|gpu)_count|elapsed_seconds|(peak|held|peak_gpu)_memory_bytes|.*_efficiency)$'), null)::double
    from job_runs
)
unpivot (value for figure in (columns(* exclude (job_id, array_task_id))))
group by figure
order by figure
