-- What each GPU of a run did, by each sampler that watched it.
-- Grain: one row per run, source and GPU or slice; and per file, where the source has files.
-- A sampler inside a job may see other jobs' GPUs. Nothing says which are the job's, so the busiest are taken: that never
-- overstates waste.

with from_inside as (
    select run_id, source, node_list, gpus.*
    from _sampling_matches
    inner join _gpu_use_from_sources as gpus using (record_id)
    where from_offset_ms is null
    union all by name
    -- Only a sampling that outlasts its run is gone through again.
    select
        run_id, source, node_list, record_id, gpu_index, weighted_mean(percent, weight) as percent, max(percent) as peak_percent,
        exact_sum(if(samples.percent is null, null, seconds)) as sampled_seconds,
        weighted_mean(memory_mib, weight) as memory_mib, max(memory_mib) as peak_memory_mib, max(power_watts) as peak_power_watts,
        exact_sum(power_watts * seconds) / 3.6e6 as energy_kwh, exact_sum(if(power_watts is null, null, seconds)) as power_seconds
    from (from _sampling_matches where from_offset_ms is not null)
    inner join _gpu_samples_from_sources as samples using (record_id)
    where offset_ms between from_offset_ms and to_offset_ms
    group by all
),

from_records as (
    select runs.run_id, gpus.* rename (record_source as source)
    from _gpu_use_from_sources as gpus
    left join _record_matches as matches using (record_id)
    inner join _runs as runs on runs.record_id = coalesce(matches.better_id, gpus.record_id)
    where record_source is not null
),

from_outside as (
    select
        run_id, source, hostname, device_key, min(gpu_index) as gpu_index, mig_slice, min(mig_profile) as mig_profile, min(caveat) as caveat,
        mean_of(sums.percent) as percent, exact_sum(sums.percent['seconds']) as sampled_seconds, mean_of(sums.memory_mib) as memory_mib,
        -- A slice repeats the power of its whole card.
        if(mig_slice is null, exact_sum(power_watts['total']) / 3.6e6, null) as energy_kwh,
        if(mig_slice is null, exact_sum(power_watts['seconds']), null) as power_seconds,
        if(mig_slice is null, max(peak_power_watts), null) as peak_power_watts,
        max(peak_percent) as peak_percent, max(peak_memory_mib) as peak_memory_mib,
        mean_of(sm_active_percent) as sm_active_percent, mean_of(tensor_active_percent) as tensor_active_percent,
        mean_of(memory_active_percent) as memory_active_percent
    from _series_ties
    inner join _series_sums as sums using (memo_key)
    where first_epoch is not null
    group by run_id, source, hostname, device_key, mig_slice
),

gpus as (
    select
        sampled.*,
        runs.held_seconds,
        if(sampled.node_list is null, totals.gpu_count, ceil(totals.gpu_count / coalesce(nullif(runs.node_count, 0), 1))) as own_count
    from _runs as runs
    inner join (from from_inside union all by name from from_records union all by name from from_outside) as sampled using (run_id)
    inner join _allocation_totals as totals using (allocation_key)
)

select
    run_id,
    source,
    coalesce(hostname, node_list) as hostname,
    gpu_index,
    mig_slice,
    mig_profile,
    percent as mean_gpu_util_percent,
    peak_percent as peak_gpu_util_percent,
    memory_mib as mean_gpu_memory_mib,
    peak_memory_mib as peak_gpu_memory_mib,
    energy_kwh * 3.6e6 / nullif(power_seconds, 0) as mean_power_watts,
    peak_power_watts,
    energy_kwh * if(power_seconds > held_seconds, held_seconds / power_seconds, 1) as energy_kwh,
    sm_active_percent,
    tensor_active_percent,
    memory_active_percent,
    if(sampled_seconds > held_seconds, 1, sampled_seconds / held_seconds) as coverage,
    if(sampled_seconds > held_seconds, held_seconds, sampled_seconds) as gpu_util_seconds,
    if(power_seconds > held_seconds, held_seconds, power_seconds) as power_seconds,
    coalesce(count(*) over sampling > own_count, false) as sees_other_gpus,
    caveat as note,
    record_id
from gpus
window sampling as (partition by run_id, source, record_id)
qualify coalesce(
    row_number() over (sampling order by percent desc nulls last, gpus.energy_kwh desc, gpu_index, gpus.hostname, device_key) <= own_count,
    true
)
