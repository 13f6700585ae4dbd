-- The time series that each run has of its own GPUs, with each GPU's model and peaks.
-- Grain: one row per run, source and GPU or slice; and per file or exporter, where a source has several.
-- The model is the one that the sampler names, else the run's if it has only one. Peaks are the datasheet's.
-- Scope: range

with monitored as (
    select
        own.run_id, own.source, own.hostname, own.gpu_index, files.reading_id, files.run_number,
        files.gpu_names[own.gpu_index + 1] as gpu_name, files.usual_interval_ms / 1000 as timestep_seconds,
        matches.from_offset_ms / 1000 as from_offset_seconds, matches.to_offset_ms / 1000 as to_offset_seconds,
        coalesce(files.duration_ms // files.usual_interval_ms + 1, files.sample_count) as timestep_count
    from gpu_use as own
    inner join _sampling_matches as matches using (run_id, record_id)
    inner join _monitored_runs as files using (record_id)
    where own.source = 'monitor'
),

scraped as (
    select
        run_id, 'prometheus' as source, exporter, hostname, device_key, mig_slice, min(gpu_index) as gpu_index,
        min(mig_profile) as mig_profile, min(gpu_name) as gpu_name, min(first_sampled_at) as first_sampled_at,
        max(step_seconds)::double as timestep_seconds,
        (epoch(max(last_sampled_at)) - epoch(min(first_sampled_at)))::bigint // min(step_seconds) + 1 as timestep_count
    from prometheus_series
    group by run_id, exporter, hostname, device_key, mig_slice
),

archived as (
    select run_id, source, archive_key, hostname, gpu_index, sums.step_seconds::double as timestep_seconds, sums.timestep_count
    from gpu_use as own
    inner join _archive_folders as folders using (record_id)
    inner join _archive_gpu_sums as sums using (archive_key, hostname, gpu_index)
    where own.source = 'archive'
),

series as (
    from archived
    union all by name
    from monitored
    union all by name
    from scraped
),

names as (
    select gpu_name, unnest(identify_gpu(gpu_name)) from (select distinct gpu_name from series where gpu_name is not null)
),

held as (
    select
        run_id,
        sum(gpu_count)::bigint as gpu_count,
        if(count(distinct gpu_model) = 1, min(gpu_model), null) as gpu_model,
        if(count(*) = 1, min(mig_profile), null) as mig_profile,
        if(count(*) = 1, min(gpu_type), null) as gpu_type
    from job_gpus
    semi join series using (run_id)
    group by run_id
),

identified as (
    select
        series.* exclude (mig_profile),
        held.gpu_count,
        coalesce(names.gpu_model, held.gpu_model, 'unknown') as gpu_model,
        coalesce(series.mig_profile, names.mig_profile, held.mig_profile) as mig_profile,
        -- The 40gb of 3g.40gb is the slice's.
        list_transform(
            regexp_extract_all(lower(concat_ws(' ', series.gpu_name, held.gpu_type)), '(?:^|[^.\d])(\d{2,3}) ?gb', 1),
            lambda size: size::double
        ) as named_sizes_gb
    from series
    left join names using (gpu_name)
    left join held using (run_id)
),

sized as (
    select
        identified.*,
        catalog.* exclude (gpu_model),
        mig_slice is not null or mig_profile is not null as is_slice,
        if(len(memory_sizes_gb) = 1, memory_gb, list_filter(named_sizes_gb, lambda size: list_contains(memory_sizes_gb, size))[1]) as card_gb,
        if(is_slice, try_cast(mig_profile[1] as int) / mig_slice_count, 1) as compute_share,
        -- A card's memory, and its bandwidth, are dealt out in eighths.
        if(is_slice, round(8 * try_cast(regexp_extract(mig_profile, '(\d+)gb', 1) as int) / card_gb) / 8, 1) as memory_share
    from identified
    left join gpu_catalog as catalog using (gpu_model)
)

select
    run_id,
    row_number() over (
        partition by run_id order by source, hostname, gpu_index, mig_slice, device_key, exporter, reading_id, run_number, archive_key
    )::int as series_id,
    source,
    source = first_value(source) over (partition by run_id order by source = sampled.sampling_source desc, source) as is_main_source,
    hostname,
    gpu_index,
    mig_slice,
    mig_profile,
    gpu_model,
    gpu_count,
    is_slice,
    {
        'tensor_gflops': 1000 * bf16_tflops * compute_share,
        'fp32_gflops': 1000 * fp32_tflops * compute_share,
        'fp64_gflops': 1000 * fp64_tflops * compute_share,
        'gbytes_per_s': coalesce(bandwidths_gb_per_s[list_position(memory_sizes_gb, card_gb)], bandwidth_gb_per_s) * memory_share
    } as peaks,
    timestep_count,
    timestep_seconds,
    archive_key,
    reading_id,
    run_number,
    from_offset_seconds,
    to_offset_seconds,
    exporter,
    device_key,
    first_sampled_at
from sized
left join _sampled_use as sampled using (run_id)
