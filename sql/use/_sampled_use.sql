-- The use of each run's GPUs, by the source whose samples say most of them.
-- Grain: one row per run that has samples of a GPU.

with summed as (
    select
        run_id,
        gpus.source as sampling_source,
        any_value(totals.gpu_count) as gpu_count,
        nullif(any_value(totals.gpu_count * held_seconds), 0) as held_gpu_seconds,
        bool_or(sees_other_gpus) as sees_other_gpus,
        min(gpus.note) as sampling_note,
        weighted_mean(mean_gpu_util_percent, coalesce(nullif(gpu_util_seconds, 0), 1)) as sampled_percent,
        exact_sum(gpu_util_seconds) as sampled_seconds,
        count(mean_gpu_util_percent) as sampled_gpus,
        -- A glimpse of one GPU, beside others that were watched throughout, does not show that it stayed idle.
        count(*) filter (
            is_unused(mean_gpu_util_percent / 100, peak_gpu_util_percent / 100, limits)
            and coalesce(gpu_util_seconds >= limits.min_coverage * longest_seconds, true)
        ) as idle_gpus,
        exact_sum(energy_kwh) as energy_kwh,
        exact_sum(power_seconds) as power_seconds
    from _runs as runs
    inner join (select *, max(gpu_util_seconds) over (partition by run_id, source) as longest_seconds from gpu_use) as gpus using (run_id)
    inner join _allocation_totals as totals using (allocation_key)
    cross join site_thresholds as limits
    group by run_id, gpus.source
)

-- Two files may have watched the same GPUs, so nothing counts for more than the run held.
select
    run_id,
    sampling_source,
    sees_other_gpus,
    sampling_note,
    sampled_percent,
    if(sampled_seconds > held_gpu_seconds, 1, sampled_seconds / held_gpu_seconds) as sampled_coverage,
    least(gpu_count, sampled_gpus) as sampled_gpu_count,
    floor(idle_gpus * least(gpu_count, sampled_gpus) / nullif(sampled_gpus, 0)) as sampled_idle_gpu_count,
    if(gpu_count = 0, null, energy_kwh * least(held_gpu_seconds / nullif(power_seconds, 0), 1)) as sampled_energy_kwh,
    if(sampled_energy_kwh is null, null, least(power_seconds, held_gpu_seconds) / 3600) as sampled_energy_gpu_hours
from summed
cross join site_thresholds as limits
qualify row_number() over (
    partition by run_id
    order by sampled_percent is null, sees_other_gpus or sampled_coverage < limits.min_coverage, sampled_coverage desc, sampling_source
) = 1
