-- The phase that a job's name gives: that of the longest keyword in it.
-- Grain: one row per job name with a keyword.

with names as (
    select job_name, lower(job_name) as text
    from (select job_name from stg_sacct_records union select job_name from int_archive_runs)
)

select job_name, arg_min(phase, (-length(keyword), strpos(text, keyword), keyword)) as phase
from names
inner join site_phases on contains(text, keyword)
group by job_name
