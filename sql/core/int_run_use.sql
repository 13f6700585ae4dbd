-- What sacct says that each run asked for and used.
-- Grain: one row per run that sacct knows, under the run's record_id.
-- Use only grows, so of several records the largest figure is the latest, whatever the order of loading.
-- Kept as a view.

with records as (
    select
        requests.* replace (
            coalesce(requests.cpu_seconds, nullif(steps.cpu_seconds, 0)) as cpu_seconds,
            coalesce(nullif(steps.peak_memory_bytes, 0), requests.peak_memory_bytes) as peak_memory_bytes,
            -- Slurm's mark for "not set" is 2^32 - 2, or a number near 2^64.
            if(energy_joules > 0 and energy_joules < 1e18 and energy_joules <> 4294967294, energy_joules, null) as energy_joules
        ),
        steps.lacks_task_count,
        steps.gpu_percent_sum
    from stg_sacct_requests as requests
    left join stg_sacct_steps as steps using (record_id)
),

repeated as (
    select record_id as own_record_id, unnest(record_ids) as record_id from int_merged_runs
)

select
    coalesce(repeated.own_record_id, records.record_id) as record_id,
    max(unix_group) as unix_group,
    max(requested_cpu_count) as requested_cpu_count,
    max(stated_memory_bytes) filter (memory_is_per is null) as job_memory_bytes,
    max(stated_memory_bytes) filter (memory_is_per = 'node') as node_memory_bytes,
    max(stated_memory_bytes) filter (memory_is_per = 'cpu') as cpu_memory_bytes,
    max(allocated_memory_bytes) as allocated_memory_bytes,
    max(time_limit_seconds) as time_limit_seconds,
    max(cpu_seconds) as cpu_seconds,
    max(peak_memory_bytes) as peak_memory_bytes,
    bool_and(lacks_task_count) as lacks_task_count,
    max(gpu_percent_sum) as gpu_percent_sum,
    max(energy_joules) as energy_joules,
    -- Figures sort before the word `unreadable`.
    min(jobstats_gpu_percents) as jobstats_gpu_percents
from records
left join repeated using (record_id)
group by all
