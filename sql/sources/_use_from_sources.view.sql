-- What a run asked for, and what was measured over the whole of it.
-- Grain: any number of rows per record_id. Use only grows, so the largest figure stands.

select
    null::bigint as record_id, null::varchar as unix_group, null::int as requested_cpu_count, null::bigint as time_limit_seconds,
    null::double as job_memory_bytes, null::double as node_memory_bytes, null::double as cpu_memory_bytes,
    null::double as allocated_memory_bytes, null::double as peak_memory_bytes, null::double as overlapping_memory_bytes,
    null::boolean as lacks_task_count, null::boolean as lacks_step_times,
    null::double as cpu_seconds, null::double as energy_joules,
    -- Each GPU's mean, or else why that cannot be read; and the sum of the GPUs' peaks. Each with its method's name.
    null::double[] as gpu_means, null::varchar as gpu_means_method, null::varchar as gpu_means_problem,
    null::double as gpu_peak_sum, null::varchar as gpu_peak_method,
    -- The GPUs and the time that the peaks speak for, if not all; and why they may be too low.
    null::int as gpu_peak_gpu_count, null::bigint as gpu_peak_seconds, null::varchar as gpu_peak_doubt,
    -- The limit at the start, which counts only if no other is known.
    null::bigint as first_time_limit_seconds,
    -- Of nodes that the run had to itself, by a site's monitoring.
    null::double as monitored_energy_kwh,
    -- Of all its GPUs together, where they are not known one by one. coverage is the share of its GPU-hours.
    null::struct(percent double, peak_percent double, coverage double, method varchar, note varchar) as joint_gpu_use,
    null::struct(kwh double, coverage double) as joint_gpu_energy
where false
