-- Where two sources say different things of one run. The ledger follows `source`.
-- Grain: one row per run, other source and field.
-- Times may differ by two minutes, and run times by 2% as well.

with others as (
    select
        run_id, 'log' as other_source, path, started_at, elapsed_seconds, gpu_count, nullif(gpu_model, 'unknown') as gpu_model,
        state, user_name, account, partition_name
    from log_jobs
    where counted_from <> 'log'
    union all by name
    select
        matches.run_id, 'archive' as other_source, path, started_at, duration_seconds as elapsed_seconds, gpu_count, user_name
    from archive_jobs
    inner join int_archive_matches as matches using (archive_key)
),

models as (
    select run_id, string_agg(distinct gpu_model, '+' order by gpu_model) as gpu_model
    from job_gpus
    semi join others using (run_id)
    where gpu_model <> 'unknown'
    group by run_id
),

compared as (
    select
        jobs.run_id, jobs.cluster, jobs.job_id, jobs.source, others.other_source, others.path,
        unnest(
            [
                (
                    'elapsed_seconds', jobs.elapsed_seconds::varchar, others.elapsed_seconds::varchar,
                    others.elapsed_seconds not between
                        jobs.elapsed_seconds * 0.98 - 120 and (jobs.elapsed_seconds + jobs.suspended_seconds) * 1.02 + 120
                ),
                ('started_at', jobs.started_at::varchar, others.started_at::varchar, abs(epoch(jobs.started_at - others.started_at)) > 120),
                ('gpu_count', jobs.gpu_count::varchar, others.gpu_count::varchar, true),
                ('gpu_model', models.gpu_model, others.gpu_model, true),
                ('state', jobs.state, others.state, true),
                ('user_name', uncut(jobs.user_name), others.user_name, true),
                ('account', uncut(jobs.account), others.account, true),
                ('partition_name', uncut(jobs.partition_name), others.partition_name, not contains(others.partition_name, ','))
            ]::struct(field varchar, value varchar, other_value varchar, matters boolean)[],
            recursive := true
        )
    from jobs
    inner join others using (run_id)
    left join models using (run_id)
)

select run_id, cluster, job_id, field, source, value, other_source, other_value, path
from compared
where matters and value <> other_value
order by cluster, job_id, run_id, field, path
