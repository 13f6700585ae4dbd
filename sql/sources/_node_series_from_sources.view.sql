-- What was watched from outside the jobs: a GPU or a slice, for as long as it bore one job's id, or none.
-- Grain: one row per reading_id and series_number. A series lies within one day of UTC, and the lowest rank wins a tie.
-- cluster is NULL if nothing names it. needs_host says that the id alone could be another cluster's.

select
    null::varchar as source, null::varchar as sampler, null::int as rank,
    null::int as reading_id, null::int as series_number, null::varchar as digest,
    null::varchar as cluster, null::boolean as needs_host, null::varchar as hostname, null::varchar as job_id,
    null::varchar as device_key, null::int as gpu_index, null::varchar as mig_slice, null::varchar as mig_profile,
    null::varchar as gpu_name, null::bigint as from_epoch, null::bigint as to_epoch,
    -- What is to be known of its utilisation.
    null::varchar as caveat
where false
