-- The samples of each GPU, summed up.
-- Grain: one row per monitored run and gpu_index, which is NULL for samples of no GPU.
-- Kept for: _monitored_runs

-- Plain sums of doubles, for speed; rounding hides the order of the additions.
with summed as (
    select
        record_id,
        gpu_index,
        count(*) as sample_count,
        count(gpu_util_percent) as gpu_util_count,
        avg(gpu_util_percent) as mean_gpu_util_percent,
        sum(gpu_util_percent * weight) / sum(weight) filter (gpu_util_percent is not null) as weighted_gpu_util_percent,
        max(gpu_util_percent) as peak_gpu_util_percent,
        sum(seconds) filter (gpu_util_percent is not null) as gpu_util_seconds,
        sum(gpu_memory_mib * weight) / sum(weight) filter (gpu_memory_mib is not null) as weighted_gpu_memory_mib,
        max(gpu_memory_mib) as peak_gpu_memory_mib,
        max(gpu_memory_total_mib) as gpu_memory_total_mib,
        max(power_watts) as peak_power_watts,
        sum(power_watts * seconds) / 3.6e6 as energy_kwh,
        sum(seconds) filter (power_watts is not null) as power_seconds
    from _weighed_samples
    group by record_id, gpu_index
)

select
    files.memo_key,
    summed.* replace (
        round(mean_gpu_util_percent, 8) as mean_gpu_util_percent,
        round(weighted_gpu_util_percent, 8) as weighted_gpu_util_percent,
        round(weighted_gpu_memory_mib, 4) as weighted_gpu_memory_mib,
        round(gpu_util_seconds, 3) as gpu_util_seconds,
        round(energy_kwh, 10) as energy_kwh,
        round(power_seconds, 3) as power_seconds
    )
from summed
inner join _monitored_runs as files using (record_id)
