-- Every node's every timestep on the roofline.
-- Grain: one row per archived job, node and timestep that has both flops_any and mem_bw.
-- No sample is dropped: quality says what is odd. Rates and peaks are per node, also on a shared one.

with measured as (
    select
        jobs.* exclude (gpu_count),
        runs.gpu_count,
        runs.gpu_model,
        samples.hostname,
        samples.timestep,
        samples.gflops,
        samples.gbytes_per_s,
        case when samples.gflops >= 0 and samples.gbytes_per_s > 0 then samples.gflops / samples.gbytes_per_s end as arith_intensity
    from raw_archive_samples as samples
    inner join archive_jobs as jobs on jobs.archive_key = samples.archive_key
    inner join archive_runs as runs on runs.archive_key = samples.archive_key
),

roofed as (
    select
        *,
        case
            when arith_intensity * peak_gbytes_per_s < simd_peak_gflops then 'memory'
            when arith_intensity * peak_gbytes_per_s >= simd_peak_gflops then 'compute'
        end as bound,
        case
            when arith_intensity * peak_gbytes_per_s < simd_peak_gflops then arith_intensity * peak_gbytes_per_s
            when arith_intensity * peak_gbytes_per_s >= simd_peak_gflops then simd_peak_gflops
        end as attainable_gflops
    from measured
)

select
    cluster,
    job_id,
    started_at,
    hostname,
    timestep,
    to_timestamp(epoch(started_at) + timestep * timestep_seconds) as sampled_at,
    gflops,
    gbytes_per_s,
    arith_intensity,
    attainable_gflops,
    gflops / nullif(attainable_gflops, 0) as roof_fraction,
    bound,
    case
        when simd_peak_gflops is null or peak_gbytes_per_s is null then 'no_roof'
        when duration_seconds < 60 then 'short_job'
        when gflops < 0 or gbytes_per_s < 0 then 'negative'
        when gflops = 0 or gbytes_per_s = 0 then 'idle'
        when gflops > 1.05 * attainable_gflops then 'above_roof'
        when gpu_count > 0 then 'gpu_host'
        else 'ok'
    end as quality,
    is_shared,
    subcluster,
    scalar_peak_gflops,
    simd_peak_gflops,
    peak_gbytes_per_s,
    scalar_peak_gflops / peak_gbytes_per_s as scalar_knee_intensity,
    simd_peak_gflops / peak_gbytes_per_s as simd_knee_intensity,
    arith_intensity / (scalar_peak_gflops / peak_gbytes_per_s) as intensity_to_scalar_knee_ratio,
    arith_intensity / (simd_peak_gflops / peak_gbytes_per_s) as intensity_to_simd_knee_ratio,
    gflops / scalar_peak_gflops as performance_to_scalar_peak_ratio,
    gflops / simd_peak_gflops as performance_to_simd_peak_ratio,
    gbytes_per_s / peak_gbytes_per_s as bandwidth_to_memory_bw_ratio,
    archive_key,
    gpu_count,
    gpu_model
from roofed
