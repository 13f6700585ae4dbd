-- What the archives say of each job, with the peaks of its nodes.
-- Grain: one row per archived job.
-- The subcluster is the one that the job names, else the first that lists its first host. A roof is never guessed.

with node_lists as (
    select reading_id, null as cluster, position, name, nodes from manifest_subclusters
    union all
    select null, cluster, -1, name, nodes from site_peaks
),

unnamed as (
    select distinct reading_id, cluster, hosts[1] as host from _archive_folders where subcluster is null
),

listed_hosts as (
    select * exclude (nodes), unnest(if(nodes = '*', ['*'], expand_hosts(nodes))) as host from node_lists
),

candidates as (
    select folders.*, listed_hosts.position, listed_hosts.name, listed_hosts.host
    from (select distinct reading_id, cluster from unnamed) as folders
    inner join listed_hosts on listed_hosts.reading_id = folders.reading_id or listed_hosts.cluster = folders.cluster
),

by_host as (
    select unnamed.*, coalesce(arg_min(listing.name, (listing.position, listing.name)), min(wildcard.name)) as name
    from unnamed
    left join candidates as listing using (reading_id, cluster, host)
    left join (select * exclude (host) from candidates where host = '*' and position = 0) as wildcard
        using (reading_id, cluster)
    group by all
),

placed as (
    select
        jobs.*,
        coalesce(jobs.subcluster, by_host.name) as found_subcluster,
        -- From the stored text, so that jobs whose files are gone have these too.
        try(from_json(jobs.meta_json, '{
            "walltime": "bigint", "energy": "double", "energyFootprint": "map(varchar, double)",
            "tags": [{"type": "varchar", "name": "varchar", "scope": "varchar"}]
        }')) as stated
    from _archive_folders as jobs
    left join by_host
        on by_host.reading_id = jobs.reading_id and by_host.cluster = jobs.cluster
        and by_host.host is not distinct from jobs.hosts[1]
),

described as (
    select * from manifest_subclusters
    qualify row_number() over (partition by reading_id, name order by position) = 1
)

select
    jobs.archive_key,
    jobs.cluster,
    jobs.job_id::varchar as job_id,
    instant(jobs.start_epoch) as started_at,
    jobs.array_job_id::varchar as array_job_id,
    jobs.job_name,
    jobs.user_name,
    jobs.account,
    jobs.partition_name,
    upper(jobs.state) as state,
    -- The migration to version 3 fills a missing submitTime with the start.
    instant(if(jobs.submit_epoch < jobs.start_epoch, jobs.submit_epoch, null)) as submitted_at,
    jobs.duration_seconds,
    jobs.node_count,
    nullif(array_to_string(jobs.hosts, ','), '') as node_list,
    -- A Parquet archive does not say, but a job that left hardware threads free cannot be known to have been alone.
    coalesce(jobs.sharing <> 'none', jobs.thread_count < jobs.node_count * described.threads_per_node, false) as is_shared,
    coalesce(jobs.thread_count, if(is_shared, null, jobs.node_count * described.threads_per_node)) as cpu_count,
    -- A count of zero is left out of the file; but on nodes that have GPUs, silence proves nothing.
    coalesce(jobs.gpu_count, if(described.has_gpus or jobs.meta_json is null, null, 0)) as gpu_count,
    described.gpu_type,
    jobs.found_subcluster as subcluster,
    jobs.subcluster as stated_subcluster,
    coalesce(own.scalar_gflops, for_all.scalar_gflops, described.scalar_peak_gflops) as scalar_peak_gflops,
    coalesce(own.simd_gflops, for_all.simd_gflops, described.simd_peak_gflops) as simd_peak_gflops,
    coalesce(own.gbytes_per_s, for_all.gbytes_per_s, described.peak_gbytes_per_s) as peak_gbytes_per_s,
    jobs.timestep_seconds,
    jobs.path,
    jobs.meta_json,
    -- Any other scope is the name of the user whose private tag it is.
    list_sort(list_distinct([
        concat_ws(':', nullif(tag.type, ''), tag.name) for tag in coalesce(jobs.stated.tags, [])
        if tag.name <> '' and coalesce(tag.scope, '') in ('', 'global', 'admin')
    ])) as tags,
    -- Zero stands for "not known" in these. Slurm's limits are whole minutes, and its "unlimited" is a year or more.
    if(jobs.stated.walltime between 60 and 365 * 86400 - 1, jobs.stated.walltime, null) as time_limit_seconds,
    if(jobs.stated.energy > 0 and isfinite(jobs.stated.energy), jobs.stated.energy, null) as energy_kwh,
    jobs.stated.energyFootprint as energy_kwh_by_metric,
    jobs.gpu_problem,
    described.threads_per_node
from placed as jobs
left join described on described.reading_id = jobs.reading_id and described.name = jobs.found_subcluster
left join site_peaks as own on own.cluster = jobs.cluster and own.name = jobs.found_subcluster
left join site_peaks as for_all on for_all.cluster = jobs.cluster and for_all.name = '*'
