-- What each run's GPUs did, step by step.
-- Grain: one row per run, GPU or slice, and step. A figure is the mean of the step's samples, unless it is named a peak.

select
    series.run_id, series.hostname, series.gpu_index, series.mig_slice, series.mig_profile, series.gpu_name,
    to_timestamp(steps.to_epoch) as sampled_at,
    steps.sample_count * steps.scrape_seconds as covered_seconds,
    steps.* exclude (reading_id, series_number, to_epoch, scrape_seconds, is_shared) replace (
        case when series.mig_slice is null then steps.power_watts end as power_watts,
        case when series.mig_slice is null then steps.peak_power_watts end as peak_power_watts
    ),
    series.exporter, series.device_key
from raw_prometheus_samples as steps
inner join prometheus_series as series using (reading_id, series_number)
where not steps.is_shared and steps.to_epoch between epoch(series.first_sampled_at) and epoch(series.last_sampled_at)
