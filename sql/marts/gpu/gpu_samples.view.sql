-- What each run's own GPUs did over time, from every source, and roughly where that is on the GPU's roofline.
-- Grain: one row per run, series_id and timestep. A series has one source: keep is_main_source to count a run once.
-- A monitor's samples go to the nearest multiple of its usual interval, so a gap is a missing timestep.

with monitored as (
    select
        series.run_id,
        series.series_id,
        series.timestep_seconds,
        coalesce(
            round(samples.offset_seconds / series.timestep_seconds)
                - round(greatest(series.from_offset_seconds + 1, 0) / series.timestep_seconds),
            samples.sample_number
        )::bigint as timestep,
        max(samples.sampled_at) as sampled_at,
        avg(samples.gpu_util_percent) filter (samples.gpu_index = series.gpu_index) as gpu_util_percent,
        avg(samples.gpu_memory_mib) filter (samples.gpu_index = series.gpu_index) as gpu_memory_mib,
        avg(samples.gpu_memory_busy_percent) filter (samples.gpu_index = series.gpu_index) as gpu_memory_busy_percent,
        avg(samples.power_watts) filter (samples.gpu_index = series.gpu_index) as power_watts,
        avg(samples.temperature_celsius) filter (samples.gpu_index = series.gpu_index) as temperature_celsius,
        avg(samples.cpu_percent) as cpu_percent,
        avg(samples.memory_mib) as memory_mib
    from monitor_samples as samples
    inner join gpu_series as series using (reading_id, run_number)
    -- A moment's first row has the CPU and memory of all its GPUs.
    where (samples.gpu_index = series.gpu_index or samples.cpu_percent is not null or samples.memory_mib is not null)
        and coalesce(samples.offset_seconds between series.from_offset_seconds and series.to_offset_seconds, true)
    group by series.run_id, series.series_id, series.timestep_seconds, timestep
    having bool_or(samples.gpu_index = series.gpu_index)
),

scraped as (
    select
        series.run_id,
        series.series_id,
        steps.step_seconds::double as timestep_seconds,
        ceil((epoch(steps.sampled_at) - epoch(series.first_sampled_at)) / steps.step_seconds)::bigint as timestep,
        steps.sampled_at,
        steps.gpu_util_percent,
        steps.gpu_memory_mib,
        steps.power_watts,
        steps.sm_active_percent,
        steps.tensor_active_percent,
        steps.fp16_active_percent,
        steps.fp32_active_percent,
        steps.fp64_active_percent,
        steps.memory_active_percent
    from prometheus_samples as steps
    inner join gpu_series as series
        on series.run_id = steps.run_id and series.exporter = steps.exporter
        and series.hostname is not distinct from steps.hostname and series.device_key is not distinct from steps.device_key
        and series.mig_slice is not distinct from steps.mig_slice
),

archived as (
    select
        series.run_id,
        series.series_id,
        series.timestep_seconds,
        steps.* exclude (archive_key, run_id, hostname, gpu_index, step_seconds)
    from archive_gpu_samples as steps
    inner join gpu_series as series using (archive_key, hostname, gpu_index)
),

samples as (
    select
        *,
        pipe_activity(
            tensor_active_percent, fp16_active_percent, fp32_active_percent, fp64_active_percent, memory_active_percent
        ) as activity
    from (from monitored union all by name from scraped union all by name from archived)
),

placed as (
    select
        series.run_id, jobs.cluster, jobs.job_id, jobs.started_at, series.series_id, series.source, series.is_main_source,
        series.hostname, series.gpu_index, series.mig_slice, series.mig_profile, series.gpu_model, series.gpu_count,
        samples.* exclude (run_id, series_id),
        series.is_slice,
        gpu_roofline(samples.activity, series.peaks) as place
    from samples
    inner join gpu_series as series on series.run_id = samples.run_id and series.series_id = samples.series_id
    inner join jobs on jobs.run_id = series.run_id
)

select * exclude (activity, is_slice, place), unnest(place), gpu_roofline_quality(activity, place, is_slice) as quality
from placed
