-- The use of each run's GPUs, by its monitor files.
-- Grain: one row per run that has samples of a GPU.
-- A sampler may see other jobs' GPUs. Nothing says which are the job's, so the busiest are taken: that never overstates waste.

with gpus as (
    select
        spans.*,
        totals.gpu_count,
        runs.held_seconds,
        if(files.hostname is null, totals.gpu_count, ceil(totals.gpu_count / coalesce(nullif(runs.node_count, 0), 1))) as most_in_file,
        coalesce(
            row_number() over (
                partition by run_id, reading_id, run_number order by percent desc nulls last, energy_kwh desc, gpu_index
            ) <= most_in_file,
            true
        ) as is_own
    from int_runs as runs
    inner join int_monitor_spans as spans using (run_id)
    inner join int_allocation_totals as totals using (allocation_key)
    inner join stg_monitor_runs as files using (reading_id, run_number)
),

summed as (
    select
        run_id,
        any_value(gpu_count) as gpu_count,
        nullif(any_value(gpu_count * held_seconds), 0) as held_gpu_seconds,
        bool_or(not is_own) as sees_other_gpus,
        weighted_mean(if(is_own, percent, null), coalesce(nullif(gpu_util_seconds, 0), 1)) as monitor_percent,
        exact_sum(if(is_own, gpu_util_seconds, null)) as sampled_seconds,
        count(percent) filter (is_own) as sampled_gpus,
        count(*) filter (is_own and percent < 100 * (select idle_gpu_efficiency from site_thresholds)) as idle_gpus,
        exact_sum(if(is_own, energy_kwh, null)) as energy_kwh,
        exact_sum(if(is_own, power_seconds, null)) as power_seconds
    from gpus
    group by run_id
)

-- Two samplers may have watched the same GPUs, so nothing counts for more than the run held.
select
    run_id,
    sees_other_gpus,
    monitor_percent,
    if(sampled_seconds > held_gpu_seconds, 1, sampled_seconds / held_gpu_seconds) as monitor_coverage,
    floor(idle_gpus * least(gpu_count, sampled_gpus) / nullif(sampled_gpus, 0)) as monitor_idle_gpu_count,
    if(gpu_count = 0, null, energy_kwh * least(held_gpu_seconds / nullif(power_seconds, 0), 1)) as monitor_energy_kwh,
    if(monitor_energy_kwh is null, null, least(power_seconds, held_gpu_seconds) / 3600) as monitor_energy_gpu_hours
from summed
