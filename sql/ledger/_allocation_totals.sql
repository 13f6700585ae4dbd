-- What each allocation holds over all its GPU models.
-- Grain: one row per allocation_key.
-- Until a job of a cluster shows a GPU, Slurm may not be tracking them: a job that ran in a GPU
-- partition before then has an unknown number of GPUs, not zero.

with totals as (
    select
        allocation_key,
        sum(gpu_count)::bigint as gpu_count,
        exact_sum(h200_count) as h200_count,
        exact_sum(weighted_count) as weighted_count,
        bool_or(mig_profile is not null) as has_mig,
        bool_or(is_hinted) as is_hinted
    from _allocation_gpus
    group by allocation_key
),

listed_partitions as (
    select clusters.cluster, list(partitions.partition_name) as gpu_partitions
    from site_gpu_partitions as partitions
    inner join manifest_clusters as clusters on coalesce(partitions.cluster, clusters.cluster) = clusters.cluster
    group by clusters.cluster
),

judged as (
    select
        allocations.*,
        totals.* exclude (allocation_key),
        coalesce(
            (contains(lower(partition_name), 'gpu') and not regexp_matches(lower(partition_name), 'non?[-_]?gpu'))
            or list_contains(site.gpu_partitions, partition_name),
            false
        ) as is_gpu_partition,
        is_gpu_partition and has_run and is_gpu_count_stated and totals.gpu_count is null and not has_shared_gpu as lacks_expected_gpu,
        facts.shows_gpus is true as cluster_shows_gpus,
        is_gpu_count_stated and ((cluster_shows_gpus and not is_before_tracking) or not lacks_expected_gpu) as is_gpu_count_known
    from _allocations as allocations
    left join listed_partitions as site using (cluster)
    left join totals using (allocation_key)
    left join _cluster_facts as facts using (cluster)
)

select
    allocation_key,
    cluster,
    has_run,
    billing_count,
    has_shared_gpu,
    is_gpu_count_stated,
    is_gpu_partition,
    lacks_expected_gpu,
    cluster_shows_gpus,
    is_before_tracking,
    coalesce(has_mig, false) as has_mig,
    is_hinted,
    gpu_count is not null as has_gpus,
    coalesce(gpu_count, if(is_gpu_count_known, 0, null)) as gpu_count,
    if(has_gpus or not is_gpu_count_known, h200_count, 0) as h200_count,
    if(has_gpus or not is_gpu_count_known, weighted_count, 0) as weighted_count
from judged
