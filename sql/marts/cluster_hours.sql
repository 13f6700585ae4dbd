-- The hours from each cluster's first GPU use to its last, also those without any.
-- Grain: one row per cluster and hour.

with hours as (
    select cluster, unnest(generate_series(first_at, last_at, interval 1 hour)) as hour_at
    from (select cluster, min(hour_at) as first_at, max(hour_at) as last_at from usage_hourly group by cluster)
)

select hour_at, timezone(timezone, hour_at)::date as usage_date, cluster
from hours
inner join clusters using (cluster)
order by hour_at
