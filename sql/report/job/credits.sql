-- The credits that name the job, one of its tasks or runs, or all that it is a part of.

select
    month, group_name, unit, amount, reason, job_id, given_by, given_at,
    job_id in (select run_id from job_runs) as names_run,
    job_id = $job_id or job_id in (select unnest([job_id, run_id]) from job_runs) as is_own
from credits
where (is_own or job_id = $number)
    and group_name in (select group_name from charges union select group_name from adjustments)
    and coalesce(given_at >= (select min(submitted_at) from job_runs), true)
order by credit_number
