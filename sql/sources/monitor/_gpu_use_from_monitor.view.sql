-- Each GPU's mean over time, and its peak.

select
    record_id, gpu_index, weighted_gpu_util_percent as percent,
    peak_gpu_util_percent as peak_percent, gpu_util_seconds as sampled_seconds, weighted_gpu_memory_mib as memory_mib,
    peak_gpu_memory_mib as peak_memory_mib, peak_power_watts, energy_kwh, power_seconds
from _monitor_gpu_sums
where gpu_index is not null
