-- The days of UTC on which a range's runs ran. Of the raw tables that are kept by day, the range is shown these days.
-- Grain: one row per range of ids and day.

with windows as (
    select begin_of(start_epoch, submit_epoch) as begin_epoch, held_seconds from _runs_from_sources where kind = 'record'
    union all
    select
        begin_of(coalesce(fix.start_epoch, runs.start_epoch), if(fix.start_epoch < runs.submit_epoch, null, runs.submit_epoch)),
        coalesce(fix.elapsed_seconds, runs.held_seconds)
    from _runs_from_sources as runs
    inner join site_corrections as fix using (run_id)
)

select distinct date '1970-01-01' + unnest(generate_series(first_day, last_day))::int as usage_date
from (
    select distinct begin_epoch // 86400 as first_day, (begin_epoch + held_seconds) // 86400 as last_day
    from windows
    -- No GPU was watched before 2000, and a run that ends after 2100 has lost its times.
    where begin_epoch + held_seconds between 946684800 and 4102444800
)
