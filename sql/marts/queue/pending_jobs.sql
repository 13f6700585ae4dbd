-- The runs that are pending in their last record, and until when that is known.
-- Grain: one row per such run.
-- The clock plays no part, so an old export does not make a wait grow.

with sightings as (
    select sightings.*, files.path from _sacct_sightings as sightings inner join manifest_sacct_readings as files using (reading_id)
),

-- A new version of a file stores only what has changed, so it speaks for the earlier ones' records too.
reaches as (
    select path, cluster, max(last_epoch) as last_epoch from sightings group by all
)

select run_id, instant(max(reaches.last_epoch)) as last_seen_at
from (select path, cluster, unnest(pending_run_ids) as run_id from sightings)
inner join reaches using (path, cluster)
group by run_id
order by run_id
