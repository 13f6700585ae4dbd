-- The runs of every job that has had the number $number: as its own, its array's, or as Slurm's number for a task or part.
-- Each condition is one that DuckDB answers from the least and the greatest id of a row group, so they are not joined by `or`.

with found as not materialized (
    select
        run_id, id_range, cluster, job_id, job_id_raw, array_job_id, user_name, job_name, state,
        epoch(coalesce(submitted_at, started_at)) as submit_epoch, epoch(ended_at) as end_epoch
    from jobledger.jobs
    where job_id is not null
)

select * from (
    from found where job_id = $number
    union
    from found where job_id >= $number || '_' and job_id < $number || '`'
    union
    from found where job_id >= $number || '+' and job_id < $number || ','
    union
    from found where job_id_raw = $number
    union
    from found where array_job_id = $number
)
order by submit_epoch nulls first, end_epoch, run_id
