-- The GPUs of each allocation, by model, with what one hour on them is worth.
-- Grain: one row per allocation_key, GPU type as Slurm names it, and MIG profile.
-- A GPU that its name does not identify takes the model of its nodes, else of its partition, else
-- the one that another source gives for the run.

with gpus as (
    select allocation_key, cluster, partition_name, node_list, gpu_type_hint, unnest(gpus, recursive := true)
    from _allocations
    where is_gpu_count_stated
),

types as (
    select gpu_type, unnest(identify_gpu(gpu_type)), regexp_extract(gpu_type, '^(.+?)[_-]\d+[g.]', 1) as card_type
    from (select gpu_type from gpus union select gpu_type_hint from gpus)
    where gpu_type is not null
),

hosts as (
    select cluster, node_list, unnest(expand_hosts(node_list)) as host
    from (select distinct cluster, node_list from gpus where exists (select 1 from site_gpu_nodes))
),

-- Settings for one cluster beat those for all.
host_models as (
    select hosts.cluster, hosts.node_list, nodes.gpu_type, nodes.gpu_model, nodes.mig_profile
    from hosts
    inner join site_gpu_nodes as nodes on nodes.host = hosts.host and coalesce(nodes.cluster, hosts.cluster) = hosts.cluster
    qualify row_number() over (
        partition by hosts.cluster, hosts.node_list, hosts.host, nodes.gpu_type order by nodes.cluster nulls last
    ) = 1
),

-- Slurm does not say how many GPUs were on which node, so nodes of different models or slices settle nothing.
node_models as (
    select
        cluster,
        node_list,
        gpu_type,
        if(count(distinct (gpu_model, mig_profile)) = 1, min(gpu_model), 'unknown') as gpu_model,
        if(count(distinct (gpu_model, mig_profile)) = 1, min(mig_profile), null) as mig_profile,
        count(*) = len(expand_hosts(node_list)) as covers_all_nodes
    from host_models
    group by cluster, node_list, gpu_type
),

partition_models as (
    select clusters.cluster, partitions.partition_name, partitions.gpu_model, partitions.mig_profile
    from site_gpu_partitions as partitions
    inner join manifest_clusters as clusters on coalesce(partitions.cluster, clusters.cluster) = clusters.cluster
    qualify row_number() over (
        partition by clusters.cluster, partitions.partition_name order by partitions.cluster nulls last
    ) = 1
),

identified as (
    select
        gpus.allocation_key,
        gpus.gpu_type,
        gpus.gpu_count,
        gpus.gpu_share,
        coalesce(
            renamed.gpu_model,
            renamed_card.gpu_model,
            types.gpu_model,
            case
                when by_node.covers_all_nodes then by_node.gpu_model
                when by_node.gpu_model <> by_partition.gpu_model then 'unknown'
                else by_partition.gpu_model
            end
        ) as known_model,
        coalesce(known_model, hinted.gpu_model, 'unknown') as gpu_model,
        known_model is null and hinted.gpu_model is not null as is_hinted,
        coalesce(
            renamed.mig_profile,
            types.mig_profile,
            case
                when types.gpu_model is not null then null
                when by_node.covers_all_nodes then by_node.mig_profile
                when by_partition.gpu_model is not null then by_partition.mig_profile
                else hinted.mig_profile
            end
        ) as mig_profile
    from gpus
    left join types using (gpu_type)
    left join (select gpu_type as gpu_type_hint, gpu_model, mig_profile from types) as hinted using (gpu_type_hint)
    left join (select * from node_models where covers_all_nodes) as renamed using (cluster, node_list, gpu_type)
    left join (select cluster, node_list, gpu_type as card_type, gpu_model from node_models where covers_all_nodes) as renamed_card
        using (cluster, node_list, card_type)
    left join (select * exclude (gpu_type) from node_models where gpu_type is null) as by_node using (cluster, node_list)
    left join partition_models as by_partition using (cluster, partition_name)
)

select
    identified.* exclude (known_model),
    -- A slice of an unknown card is taken as sevenths, unless only a card of four slices has its profile.
    coalesce(
        least(
            mig_profile[1]::int / coalesce(
                catalog.mig_slice_count,
                if(mig_profile in ('1g.6gb', '2g.12gb', '4g.24gb', '4g.96gb'), 4, 7)
            ),
            1
        ),
        1
    ) as slice_share,
    slice_share * coalesce(gpu_share, 1) as card_share,
    gpu_count * card_share * catalog.h200_factor as h200_count,
    gpu_count * card_share * catalog.weight as weighted_count
from identified
inner join gpu_catalog as catalog using (gpu_model)
