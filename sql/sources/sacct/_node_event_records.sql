-- The rows of `sacctmgr show event`, typed, each with the period that its listing is whole for.
-- Grain: one row per row read, so an event that several listings saw has several.

with located as (
    select raw.* exclude (cluster), coalesce(raw.cluster, files.default_cluster) as cluster, files.timezone as given_zone
    from raw_node_events as raw
    inner join manifest_readings as files using (reading_id)
),

zoned as (
    select located.*, coalesce(given_zone, clusters.timezone) as zone from located inner join manifest_clusters as clusters using (cluster)
)

select
    cluster, hostname, state, tres, reason,
    epoch_of(started, wall_clock(started), zone) as start_epoch,
    epoch_of(ended, wall_clock(ended), zone) as end_epoch,
    epoch_of(known_from, wall_clock(known_from), zone) as known_from_epoch,
    epoch_of(known_to, wall_clock(known_to), zone) as known_to_epoch
from zoned
