-- The GPU time that nodes were down or drained, in each hour for which all events are known.
-- Grain: one row per hour, cluster, GPU model and set of partitions.
-- A node's GPUs are those that sinfo listed; in a cluster without a listing, those in its event.

with periods as (
    select distinct cluster, known_from_epoch, known_to_epoch from _node_event_records where known_from_epoch < known_to_epoch
),

reached as (
    select
        *,
        known_from_epoch > max(known_to_epoch) over (in_turn rows between unbounded preceding and 1 preceding) as follows_gap
    from periods
    window in_turn as (partition by cluster order by known_from_epoch, known_to_epoch)
),

known as (
    select cluster, instant(min(known_from_epoch)) as from_at, instant(max(known_to_epoch)) as to_at
    from (select *, count(*) filter (follows_gap) over (partition by cluster order by known_from_epoch, known_to_epoch) as island from reached)
    group by cluster, island
),

hours as (
    select hours.*, epoch(hour_at)::bigint as hour_epoch
    from cluster_hours as hours
    inner join known on known.cluster = hours.cluster and hour_at >= from_at and hour_at + interval 1 hour <= to_at
),

cut as (
    select
        *,
        unnest(range(hour_start(greatest(start_epoch, first_epoch), hour_offset(timezone)), least(end_epoch, last_epoch + 3600), 3600)) as hour_epoch
    from (select *, epoch(started_at)::bigint as start_epoch, epoch(last_seen_at)::bigint as end_epoch from node_events)
    inner join (select cluster, min(hour_epoch) as first_epoch, max(hour_epoch) as last_epoch from hours group by cluster) using (cluster)
    inner join manifest_clusters using (cluster)
),

event_hours as (
    select
        cluster, hour_at, usage_date, hostname, kind, slurm_gpu_key('event', tres, null, null) as gpu_key,
        greatest(0, least(end_epoch, hour_epoch + 3600) - greatest(start_epoch, hour_epoch)) as seconds,
        cluster in (select cluster from cluster_nodes) as is_listed
    from cut
    inner join hours using (cluster, hour_epoch)
),

spellings as (
    select distinct slurm_gpu_key('event', tres, null, null) as gpu_key, tres, null::varchar as alloc_gres, null::varchar as req_gres
    from node_events
    where tres is not null
),

own_gpus as (
    select gpu_key, gpu_type, gpu_count, if(gpu_type is null, null, identify_gpu(gpu_type).gpu_model) as gpu_model
    from slurm_gpus(spellings)
    where gpu_count > 0
),

site_nodes as (
    select clusters.cluster, nodes.host as hostname, nodes.gpu_type, arg_min(nodes.gpu_model, nodes.cluster is null) as gpu_model
    from site_gpu_nodes as nodes
    inner join manifest_clusters as clusters on coalesce(nodes.cluster, clusters.cluster) = clusters.cluster
    group by all
),

gpus as (
    select events.cluster, hour_at, usage_date, kind, seconds, is_listed, gpu_model, partitions, gpu_count
    from event_hours as events
    inner join cluster_nodes as nodes
        on (nodes.cluster, nodes.hostname) = (events.cluster, events.hostname)
        and hour_at >= coalesce(valid_from_at, '-infinity') and hour_at < coalesce(valid_to_at, 'infinity')
    where gpu_count > 0
    union all
    select
        cluster, hour_at, usage_date, kind, seconds, is_listed,
        coalesce(renamed.gpu_model, own_gpus.gpu_model, named.gpu_model, 'unknown'), null, gpu_count
    from event_hours
    inner join own_gpus using (gpu_key)
    left join site_nodes as renamed using (cluster, hostname, gpu_type)
    left join (select * exclude (gpu_type) from site_nodes where gpu_type is null) as named using (cluster, hostname)
    where not is_listed
),

-- With one set of partitions, a model's nodes need no listing.
pools as (
    select usage_date, cluster, gpu_model, if(count(*) = 1, any_value(partitions), null) as only_partitions from gpu_capacity group by all
),

-- Something was down in these, and nothing says which GPUs.
unclear as (
    select cluster, hour_at from event_hours where if(is_listed, is_cut(hostname), gpu_key is null)
    union
    select cluster, hour_at from gpus anti join pools using (usage_date, cluster, gpu_model) where gpu_model = 'unknown'
),

parts as (
    select hour_at, usage_date, cluster, gpu_model, coalesce(only_partitions, partitions) as partitions, kind, gpu_count * seconds as gpu_seconds
    from gpus
    inner join pools using (usage_date, cluster, gpu_model)
    union all
    select hour_at, usage_date, cluster, gpu_model, coalesce(partitions, []), null, 0 from hours inner join gpu_capacity using (usage_date, cluster)
)

select
    hour_at, usage_date, cluster, gpu_model, partitions,
    coalesce(sum(gpu_seconds) filter (kind = 'down'), 0) / 3600 as down_gpu_hours,
    coalesce(sum(gpu_seconds) filter (kind = 'planned'), 0) / 3600 as planned_down_gpu_hours
from parts
anti join unclear using (cluster, hour_at)
group by hour_at, usage_date, cluster, gpu_model, partitions
order by all
