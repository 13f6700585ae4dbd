-- The largest finding of each kind about its GPUs. The other kinds are told by the state or the next request.

select
    kind, count(*) as run_count, total(wasted_gpu_hours) as wasted_gpu_hours,
    first(columns(['job_id', 'evidence', 'advice']) order by waste_findings.wasted_gpu_hours desc, job_id)
from waste_findings
where contains(kind, 'gpu')
group by kind
order by kind
