-- The findings that cost the most GPU-hours.
select job_id, job_name, user_name, wasted_gpu_hours, evidence, advice
from waste_findings as runs
where wasted_gpu_hours > 0 and $runs
qualify row_number() over (partition by run_id order by wasted_gpu_hours desc, kind) = 1
order by wasted_gpu_hours desc, run_id
limit 10
