-- Each record with the key that its own columns give it. A full key is (cluster, JobIDRaw, Submit).
-- Grain: one row per record.
-- Kept as a view.

select
    records.*,
    coalesce(partial.own_key, concat(records.cluster, ':', records.job_id_raw, '@', records.anchor_epoch)) as own_key
from int_records as records
left join int_partial_records as partial using (record_id)
