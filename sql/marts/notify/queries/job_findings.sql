-- What users have not been told of their recent jobs, the largest first; or why it leads to no message.
-- Grain: one row per user, cluster, kind and left_out, and per array or job name.
-- The evidence and the advice are those of the job that needed most, so that the advice is safe for them all.

with rules as (
    select *, at_time - to_days(lookback_days) as recent_since from notify_rules
),

recent as materialized (
    select jobs.*, (cluster, user_name, coalesce(job_name, array_job_id, job_id)) as script
    from jobs
    cross join rules
    left join notify_owed using (user_name)
    where ended_at >= (select least(any_value(recent_since), (select min(owed_since) from notify_owed)) from rules)
        and ended_at between least(recent_since, owed_since) and at_time
        and user_name is not null and job_id is not null and is_finished is not false
),

-- Runs that another has followed, and those still to end. An array's most demanding tasks are often its last.
unsettled as (
    select cluster, user_name, job_id, array_job_id, is_finished, state
    from jobs, rules
    where (is_finished is false or state in ('REQUEUED', 'RESIZING', 'PREEMPTED', 'NODE_FAIL'))
        and coalesce(ended_at, started_at, submitted_at) between recent_since - interval 60 day and at_time
),

held_gpus as (
    select
        run_id, cluster, gpu_model, mig_profile,
        concat_ws(' ', gpu_model, mig_profile) as gpu_name,
        job_gpus.h200_hours / nullif(job_gpus.gpu_hours, 0) as speed,
        -- A model that comes in several sizes is taken for its smallest.
        case
            when mig_profile is null then coalesce(list_min(memory_sizes_gb), memory_gb)
            else try_cast(regexp_extract(mig_profile, '(\d+)gb', 1) as double)
        end as size_gb,
        format('{:.0f} GB', size_gb) || case when mig_profile is null and len(memory_sizes_gb) > 1 then ' or more' else '' end as size_text,
        count(*) over (partition by run_id) = 1 as is_only_model
    from job_gpus
    inner join recent using (run_id)
    left join gpu_catalog using (gpu_model)
),

gpus_on_offer as (
    select cluster, gpu_name, min(size_gb) as size_gb, min(size_text) as size_text, min(speed) as speed from held_gpus group by all
),

gpu_memory as (
    select run_id, max(peak_gpu_memory_mib) as peak_gpu_memory_mib
    from gpu_use
    semi join recent using (run_id)
    group by run_id
    having not bool_or(sees_other_gpus) and count(peak_gpu_memory_mib) = count(*)
),

-- The SMs' activity is low whenever kernels are small, so it proves only that nothing ran at all.
sm_activity as (
    select run_id, source as gpu_source, count(*) filter (peak_gpu_util_percent = 0) as still_gpu_count
    from gpu_use
    semi join recent using (run_id)
    group by run_id, source
    having bool_or(contains(note, 'SMs'))
),

runs as materialized (
    select
        recent.*,
        used.cpu_efficiency, used.gpu_efficiency, used.gpu_coverage, used.idle_gpu_count, used.peak_memory_bytes,
        used.counted_cpu_count, used.requested_cpu_count, used.note,
        held.gpu_name, held.size_gb, held.size_text, held.speed, limits.headroom,
        elapsed_seconds / 3600 as run_hours,
        elapsed_seconds >= 60 * limits.min_run_minutes as is_long,
        coalesce(used.gpu_efficiency is not null and gpu_coverage >= limits.min_coverage, false) as covers_gpus,
        -- A suspended job keeps its GPUs, and samplers count that time as idle.
        covers_gpus and coalesce(suspended_seconds, 0) <= 0.05 * elapsed_seconds
            and coalesce(still_gpu_count >= recent.gpu_count, true) as knows_gpu_mean,
        covers_gpus and coalesce(still_gpu_count >= idle_gpu_count, true) as knows_idle_gpus,
        coalesce(has_several_runs, false) as is_last_of_several,
        coalesce(was_resized, false) as is_resized,
        open_arrays.array_job_id is not null as has_tasks_to_come,
        used.cpu_efficiency * counted_cpu_count as busy_cpus,
        ceil(advised_cpus(busy_cpus, counted_cpu_count, limits.headroom))::bigint as needed_cpus,
        gpu_memory.peak_gpu_memory_mib / 1024 as peak_gpu_gib,
        peak_gpu_gib / held.size_gb as gpu_memory_share,
        -- Slurm does not see what was started on other nodes without srun.
        coalesce(node_count > 1 and coalesce(used.cpu_efficiency, 0) * node_count <= 1.05, false) as may_miss_nodes,
        -- The tasks of an array share one request, which must fit the largest. So do jobs of one name that ask for the same.
        max(case when state = 'OUT_OF_MEMORY' then 1 else used.memory_efficiency end)
            over (partition by script, used.requested_memory_bytes) < limits.memory_efficiency as spares_memory,
        max(case when state = 'TIMEOUT' then 1 else used.time_efficiency end)
            over (partition by script, used.time_limit_seconds) < limits.time_efficiency as spares_time,
        max(used.cpu_efficiency) over (partition by script, used.requested_cpu_count) < rules.cpu_efficiency as spares_cpus,
        max(gpu_memory.peak_gpu_memory_mib / 1024 / held.size_gb) over (partition by script) < rules.gpu_memory_share as spares_gpu_memory
    from recent
    inner join job_efficiency as used using (run_id)
    left join (select * exclude (cluster) from held_gpus where is_only_model) as held using (run_id)
    left join gpu_memory using (run_id)
    left join sm_activity using (run_id, gpu_source)
    left join (
        select cluster, user_name, job_id, true as has_several_runs, bool_or(state = 'RESIZING') as was_resized from unsettled group by all
    ) using (cluster, user_name, job_id)
    left join (select distinct cluster, user_name, array_job_id from unsettled where not is_finished) as open_arrays
        using (cluster, user_name, array_job_id)
    cross join efficiency_thresholds as limits
    cross join rules
),

-- `need` orders the jobs of one kind by how much they used, and `amount` is what was to spare.
findings as (
    select
        run_id, kind, evidence,
        advice || case when kind = 'memory' and node_count > 1 then format(', which is for each of its {} nodes', node_count) else '' end as advice,
        case kind
            when 'idle_gpus' then gpu_efficiency
            when 'unused_gpus' then runs.gpu_count - idle_gpu_count
            when 'memory' then peak_memory_bytes / greatest(node_count, 1)
            else elapsed_seconds
        end as need,
        case kind when 'memory' then wasted_gib_hours when 'time_limit' then unused_limit_hours else wasted_gpu_hours end as amount,
        case kind
            when 'memory' then not (may_miss_nodes or is_resized) and not contains(coalesce(note, ''), 'memory of the largest')
            -- It may have gone on from a checkpoint.
            when 'time_limit' then not is_last_of_several
            when 'unused_gpus' then knows_idle_gpus
            else knows_gpu_mean
        end as is_sound,
        case kind when 'memory' then spares_memory when 'time_limit' then spares_time else true end as fits_all_tasks
    from waste_findings
    inner join runs using (run_id)
    where kind in ('idle_gpus', 'unused_gpus', 'memory', 'time_limit') and counted_at >= (select min(ended_at) from recent)
    -- "Feed the GPUs faster" would mislead where some were never used.
    qualify kind <> 'idle_gpus' or not bool_or(kind = 'unused_gpus') over (partition by run_id)

    union all
    select
        run_id, 'cpus',
        format('kept {:.1f} of {} CPUs busy on average, for {:.1f} h', busy_cpus, counted_cpu_count, run_hours),
        format('Request {} CPU{} in all, or check that the program uses them', needed_cpus, case when needed_cpus = 1 then '' else 's' end),
        busy_cpus, (counted_cpu_count - busy_cpus) * run_hours, not (may_miss_nodes or is_resized), spares_cpus
    from runs, rules
    where is_long and state = 'COMPLETED' and runs.cpu_efficiency < rules.cpu_efficiency
        -- What Slurm has added to the request is not the user's doing.
        and least(requested_cpu_count, counted_cpu_count) - needed_cpus >= greatest(min_unused_cpus, 1)

    union all
    select
        run_id, 'large_gpu',
        format(
            'used at most {:.1f} GiB of its {} ({}), which was {:.0f}% busy on average',
            peak_gpu_gib, runs.gpu_name, runs.size_text, 100 * gpu_efficiency
        ),
        format('Try a smaller GPU: {} has {}', smaller.gpu_name, smaller.size_text),
        peak_gpu_gib, gpu_hours * gpu_coverage * (1 - smaller.size_gb / runs.size_gb), knows_gpu_mean, spares_gpu_memory
    from runs
    cross join rules
    inner join gpus_on_offer as smaller
        on smaller.cluster = runs.cluster
        and smaller.size_gb between peak_gpu_gib * (1 + headroom) and runs.size_gb / 2
        -- It is a lesser one, and yet does the same work in the time.
        and smaller.speed < runs.speed and smaller.speed >= runs.speed * gpu_efficiency
    where is_long and state = 'COMPLETED' and runs.gpu_memory_share < rules.gpu_memory_share and idle_gpu_count = 0
    qualify row_number() over (partition by run_id order by smaller.speed, smaller.size_gb, smaller.gpu_name) = 1
),

told as (
    select sent_at, unnest(jobs, recursive := true) from notify_sent
),

news as (
    select
        findings.*, user_name, runs.cluster, job_id, job_name, array_job_id, ended_at,
        case
            when list_contains(exempt.users, user_name) or list_contains(exempt.partitions, partition_name)
                or list_contains(list_transform(exempt.qos, lambda name: lower(name)), lower(qos))
                or list_has_any(exempt.groups, list_append(coalesce(organisation.units, []), runs.group_name))
                then 'of exempt jobs'
            when not is_sound then 'whose measurement does not prove them'
            when fits_all_tasks is not true then 'in arrays, or jobs of one name, of which another needed more'
            when has_tasks_to_come and kind not in ('idle_gpus', 'unused_gpus') then 'in arrays that have not finished'
        end as excuse,
        case kind
            when 'memory' then min_gib_hours when 'cpus' then min_cpu_hours when 'time_limit' then min_limit_hours else min_gpu_hours
        end as least_amount
    from findings
    inner join runs using (run_id)
    cross join rules
    left join organisation on organisation.cluster = runs.cluster and organisation.group_name = runs.group_name
    where list_contains(rules.kinds, kind) and not exists (
        from told
        where told.user_name = runs.user_name and told.cluster = runs.cluster and told.job_id = runs.job_id
            -- Else its id was used again.
            and told.sent_at >= coalesce(runs.submitted_at, runs.started_at, runs.ended_at) - interval 30 day
    )
),

judged as (
    select
        *,
        coalesce(
            excuse,
            case when sum(amount) over (partition by user_name, kind, excuse) < least_amount then 'too small for a message so far' end
        ) as left_out
    from news
)

select
    user_name, cluster, kind, left_out,
    unnest(first({'job_id': job_id, 'job_name': job_name, 'evidence': evidence, 'advice': advice} order by need desc, run_id)),
    list(distinct job_id order by job_id) as job_ids,
    count(distinct job_id) as job_count,
    min(ended_at) as first_ended_at,
    exact_sum(amount) as spare_hours
from judged
group by user_name, cluster, kind, left_out, coalesce(job_name, array_job_id, job_id)
order by kind not in ('idle_gpus', 'unused_gpus', 'large_gpu'), spare_hours desc, user_name, kind, job_ids
