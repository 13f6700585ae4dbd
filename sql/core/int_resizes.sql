-- When a record that follows a resize really begins. It keeps the job's first Start, and Submit tells
-- the truth; but an export may lack Submit, or give it in the repeated hour.
-- Grain: one row per such record.

with resizes as (
    select distinct
        records.cluster,
        records.match_id,
        records.start_epoch - records.start_repeat_seconds as first_start,
        records.start_epoch as second_start,
        coalesce(
            repeated.end_epoch,
            records.end_epoch,
            records.start_epoch + records.elapsed_seconds + coalesce(records.suspended_seconds, 0)
        ) as resized_epoch,
        records.elapsed_seconds
    from stg_sacct_records as records
    left join int_repeated_hour as repeated using (record_id)
    where records.state = 'RESIZING' and not records.ends_at_midnight
)

select records.record_id, max(resizes.resized_epoch) as submit_epoch
from stg_sacct_records as records
inner join resizes using (cluster, match_id)
where (records.submit_epoch is null or records.submit_repeat_seconds > 0)
    and records.start_epoch in (resizes.first_start, resizes.second_start)
    and records.elapsed_seconds > resizes.elapsed_seconds
group by records.record_id
