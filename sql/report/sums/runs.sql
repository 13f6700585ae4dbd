-- The largest runs, each with all of its hours, in a row for each GPU model. page_omitted has the largest of the others.
create or replace temp table page_all_runs as
with spans as (
    select
        run_id, cluster, user_name, account, group_name, partition_name, phase, gpu_hours, h200_hours, cpu_hours,
        started_at,
        held_until_at,
        coalesce(ended_at, started_at) as counted_at
    from page_jobs
    where elapsed_seconds > 0
),
bounds as (select min(quarter) as first_quarter, max(quarter) as last_quarter from page_quarters),
-- A time outside the page's days has the date of their edge, which lies outside too.
dated as (
    select
        spans.* exclude (started_at, held_until_at, counted_at),
        begun.usage_date as first_day, ended.usage_date as last_day, counted.usage_date as counted_day,
        case when first_day < $first_day then $first_day else first_day end as usage_date
    from spans
    cross join bounds
    left join page_quarters as begun
        on begun.cluster = spans.cluster and begun.quarter = clamped(quarter_of(started_at), first_quarter, last_quarter)
    left join page_quarters as ended
        on ended.cluster = spans.cluster and ended.quarter = clamped((epoch_ms(held_until_at) - 1) // 900000, first_quarter, last_quarter)
    left join page_quarters as counted
        on counted.cluster = spans.cluster and counted.quarter = clamped(quarter_of(counted_at), first_quarter, last_quarter)
),
chosen as (
    from dated $with_department where $days and ($first_day is null or greatest(last_day, counted_day) >= $first_day)
),
charged as (
    select run_id, gpu_model as charged_model, sum(amount)::double as cost
    from $run_charges
    semi join page_jobs using (run_id)
    where unit in (select currency from clusters) and $names_but_department
    group by all
)
select
    names_of(runs, department, gpu_model) as names, runs.run_id, first_day, last_day, counted_day,
    coalesce(model_gpu_hours, gpu_hours) as gpu_hours,
    case when gpu_model is null then h200_hours else model_h200_hours end as h200_hours,
    cpu_hours * coalesce(share, 1) as cpu_hours,
    cost,
    coalesce(wasted_gpu_hours * coalesce(share, 1), 0) as wasted_gpu_hours,
    coalesce(wasted_cpu_hours * coalesce(share, 1), 0) as wasted_cpu_hours
from chosen as runs
left join page_shares using (run_id)
left join (select run_id, wasted_gpu_hours, wasted_cpu_hours from page_wasted_runs) using (run_id)
left join charged on charged.run_id = runs.run_id and charged_model is not distinct from gpu_model;

-- Of each user and of each month, the largest by every measure. The measures mostly agree, so those are seldom twice as many.
create or replace temp table page_kept as
with by_user as (
    select unnest(flatten([
        arg_max(rowid, gpu_hours, $per_user), arg_max(rowid, h200_hours, $per_user), arg_max(rowid, cpu_hours, $per_user),
        arg_max(rowid, cost, $per_user), arg_max(rowid, nullif(wasted_gpu_hours, 0), $per_user),
        arg_max(rowid, nullif(wasted_cpu_hours, 0), $per_user)
    ])) as number
    from page_all_runs
    group by names.user, names.group
),
by_month as (
    select unnest(flatten([
        arg_max(rowid, gpu_hours, 10), arg_max(rowid, h200_hours, 10), arg_max(rowid, cpu_hours, 10),
        arg_max(rowid, cost, 10), arg_max(rowid, nullif(wasted_gpu_hours, 0), 10), arg_max(rowid, nullif(wasted_cpu_hours, 0), 10)
    ])) as number
    from page_all_runs
    group by date_trunc('month', counted_day), names.cluster, names.gpu
)
from by_user
union
from by_month
union
select rowid from page_all_runs where (select count(*) from page_all_runs) <= $max_runs;

create or replace temp table page_runs as
with kept as (from page_all_runs where rowid in (from page_kept))
select
    names, first_day, last_day, counted_day, job_id, job_name, state, started_on,
    gpu_hours, h200_hours, cpu_hours, cost, wasted_gpu_hours, wasted_cpu_hours, evidence, advice
from kept
inner join (
    select run_id, job_id, job_name, state, timezone(timezone, started_at)::date as started_on
    from (from page_jobs semi join kept using (run_id)) inner join clusters using (cluster)
) using (run_id)
left join (select run_id, evidence, advice from page_wasted_runs) using (run_id);

create or replace temp table page_omitted as
select names, max(columns('_hours$$|^cost$$')) from page_all_runs where rowid not in (from page_kept) group by names;

drop table page_all_runs;
drop table page_shares;
drop table page_wasted_runs;
