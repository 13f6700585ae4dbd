-- What to request next time: enough for the most demanding task. One row for each part of a heterogeneous job, else one.
-- A figure is sound if most of the completed runs have a whole measurement of it. Other runs can only raise it.

with runs as (
    select
        job_runs.*, headroom, min_coverage,
        try_cast(split_part(job_id, '+', 2) as int) as part,
        nullif(node_count, 0) as nodes,
        state = 'COMPLETED' as is_completed,
        -- Slurm books all use of a resized job on one of its sizes.
        bool_or(state = 'RESIZING') over task as is_resized,
        is_completed and elapsed_seconds >= 60 * min_run_minutes and not is_resized as can_tell,
        if(contains(impossible, 'memory'), null, peak_memory_bytes) as peak_bytes,
        -- A job that was requeued may have gone on from a checkpoint, so its work took all its runs.
        sum(elapsed_seconds) over task as task_seconds
    from job_runs
    cross join efficiency_thresholds
    window task as (partition by job_id)
),

judged as (
    select
        *,
        can_tell and cpu_efficiency is not null and nodes is not null as knows_cpus,
        can_tell and idle_gpu_count is not null and gpu_coverage >= min_coverage and gpu_count > 0 as knows_gpus,
        -- The peak of the largest task or step is only a lower bound.
        can_tell and memory_efficiency is not null and nodes is not null and not contains(coalesce(note, ''), 'memory of the largest') as knows_memory,
        is_completed and elapsed_seconds is not null and not is_inferred as knows_time
    from runs
)

select
    part,
    bool_or(is_last and (is_finished is false or state in ('REQUEUED', 'RESIZING'))) as is_unfinished,
    count(*) filter (is_completed) as completed_count,
    count(*) filter (can_tell) as telling_count,
    count(*) filter (state = 'OUT_OF_MEMORY') as out_of_memory_count,
    count(*) filter (state = 'TIMEOUT') as timeout_count,
    bool_or(is_resized) is true as is_resized,
    any_value(min_coverage) * completed_count as needed_count,
    count(*) filter (knows_cpus) as cpus_count,
    count(*) filter (knows_gpus) as gpus_count,
    count(*) filter (knows_memory) as memory_count,
    count(*) filter (knows_time) as time_count,
    max(nodes) as node_count,
    max(advised_cpus(cpu_efficiency * counted_cpu_count / nodes, counted_cpu_count / nodes, headroom)) as cpus,
    max(cpu_efficiency * counted_cpu_count / nodes) as used_cpus,
    max(counted_cpu_count / nodes) as held_cpus,
    -- Slurm wants a GPU on each of the job's nodes.
    max(if(idle_gpu_count >= gpu_count, 0, greatest(advised_gpus(gpu_count, idle_gpu_count), nodes))) filter (knows_gpus) as gpus,
    max(gpu_count) as held_gpus,
    list(distinct requested_gpu_type) filter (requested_gpu_type is not null) as gpu_types,
    max(advised_memory(peak_bytes, requested_memory_bytes, state, headroom) / nodes)
        filter (state is distinct from 'OUT_OF_MEMORY' or requested_memory_bytes is not null) as memory_bytes,
    max(requested_memory_bytes / nodes) filter (state = 'OUT_OF_MEMORY') as exhausted_bytes,
    max(peak_bytes / nodes) as peak_bytes,
    max(requested_memory_bytes / nodes) as requested_bytes,
    max(case
        when state = 'TIMEOUT' then advised_seconds(coalesce(time_limit_seconds, elapsed_seconds), state, headroom)
        else greatest(advised_seconds(elapsed_seconds, state, headroom), least(advised_seconds(task_seconds, state, headroom), time_limit_seconds))
    end) filter (elapsed_seconds > 0 or state in ('COMPLETED', 'TIMEOUT')) as seconds,
    max(task_seconds)::bigint as used_seconds,
    max(task_seconds) > max(elapsed_seconds) as took_several_runs,
    max(time_limit_seconds) as limit_seconds
from judged
group by part
order by part
