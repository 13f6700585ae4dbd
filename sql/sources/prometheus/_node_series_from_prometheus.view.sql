-- The series of each day, with their clusters settled.
-- The label `cluster` is a site's own. One that names no cluster of the ledger counts as none, unless it stands beside others.

with known as (
    select list(cluster) as names, list(lower(cluster)) as labels from manifest_clusters where cluster <> 'unknown'
),

labelled as (
    select
        series.*,
        coalesce(servers.cluster, given_cluster, known.names[list_position(known.labels, lower(cluster_label))]) as cluster,
        count(distinct cluster_label) over (partition by reading_id) > 1 as has_several_labels,
        coalesce(len(known.names) > 1, false) as has_several_clusters
    from raw_prometheus_series as series
    left join site_prometheus_servers as servers using (server)
    cross join known
)

select
    'prometheus' as source, exporter as sampler, exporter_rank as rank, reading_id, series_number, digest, cluster,
    cluster is null and (cluster_label is not null or has_several_clusters) as needs_host,
    hostname, job_id, device_key, gpu_index, mig_slice, mig_profile, gpu_name, from_epoch, to_epoch,
    if(is_sm_activity, 'GPU use is the SMs'' activity, which reads lower than the time with a kernel running', null) as caveat
from labelled
where cluster is not null or (not (has_several_labels and cluster_label is not null) and (job_id is not null or not has_several_clusters))
