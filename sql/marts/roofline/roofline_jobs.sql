-- Each archived job on the roofline, or why it is not.
-- Grain: one row per archived job.
-- bound is that of most of its samples that are not idle. A GPU job has none, since the samples are of its hosts' CPUs.
-- Scope: range

select
    jobs.cluster,
    jobs.job_id,
    jobs.started_at,
    runs.run_id,
    jobs.subcluster,
    jobs.is_shared,
    jobs.simd_peak_gflops is not null and jobs.peak_gbytes_per_s is not null as has_roof,
    coalesce(summaries.sample_count, 0) as sample_count,
    staged.gap_count,
    summaries.mean_gflops,
    summaries.mean_gbytes_per_s,
    case
        when runs.gpu_count > 0 then null
        when compute_count > memory_count then 'compute'
        when memory_count > 0 then 'memory'
    end as bound,
    above_count / nullif(memory_count + compute_count, 0) as above_roof_fraction,
    staged.skip_reason,
    jobs.archive_key,
    runs.gpu_count,
    runs.gpu_model
from archive_jobs as jobs
inner join _archive_folders as staged using (archive_key)
inner join archive_runs as runs using (archive_key)
left join _roofline_sums as summaries using (archive_key)
