-- The largest finding of each kind about its GPUs. The other kinds are told by the state or the next request.

with distinct_advice as (
    from waste_findings
    where contains(kind, 'gpu')
    -- Where unused GPUs explain a low mean, only they are named.
    qualify row_number() over (partition by run_id, advice order by kind = 'idle_gpus') = 1
)

select
    kind, count(*) as run_count, total(wasted_gpu_hours) as wasted_gpu_hours,
    first(columns(['job_id', 'evidence', 'advice']) order by distinct_advice.wasted_gpu_hours desc, job_id)
from distinct_advice
group by kind
order by kind
