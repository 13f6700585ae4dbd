-- What the figures leave out or guess.
-- Grain: one row per topic, cluster and subject.

with tallies as (
    select cluster, run_count, topic = 'recorded_runs' as is_recorded from _run_notices where topic in ('recorded_runs', 'reported_runs')
),

of_all_runs (cluster, run_count, topic, subject) as (
    select cluster, run_count, 'unnamed_cluster', null
    from tallies where cluster = 'unknown' and is_recorded and (select count(distinct cluster) from tallies where is_recorded) > 1
    union all
    select cluster, sum(run_count), topic, some_ids(flatten(list(ids))) from _listed_runs group by cluster, topic
    union all
    select 'settings', count(*), 'no_such_run', some_ids(list(run_id))
    from site_corrections
    anti join (from corrections where kind in ('excluded', 'corrected')) using (run_id)
    having count(*) > 0
    union all
    select coalesce(cluster, 'settings'), 0, 'unused_name', concat_ws(' ', cluster, partition_name)
    from (
        select cluster, partition_name from site_rates
        union
        select cluster, partition_name from site_factors
        union
        select cluster, unnest(list_append(partitions, null)) from site_capacity
    ) as named
    where coalesce(cluster, partition_name) is not null and not exists (
        select 1 from _used_partitions as used
        where used.cluster = coalesce(named.cluster, used.cluster) and coalesce(named.partition_name, used.partition_name) is not distinct from used.partition_name
    )
    union all
    select distinct 'settings', 0, 'unused_term', concat_ws(' ', replace(key, '_name', ''), name)
    from (select qos, account, group_name from site_rates union all select qos, account, group_name from site_factors)
    unpivot (name for key in (qos, account, group_name))
    anti join _used_terms using (key, name)
    union all
    select cluster, run_count, 'shared_capacity', null
    from tallies
    where exists (select 1 from site_capacity where cluster is null) and (select count(distinct cluster) from tallies) > 1
),

-- A run is counted on its first day, or on the first day of the finding if it was under way then.
of_charges as (
    select topic, cluster, subject, sum(if(is_first, run_count, begun_count)) as run_count, total_part(gpu_seconds) as gpu_seconds
    from (select *, usage_date = min(usage_date) over (partition by topic, cluster, subject) as is_first from _charge_notices)
    group by topic, cluster, subject
),

findings as (
    from _run_notices where topic <> 'untied_monitor_file' or exists (select 1 from tallies)
    union all by name
    from of_all_runs
    union all by name
    from of_charges
),

advice (topic, message) as (
    values
    ('runaway', 'running for over 60 days, and counted; see `sacctmgr show runawayjobs`'),
    ('past_time_limit', 'still running a day past their time limit, and counted; see `sacctmgr show runawayjobs`'),
    ('unfinished', 'unfinished, and counted as far as they had got'),
    ('unknown_time', 'without a run time, so without hours; export Elapsed'),
    ('undated', 'without a date, so on no day; an export with Start gives it'),
    ('unknown_cpus', 'without a CPU count; an export with AllocCPUS gives it'),
    ('unknown_gpus', 'without a GPU count; an export with AllocTRES, uncut, gives it'),
    ('shared_gpus', 'on shards or MPS, which Slurm does not count as GPUs'),
    ('no_gpus_tracked', 'and not one shows a GPU; if there are GPUs, add gres/gpu to AccountingStorageTRES'),
    ('gpu_partition_without_gpu', 'in a GPU partition with no GPU in AllocTRES, and counted as CPU jobs'),
    ('gpus_not_yet_tracked', 'in a GPU partition before Slurm first showed a GPU, so with unknown GPU-hours'),
    ('times_disagree', 'with times that contradict each other, and were repaired; see the table corrections'),
    ('in_the_future', 'that would end in the future, so without hours; check the clock and the zone, or see [[corrections]]'),
    ('bad_cell', 'with a value that cannot be read, and is left out; see the table corrections'),
    ('impossible_energy', 'with more energy than their nodes can draw, which is left out; see the table corrections'),
    ('excluded', 'left out by [[corrections]]; the table corrections has the reasons'),
    ('corrected', 'changed by [[corrections]]; the table corrections has the reasons'),
    ('no_such_run', 'named in [[corrections]] but not in the ledger; give a run_id of the table jobs'),
    ('records_disagree', 'with finished records that differ; the newer counts, else the longer; see the table disagreements'),
    ('assumed_cluster', 'with logs that name no cluster, and are taken to be of this one; set cluster in the settings, or give --cluster'),
    ('assumed_gpus', 'whose files do not give this, and that count with what --assume-gpus or [logs.assume_gpus] says'),
    ('unnamed_cluster', 'that name no cluster, and may be counted under a named one too; give their files again with --cluster'),
    ('no_samples', 'in the archive without roofline samples; roofline_jobs.skip_reason says why'),
    ('no_roof', 'with samples but no roof; give peaks in [clusters.<cluster>.peaks.<subcluster>]'),
    ('above_roof', 'mostly above the roof, so the peaks are probably wrong; correct them in [clusters.<cluster>.peaks.<subcluster>]'),
    ('other_cluster_name', 'in the archive with the id and start of a run that sacct has under that other cluster, and counted in both'),
    ('unused_name', 'has no runs, although a rate, a factor or a capacity names it; check its spelling'),
    ('unused_term', 'has no usage, although a rate or a factor is for it; check its spelling, and that it is no unit above groups'),
    ('unknown_term', 'that lack this, so no rate or factor that names one applies to them; export that column'),
    ('unpriced', 'with usage that is not charged; the table unpriced_usage lists it'),
    ('older_rate', 'charged by an older, narrower rate, which overrides a newer one; if that is meant, repeat it with the newer from_day'),
    ('shared_capacity', 'on one of several clusters, each of which is given every [[capacity]] that names no cluster'),
    ('untied_monitor_file', 'in monitor files that fit no job by id and time; monitor_runs.run_id is NULL for them'),
    ('shared_node', 'unmeasured by Prometheus: no series has their id, and they did not hold all GPUs of their nodes; have the exporter label jobs'),
    ('too_many_gpus', 'unmeasured by Prometheus: their id is on more GPUs or slices than they held; check the exporter''s job mapping'),
    ('no_own_step', 'unmeasured by Prometheus: their series have no utilisation, or only while another job was on the same GPU'),
    ('impossible_efficiency', 'with an efficiency that cannot be true, and is left out; see job_efficiency.impossible'),
    ('unknown_model', 'on GPUs of unknown model; name it in [gpus.aliases], [gpus.nodes] or [gpus.partitions]'),
    ('doubtful_factor', 'on a disputed H200 factor; set your own in [gpus.h200_factors]'),
    ('no_factor', 'without an H200 factor, so not in h200_hours; set one in [gpus.h200_factors]')
)

select topic, cluster, subject, sum(run_count)::bigint as run_count, total_of_parts(gpu_seconds) / 3600 as gpu_hours, message
from (select findings.*, coalesce(own_message, advice.message) as message from findings left join advice using (topic))
where message is not null
group by topic, cluster, subject, message
order by gpu_hours desc nulls first, topic, cluster, subject, message
