-- How much of what it held each run used.
-- Grain: one row per run.
-- What was not measured is NULL. So is a figure that cannot be true, and `impossible` then names it.

with runs as (
    select
        runs.run_id,
        runs.state,
        runs.running_seconds,
        runs.held_seconds,
        runs.node_count,
        totals.gpu_count,
        used.* exclude (record_id) rename (peak_memory_bytes as largest_bytes),
        sampled.* exclude (run_id),
        -- Slurm has the use of finished steps only, and books a resized job's steps on its first record.
        coalesce(runs.is_finished, true) and runs.state is distinct from 'RESIZING' and runs.running_seconds > 0 as is_whole,
        runs.cpu_count is null as lacks_allocated_cpus,
        coalesce(runs.cpu_count, used.requested_cpu_count) as cpus,
        coalesce(
            used.job_memory_bytes, used.node_memory_bytes * runs.node_count, used.cpu_memory_bytes * cpus,
            used.allocated_memory_bytes
        ) as requested_bytes,
        totals.has_mig
    from _runs as runs
    inner join _allocation_totals as totals using (allocation_key)
    left join _run_use as used using (record_id)
    left join _sampled_use as sampled using (run_id)
),

sourced as (
    select
        runs.*,
        limits,
        case
            when gpu_count = 0 and gpu_means is null then null
            when sampled_percent is not null and sampled_coverage >= limits.min_coverage and not sees_other_gpus then 'samples'
            when gpu_means is not null then 'means'
            when joint_gpu_use is not null and (sampled_percent is null or joint_gpu_use.coverage >= limits.min_coverage) then 'joint'
            when sampled_percent is not null then 'samples'
        end as gpu_basis,
        -- NVML gives no utilisation for a MIG slice, and Slurm then records zero.
        case when is_whole and gpu_count > 0 and gpu_peak_sum >= 0 and not (has_mig and gpu_peak_sum = 0) then
            least(gpu_count, greatest(coalesce(gpu_peak_gpu_count, gpu_count), ceil(gpu_peak_sum / 100)))
        end as peak_gpus,
        -- The peaks of steps need not coincide, so their sum counts only as far as the job had the memory.
        greatest(largest_bytes, if(overlapping_memory_bytes is null, null, least(overlapping_memory_bytes, requested_bytes))) as peak_memory_bytes
    from runs
    cross join efficiency_thresholds as limits
),

measured as (
    select
        *,
        if(is_whole, cpu_seconds / nullif(cpus * running_seconds, 0), null) as cpu,
        if(is_whole is not false or running_seconds = 0, peak_memory_bytes / nullif(requested_bytes, 0), null) as memory,
        if(is_whole, running_seconds / time_limit_seconds, null) as time,
        case gpu_basis when 'samples' then sampled_percent when 'means' then list_avg(gpu_means) when 'joint' then joint_gpu_use.percent end / 100 as gpu,
        -- Tasks that share a GPU peak at different times, so their sum may pass 100%.
        if(peak_gpus is null, null, least(gpu_peak_sum / peak_gpus / 100, 1)) as gpu_peak,
        if(gpu_peak_doubt is null, peak_gpus / gpu_count * least(gpu_peak_seconds / running_seconds, 1), null) as peak_coverage,
        -- No node draws 100 kW. A counter that has wrapped does.
        coalesce(energy_joules > 1e5 * greatest(node_count, if(node_count is null, cpus, 1)) * (held_seconds + 60), false) as is_energy_impossible,
        -- Elapsed is in whole seconds. Shared pages count once for each process, and a limit may have a grace time.
        coalesce(cpu > 1.05 * (running_seconds + 1) / running_seconds, false) as is_cpu_impossible,
        coalesce(peak_memory_bytes > 2 * greatest(requested_bytes, allocated_memory_bytes), false) as is_memory_impossible,
        coalesce(time > 2 and running_seconds > time_limit_seconds + 300, false) as is_time_impossible,
        coalesce(
            gpu not between 0 and 1.05
            or (gpu_basis = 'means' and (list_min(gpu_means) < 0 or list_max(gpu_means) > 105)),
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
    case
        when gpu_basis = 'samples' then sampling_source
        when gpu_basis = 'means' then gpu_means_method
        when gpu_basis = 'joint' then joint_gpu_use.method
        when gpu_peak is not null then gpu_peak_method
    end as gpu_source,
    case gpu_basis
        when 'samples' then sampled_coverage
        when 'means' then least(len(gpu_means) / nullif(gpu_count, 0), 1)
        when 'joint' then joint_gpu_use.coverage
        else peak_coverage
    end as gpu_coverage,
    gpu_peak as gpu_peak_efficiency,
    peak_coverage as gpu_peak_coverage,
    case gpu_basis when 'samples' then sampled_gpu_count when 'means' then len(gpu_means) when 'joint' then gpu_count end::int as measured_gpu_count,
    case
        when is_gpu_impossible then null
        when gpu_basis = 'samples' then sampled_idle_gpu_count
        -- The run's peak does not say which GPU had it, unless all the means are low.
        when gpu_basis = 'means' and list_max(gpu_means) < 100 * limits.idle_gpu_efficiency and gpu_peak >= limits.gpu_efficiency then null
        when gpu_basis = 'means' then len([1 for percent in gpu_means if is_unused(percent / 100, null, limits)])
        -- A mean of several says which were idle only if it would be low even as that of one.
        when gpu_basis = 'joint' and is_unused(gpu * gpu_count, joint_gpu_use.peak_percent / 100 * gpu_count, limits) then gpu_count
        when gpu_basis = 'joint' and gpu_count = 1 then 0
    end::int as idle_gpu_count,
    cpu_seconds as used_cpu_seconds,
    cpus as counted_cpu_count,
    coalesce(nullif(gpu_count, 0), len(gpu_means), gpu_count) as counted_gpu_count,
    requested_cpu_count,
    try_cast(peak_memory_bytes as bigint) as peak_memory_bytes,
    try_cast(requested_bytes as bigint) as requested_memory_bytes,
    try_cast(coalesce(allocated_memory_bytes, requested_bytes) as bigint) as held_memory_bytes,
    time_limit_seconds,
    coalesce(if(is_energy_impossible, null, energy_joules / 3.6e6), monitored_energy_kwh) as node_energy_kwh,
    coalesce(sampled_energy_kwh, if(gpu_count > 0, joint_gpu_energy.kwh, null)) as gpu_energy_kwh,
    coalesce(sampled_energy_gpu_hours, joint_gpu_energy.coverage * nullif(gpu_count, 0) * held_seconds / 3600) as metered_gpu_hours,
    unix_group,
    nullif(
        concat_ws(
            ', ',
            if(is_cpu_impossible, format('cpu {:.0f}%', 100 * cpu), null),
            if(is_memory_impossible, format('memory {:.0f}%', 100 * memory), null),
            if(is_time_impossible, format('time {:.0f}%', 100 * time), null),
            if(is_gpu_impossible, format('gpu {:.0f}%', 100 * gpu), null),
            if(is_energy_impossible, format('energy {:.0f} kWh', energy_joules / 3.6e6), null)
        ),
        ''
    ) as impossible,
    nullif(
        concat_ws(
            '; ',
            if(lacks_allocated_cpus and cpu is not null, 'against requested CPUs: the export has no AllocCPUS', null),
            if(lacks_task_count and memory is not null, 'memory of the largest task: the export has no NTasks', null),
            if(lacks_step_times and memory is not null, 'memory of the largest step: the export does not say which steps overlapped', null),
            if(is_whole and gpu_count > 0, gpu_peak_doubt, null),
            if(gpu_means is null, gpu_means_problem, null),
            if(gpu_basis = 'samples', sampling_note, null),
            if(gpu_basis = 'joint', joint_gpu_use.note, null),
            if(gpu_basis = 'samples' and sees_other_gpus, 'the sampler saw more GPUs than the job held: the busiest are taken', null)
        ),
        ''
    ) as note,
    monitored_energy_kwh
from measured
