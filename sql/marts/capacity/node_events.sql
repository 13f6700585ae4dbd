-- When nodes were down or drained, as Slurm recorded it.
-- Grain: one row per event. A node that is draining has none until its last job has ended.

with events as (
    select
        cluster, hostname, start_epoch,
        arg_max(columns(['state', 'tres', 'reason']), (known_to_epoch, state, tres, reason)),
        arg_max(end_epoch, (known_to_epoch, end_epoch)) as end_epoch,
        max(known_to_epoch) as known_to_epoch
    from _node_event_records
    -- The others are about the cluster as a whole.
    where hostname is not null
    group by cluster, hostname, start_epoch
)

select
    cluster,
    hostname,
    case
        -- In a maintenance reservation, powered down, or not yet installed.
        when regexp_matches(upper(state), '[$~]|^MAINT|^FUTR') then 'planned'
        else 'down'
    end as kind,
    state,
    reason,
    instant(start_epoch) as started_at,
    instant(end_epoch) as ended_at,
    instant(coalesce(end_epoch, greatest(start_epoch, known_to_epoch))) as last_seen_at,
    tres
from events
order by all
