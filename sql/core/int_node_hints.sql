-- The type of a run's untyped GPUs, by what sinfo listed for its nodes when it began.
-- Grain: one row per run whose nodes all have GPUs of one type.

with runs as (
    select run_id, cluster, node_list, coalesce(start_epoch, 0) as start_epoch
    from int_known_runs
    where exists (select 1 from int_node_gpus) and node_list is not null
        and len(regexp_extract_all(alloc_tres, 'gres/gpu[:=]')) = 1 and contains(alloc_tres, 'gres/gpu=')
),

hosts as (
    select *, unnest(hosts) as hostname
    from (
        select cluster, node_list, if(regexp_matches(node_list, '[,[]'), expand_hosts(node_list), [node_list]) as hosts
        from (select distinct cluster, node_list from runs)
    )
),

types as (
    select cluster, node_list, from_epoch, to_epoch, min(gpu_type) as gpu_type
    from hosts
    inner join int_node_gpus using (cluster, hostname)
    group by cluster, node_list, from_epoch, to_epoch
    having count(distinct gpu_type) = 1 and count(gpu_type) = count(*) and count(distinct hostname) = max(len(hosts.hosts))
)

select runs.run_id, types.gpu_type
from runs
inner join types using (cluster, node_list)
where runs.start_epoch >= types.from_epoch and runs.start_epoch < types.to_epoch
