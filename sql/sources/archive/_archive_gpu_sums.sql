-- The samples of each archived job's GPUs, summed up.
-- Grain: one row per job and GPU; and one without a gpu_index per host that has a metric only for all its GPUs together.
-- Kept for: _archive_gpu_jobs

-- Rounding hides the order of the additions.
select
    memo_key,
    archive_key,
    hostname,
    gpu_index,
    max(step_seconds) as step_seconds,
    max(timestep) + 1 as timestep_count,
    round(favg(gpu_util_percent), 8) as percent,
    max(gpu_util_percent) as peak_percent,
    sum(step_seconds) filter (gpu_util_percent is not null)::double as sampled_seconds,
    round(favg(gpu_memory_mib), 6) as memory_mib,
    max(gpu_memory_mib) as peak_memory_mib,
    max(power_watts) as peak_power_watts,
    round(fsum(power_watts * step_seconds), 4) / 3.6e6 as energy_kwh,
    sum(step_seconds) filter (power_watts is not null)::double as power_seconds,
    round(favg(sm_active_percent), 8) as sm_active_percent,
    round(favg(tensor_active_percent), 8) as tensor_active_percent,
    round(favg(memory_active_percent), 8) as memory_active_percent
from raw_archive_gpu_samples
inner join _archive_gpu_jobs using (archive_key)
group by memo_key, archive_key, hostname, gpu_index
