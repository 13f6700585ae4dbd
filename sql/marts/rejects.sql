-- Whatever was left out, and why.
-- Grain: one row per line left out, and one with a NULL line per file from which nothing could be read.

select readings.path, raw.line, raw.reason, raw.text
from raw_rejects as raw
inner join manifest_readings as readings using (reading_id)
union all
select path, null, message, null
from manifest_readings
where status = 'failed' and reject_count = 0
order by path, line
