-- The partitions whose GPUs are all of one model, by the settings, else by sinfo.
-- Grain: one row per cluster, partition and stretch of time.

with stated as (
    select clusters.cluster, partitions.partition_name, partitions.gpu_model, partitions.mig_profile
    from site_gpu_partitions as partitions
    inner join manifest_clusters as clusters on coalesce(partitions.cluster, clusters.cluster) = clusters.cluster
    qualify row_number() over (partition by clusters.cluster, partitions.partition_name order by partitions.cluster nulls last) = 1
),

listed as (
    select
        cluster, partition_name, valid_from_at, valid_to_at, min(gpu_model) as gpu_model,
        if(count(distinct coalesce(mig_profile, '')) = 1, min(mig_profile), null) as mig_profile
    from (select *, unnest(partitions) as partition_name from cluster_nodes where gpu_count > 0)
    group by cluster, partition_name, valid_from_at, valid_to_at
    having count(distinct gpu_model) = 1 and min(gpu_model) <> 'unknown'
)

select *, 'settings' as origin, 0::bigint as from_epoch, 1::bigint << 33 as to_epoch from stated
union all
select
    cluster, partition_name, gpu_model, mig_profile, 'sinfo',
    coalesce(epoch(valid_from_at)::bigint, 0), coalesce(epoch(valid_to_at)::bigint, 1::bigint << 33)
from listed
anti join stated using (cluster, partition_name)
