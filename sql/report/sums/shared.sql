-- What the other files here share. Each gives sums by `names` and `day`, which the page's script filters and adds.
-- `day` is the first of a slice of the table page_days, and NULL for runs without a date.
create or replace temp macro names_of(row, department, gpu_model) as {
    'cluster': row.cluster, 'department': department, 'group': row.group_name, 'user': row.user_name,
    'partition': row.partition_name, 'gpu': gpu_model
};

-- Every zone's midnight is on a quarter of an hour, and converting each run's own times would take seconds.
create or replace temp macro quarter_of(moment) as epoch_ms(moment) // 900000;

create or replace temp table page_quarters as
select cluster, quarter, local_at::date as usage_date, hour(local_at) as hour
from (
    select *, timezone(timezone, to_timestamp(quarter * 900)) as local_at
    from clusters, (
        select distinct unnest(range(96 * (usage_date - date '1970-01-02'), 96 * (usage_date - date '1969-12-30'))) as quarter
        from page_days
    )
    where $clusters
);

create or replace temp view page_near_jobs as
select
    *,
    started_at as began_at,
    to_timestamp(epoch(started_at) + elapsed_seconds + coalesce(suspended_seconds, 0)) as held_until_at,
    greatest(ended_at, started_at, held_until_at) as counted_at
from jobs
where $is_near;

create or replace temp view page_jobs as from page_near_jobs where $names_but_department;

-- As in usage_daily, a run on several GPU models is split by their counts.
create or replace temp table page_shares as
with models as (
    select run_id, gpu_model, sum(gpu_count) as gpu_count, total(gpu_hours) as gpu_hours, total(h200_hours) as h200_hours
    from job_gpus
    semi join $shared_jobs using (run_id)
    group by run_id, gpu_model
)
select
    run_id, gpu_model, models.gpu_hours as model_gpu_hours, models.h200_hours as model_h200_hours,
    models.gpu_count / nullif(jobs.gpu_count, 0) as share
from models
inner join $shared_jobs as jobs using (run_id);

create or replace temp view page_offered as
select usage_date, cluster, gpu_model, flatten(list(partitions)) as partitions
from gpu_capacity
where gpu_count > 0
group by all;

-- A run's waste is that of its largest finding, whose kind it takes.
create or replace temp table page_wasted_runs as
with waste_findings as materialized (
    from (select *, counted_at as began_at from main.waste_findings)
    where (wasted_gpu_hours > 0 or wasted_cpu_hours > 0) and $is_near and $names_but_department
)
select runs.* exclude (job_id, job_name, kinds), kind, evidence, advice
from ($waste_by_job) as runs
inner join waste_findings on waste_findings.run_id = runs.run_id and kind = split_part(kinds, ', ', 1);

create or replace temp macro clamped(value, least_value, most_value) as
    case when value < least_value then least_value when value > most_value then most_value else value end;
