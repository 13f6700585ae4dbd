-- How much of what it held each run used.
-- Grain: one row per run.
-- What was not measured is NULL. So is a figure that cannot be true, and `impossible` then names it.

with runs as (
    select
        runs.run_id,
        runs.state,
        runs.running_seconds,
        totals.gpu_count,
        sacct.* exclude (record_id, jobstats_gpu_percents),
        monitor.* exclude (run_id),
        -- sacct has the use of finished steps only, and books a resized job's steps on its first record.
        coalesce(runs.is_finished, true) and runs.state is distinct from 'RESIZING' and runs.running_seconds > 0 as is_whole,
        runs.cpu_count is null as lacks_allocated_cpus,
        coalesce(runs.cpu_count, sacct.requested_cpu_count) as cpus,
        coalesce(
            sacct.job_memory_bytes, sacct.node_memory_bytes * runs.node_count, sacct.cpu_memory_bytes * cpus,
            sacct.allocated_memory_bytes
        ) as requested_bytes,
        sacct.jobstats_gpu_percents = 'unreadable' as has_unreadable_jobstats,
        string_split(nullif(sacct.jobstats_gpu_percents, 'unreadable'), ',')::double[] as jobstats_percents,
        totals.has_mig
    from int_runs as runs
    inner join int_allocation_totals as totals using (allocation_key)
    left join int_run_use as sacct using (record_id)
    left join int_monitor_use as monitor using (run_id)
),

sourced as (
    select
        runs.*,
        thresholds.idle_gpu_efficiency,
        case
            when gpu_count = 0 and jobstats_percents is null then null
            when monitor_percent is not null and monitor_coverage >= thresholds.min_coverage and not sees_other_gpus then 'monitor'
            when jobstats_percents is not null then 'jobstats'
            -- NVML gives no utilisation for a MIG slice, and Slurm then records zero.
            when is_whole and gpu_count > 0 and gpu_percent_sum is not null and not (has_mig and gpu_percent_sum = 0) then 'gpuutil'
            when monitor_percent is not null then 'monitor'
        end as gpu_source
    from runs
    cross join efficiency_thresholds as thresholds
),

measured as (
    select
        *,
        if(is_whole, cpu_seconds / nullif(cpus * running_seconds, 0), null) as cpu,
        if(is_whole is not false or running_seconds = 0, peak_memory_bytes / nullif(requested_bytes, 0), null) as memory,
        if(is_whole, running_seconds / time_limit_seconds, null) as time,
        case gpu_source
            when 'monitor' then monitor_percent
            when 'jobstats' then list_avg(jobstats_percents)
            when 'gpuutil' then gpu_percent_sum / gpu_count
        end / 100 as gpu,
        -- Elapsed is in whole seconds. Shared pages count once for each process, and a limit may have a grace time.
        coalesce(cpu > 1.05 * (running_seconds + 1) / running_seconds, false) as is_cpu_impossible,
        coalesce(peak_memory_bytes > 2 * greatest(requested_bytes, allocated_memory_bytes), false) as is_memory_impossible,
        coalesce(time > 2 and running_seconds > time_limit_seconds + 300, false) as is_time_impossible,
        coalesce(
            gpu not between 0 and 1.05
            or (gpu_source = 'jobstats' and (list_min(jobstats_percents) < 0 or list_max(jobstats_percents) > 105)),
            false
        ) as is_gpu_impossible
    from sourced
)

select
    run_id,
    if(is_cpu_impossible, null, cpu) as cpu_efficiency,
    if(is_memory_impossible, null, memory) as memory_efficiency,
    if(is_time_impossible, null, time) as time_efficiency,
    if(is_gpu_impossible, null, gpu) as gpu_efficiency,
    gpu_source,
    case gpu_source
        when 'monitor' then monitor_coverage
        when 'jobstats' then least(len(jobstats_percents) / nullif(gpu_count, 0), 1)
        when 'gpuutil' then 1
    end as gpu_coverage,
    case
        when is_gpu_impossible then null
        when gpu_source = 'monitor' then monitor_idle_gpu_count
        when gpu_source = 'jobstats' then len([1 for percent in jobstats_percents if percent < 100 * idle_gpu_efficiency])
    end::int as idle_gpu_count,
    cpu_seconds as used_cpu_seconds,
    cpus as counted_cpu_count,
    coalesce(nullif(gpu_count, 0), len(jobstats_percents), gpu_count) as counted_gpu_count,
    requested_cpu_count,
    try_cast(peak_memory_bytes as bigint) as peak_memory_bytes,
    try_cast(requested_bytes as bigint) as requested_memory_bytes,
    time_limit_seconds,
    energy_joules / 3.6e6 as node_energy_kwh,
    monitor_energy_kwh as gpu_energy_kwh,
    monitor_energy_gpu_hours as metered_gpu_hours,
    unix_group,
    nullif(
        concat_ws(
            ', ',
            if(is_cpu_impossible, format('cpu {:.0f}%', 100 * cpu), null),
            if(is_memory_impossible, format('memory {:.0f}%', 100 * memory), null),
            if(is_time_impossible, format('time {:.0f}%', 100 * time), null),
            if(is_gpu_impossible, format('gpu {:.0f}%', 100 * gpu), null)
        ),
        ''
    ) as impossible,
    nullif(
        concat_ws(
            '; ',
            if(lacks_allocated_cpus and cpu is not null, 'against requested CPUs: the export has no AllocCPUS', null),
            if(lacks_task_count and memory is not null, 'memory of the largest task: the export has no NTasks', null),
            if(has_unreadable_jobstats, 'the Jobstats summary is damaged or too large', null),
            if(gpu_source = 'monitor' and sees_other_gpus, 'the sampler saw more GPUs than the job held: the busiest are taken', null)
        ),
        ''
    ) as note
from measured
