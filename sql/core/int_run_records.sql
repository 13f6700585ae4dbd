-- Each record with its run.
-- Grain: one row per record.
-- Kept as a view.

select coalesce(joined.run_id, records.own_key) as run_id, records.* exclude (own_key)
from int_record_keys as records
left join int_joined_keys as joined using (own_key)
