-- What each range of ids adds to the notices. The topics recorded_runs and reported_runs only count what has run.
-- Grain: one row per range, topic, cluster and subject.
-- Scope: range

with tallies as (
    select
        is_recorded,
        is_slurm,
        lists_every_job,
        cluster,
        allocation_key,
        not coalesce(is_finished, true) as is_unfinished,
        -- Longer than nearly any site allows.
        is_unfinished and held_seconds > 60 * 86400 and is_slurm as is_runaway,
        begin_epoch is null as is_undated,
        held_seconds is null as is_unmeasured,
        cpu_count is null as lacks_cpus,
        count(*) as run_count,
        sum(held_seconds) as seconds
    from _runs
    where state is distinct from 'PENDING' and held_seconds is distinct from 0
    group by all
),

of_runs as (
    select
        tallies.cluster,
        tallies.run_count,
        totals.gpu_count * tallies.seconds as gpu_seconds,
        unnest([
            if(is_runaway, 'runaway', if(is_unfinished, 'unfinished', null)),
            if(is_undated and not is_unmeasured, 'undated', null),
            -- What logs lack is listed in log_jobs.
            if(is_unmeasured and is_recorded, 'unknown_time', null),
            if(lacks_cpus and is_recorded, 'unknown_cpus', null),
            if(not is_gpu_count_stated and is_recorded, 'unknown_gpus', null),
            if(has_shared_gpu and not has_gpus, 'shared_gpus', null),
            if(is_gpu_count_stated and not cluster_shows_gpus and lists_every_job, 'no_gpus_tracked', null),
            if(lacks_expected_gpu and cluster_shows_gpus, if(is_before_tracking, 'gpus_not_yet_tracked', 'gpu_partition_without_gpu'), null)
        ]) as topic,
        null as subject,
        is_slurm
    from tallies
    inner join _allocation_totals as totals using (allocation_key)
),

gpus as (
    select
        tallies.cluster,
        tallies.run_count,
        gpus.gpu_count * tallies.seconds as gpu_seconds,
        gpus.gpu_type,
        catalog.*
    from tallies
    inner join _allocation_gpus as gpus using (allocation_key)
    inner join gpu_catalog as catalog using (gpu_model)
),

findings as (
    select * exclude (is_slurm) from of_runs where is_slurm
    union all
    select cluster, run_count, gpu_seconds, 'unknown_model', coalesce(gpu_type, 'untyped')
    from gpus where gpu_model = 'unknown'
    union all
    select cluster, run_count, gpu_seconds, 'doubtful_factor', gpu_model || ': ' || factor_doubt
    from gpus where factor_doubt is not null and gpu_model <> 'unknown'
    union all
    select cluster, run_count, gpu_seconds, 'no_factor', gpu_model
    from gpus where h200_factor is null
    union all
    select cluster, 1, null, topic, subject
    from (
        select
            cluster,
            case
                when skip_reason is not null then 'no_samples'
                when not has_roof then 'no_roof'
                when above_roof_fraction > 0.5 then 'above_roof'
            end as topic,
            if(skip_reason is null, subcluster, null) as subject
        from roofline_jobs
    )
    union all
    select runs.cluster, 1, null, 'past_time_limit', null
    from _runs as runs
    inner join job_efficiency as used using (run_id)
    where not runs.is_finished and runs.is_slurm and runs.running_seconds between used.time_limit_seconds + 86400 and 60 * 86400
    union all
    select runs.cluster, 1, null, 'assumed_cluster', null
    from _runs as runs
    semi join (
        select links.run_id from _report_links as links
        inner join _runs_from_sources as report on report.run_id = coalesce(links.own_report_id, links.run_id)
        where report.is_cluster_assumed
    ) using (run_id)
    where runs.cluster <> 'unknown' and runs.cluster is distinct from (select cluster from site_defaults)
    union all
    select cluster, 1, gpu_hours * 3600, 'assumed_gpus', assumption from jobs
    where assumption is not null and elapsed_seconds > 0 and is_slurm
    union all
    select cluster, 1, null, 'untied_monitor_file', null from monitor_runs where run_id is null
    union all
    select jobs.cluster, 1, jobs.gpu_hours * 3600, doubts.topic, null
    from jobs
    inner join (select run_id, coalesce(min(doubt), 'no_own_step') as topic from _series_ties group by run_id) as doubts using (run_id)
    semi join (from job_efficiency where gpu_efficiency is null) using (run_id)
    where jobs.elapsed_seconds >= 60 * (select min_run_minutes from site_thresholds)
    union all
    select runs.cluster, 1, null, 'impossible_efficiency', null
    from _runs as runs semi join (from job_efficiency where not starts_with(impossible, 'energy')) using (run_id)
    union all
    select archived.cluster, 1, null, 'other_cluster_name', runs.cluster
    from _runs_from_archive as archived
    inner join _runs as runs on (runs.job_id_raw, runs.begin_epoch) = (archived.job_id_raw, archived.start_epoch)
    where runs.cluster <> archived.cluster and runs.lists_every_job
    union all
    select cluster, run_count, null, if(is_recorded, 'recorded_runs', 'reported_runs'), null from tallies
),

-- In place of the advice on Slurm.
other_advice (topic, own_message) as (
    values
    ('unfinished', 'unfinished, and counted as far as they had got'),
    ('unknown_time', 'whose records have no duration, and no start or no end, so without hours'),
    ('undated', 'whose records have no start or end, so on no day'),
    ('unknown_cpus', 'whose records give no CPU count; a table''s mapping or [[corrections]] can give one'),
    ('unknown_gpus', 'whose records give no GPU count, or several that differ; a table''s mapping or [[corrections]] can give one'),
    ('shared_gpus', 'on shared GPUs, which are not counted'),
    ('no_gpus_tracked', 'and not one shows a GPU; if there are GPUs, name their resource in gpu_resources in [schedulers]'),
    ('gpu_partition_without_gpu', 'in a GPU queue with no GPU in their records, and counted as CPU jobs'),
    ('gpus_not_yet_tracked', 'in a GPU queue before any record showed a GPU, so with unknown GPU-hours')
),

worded as (
    from findings
    union all by name
    select * exclude (is_slurm) from of_runs inner join other_advice using (topic) where not is_slurm
    union all by name
    select cluster, 1 as run_count, jobs.gpu_hours * 3600 as gpu_seconds, caveat.topic, caveat.message as own_message
    from (select run_id, unnest(caveats) as caveat from _runs_from_sources where len(caveats) > 0)
    inner join jobs using (run_id)
)

select topic, cluster, subject, own_message, sum(run_count)::bigint as run_count, total_part(gpu_seconds) as gpu_seconds
from worded
where topic is not null
group by topic, cluster, subject, own_message
