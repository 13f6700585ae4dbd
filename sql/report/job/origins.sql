-- Where the figures come from, and what was done to them on the way.

with origins (place, topic, run_id, text) as (
    select 1, 'times and allocation', run_id, source from job_runs
    union all
    select 2, 'inferred', run_id, 'the run time or the GPU count is worked out from its own output, not stated' from job_runs where is_inferred
    union all
    select 3, 'assumed', run_id, assumption || if(source in ('lsf', 'gridengine'), ', which a setting in [schedulers] settles', ', by --assume-gpus or its setting')
    from job_runs where assumption is not null
    union all
    select 4, 'requested GPU model', run_id, 'the only one in its partition, by ' || requested_gpu_model_origin
    from job_runs where requested_gpu_model_origin <> 'request'
    union all
    select 5, 'CPU and memory use', run_id, 'the accounting record of the job and its steps'
    from job_runs where coalesce(used_cpu_seconds, peak_memory_bytes) is not null
    union all
    select 6, 'GPU use', run_id, gpu_source || if(gpu_efficiency is null, ', which gives only a peak', '') from job_runs where gpu_source is not null
    union all
    select 7, 'H200 factor', run_id, format('{} is {:g}{}', gpu_model, h200_factor, coalesce(' (' || factor_doubt || ')', ''))
    from job_gpus inner join gpu_catalog using (gpu_model) where h200_factor is not null
    union all
    select 8, 'file of samples', run_id, path from monitor_runs
    union all
    select 9, 'log', run_id, path from log_jobs
    union all
    select 10, 'note', run_id, unnest(string_split(note, '; ')) from job_runs
    union all
    select 11, 'left out', run_id, impossible || ' cannot be true' from job_runs where impossible is not null
    union all
    select 12, 'corrected', run_id, reason from corrections
    union all
    select 13, 'disputed', run_id, format('{} is {} by {}, which counts, and {} by {}', field, value, source, other_value, other_source)
        || coalesce(' in ' || path, '')
    from disagreements
)

select topic, text, count(distinct run_id) as run_count
from origins
where text is not null
group by place, topic, text
order by place, run_count desc, text
