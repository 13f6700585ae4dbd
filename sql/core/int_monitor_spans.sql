-- The samples that belong to each run, summed up by GPU.
-- Grain: one row per run, monitored run and GPU.
-- Only a file that outlasts its run is gone through again.

with cut as (
    select
        matches.run_id, reading_id, run_number, samples.gpu_index, samples.gpu_util_percent, samples.power_watts,
        bridged_seconds(samples.interval_ms, files.max_interval_ms) as seconds,
        sample_weight(seconds, files.usual_interval_ms) as weight
    from (from int_monitor_matches where from_offset_ms is not null) as matches
    inner join stg_monitor_runs as files using (reading_id, run_number)
    inner join raw_monitor_samples as samples using (reading_id, run_number)
    where samples.offset_ms between matches.from_offset_ms and matches.to_offset_ms and samples.gpu_index is not null
)

select
    matches.run_id, reading_id, run_number, gpus.gpu_index, gpus.weighted_gpu_util_percent as percent,
    gpus.gpu_util_seconds, gpus.energy_kwh, gpus.power_seconds
from int_monitor_matches as matches
inner join monitor_gpus as gpus using (reading_id, run_number)
where matches.from_offset_ms is null
union all
select
    run_id, reading_id, run_number, gpu_index, weighted_mean(gpu_util_percent, weight),
    exact_sum(if(gpu_util_percent is null, null, seconds)), exact_sum(power_watts * seconds) / 3.6e6,
    exact_sum(if(power_watts is null, null, seconds))
from cut
group by all
