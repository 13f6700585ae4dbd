-- The steps in which a GPU had at most one job.

select
    reading_id, series_number, to_epoch - step_seconds as from_epoch, to_epoch,
    sample_count * scrape_seconds as seconds, scrape_seconds as sample_seconds,
    gpu_util_percent as percent, peak_gpu_util_percent as peak_percent,
    gpu_memory_mib as memory_mib, peak_gpu_memory_mib as peak_memory_mib, power_watts, peak_power_watts,
    sm_active_percent, tensor_active_percent, memory_active_percent
from raw_prometheus_samples
where not is_shared
