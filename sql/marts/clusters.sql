-- The clusters, and the time zone that each one's days follow.
-- Grain: one row per cluster.

select cluster, timezone, timezone_origin from manifest_clusters order by cluster
