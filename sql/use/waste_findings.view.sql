-- What was held and not used, with the evidence and what to change.
-- Grain: one row per run and kind of waste. Kinds overlap, so add up waste_by_job, not these.

with runs as (
    select
        jobs.*,
        used.* exclude (run_id),
        limits.headroom,
        placed.gpu_node_share,
        jobs.elapsed_seconds >= 60 * limits.min_run_minutes as is_long,
        coalesce(is_long and used.gpu_efficiency is not null and used.gpu_coverage >= limits.min_coverage, false) as knows_mean,
        -- No mean is above its peak, so a low peak proves waste too.
        case when knows_mean then used.gpu_efficiency else used.gpu_peak_efficiency end as busy_share,
        case when knows_mean then used.gpu_coverage else used.gpu_peak_coverage end as measured_share,
        is_long and measured_share >= limits.min_coverage and busy_share < limits.gpu_efficiency as has_idle_gpus,
        case when knows_mean then used.idle_gpu_count >= jobs.gpu_count else busy_share < limits.idle_gpu_efficiency end as used_no_gpu,
        knows_mean and used.idle_gpu_count between 1 and jobs.gpu_count - 1 as has_unused_gpus,
        -- No GPU that was seen working was starved, so feeding them faster is not the remedy.
        has_unused_gpus and busy_share * used.measured_gpu_count
            >= limits.gpu_efficiency * (used.measured_gpu_count - used.idle_gpu_count) as is_low_by_unused_gpus,
        (used.requested_memory_bytes - used.peak_memory_bytes) / 2 ** 30 as unused_gib,
        -- A run that was cut short says nothing of what a whole one needs.
        is_long and jobs.state = 'COMPLETED' and used.memory_efficiency < limits.memory_efficiency
            and unused_gib >= limits.min_unused_memory_gib as has_spare_memory,
        is_long and jobs.state = 'COMPLETED' and used.time_efficiency < limits.time_efficiency as has_spare_time
    from jobs
    inner join job_efficiency as used using (run_id)
    left join cpu_runs_on_gpu_nodes as placed using (run_id)
    cross join efficiency_thresholds as limits
    -- What a failing node did to a run is not its user's doing.
    where jobs.elapsed_seconds > 0 and coalesce(jobs.state, '') not in ('NODE_FAIL', 'BOOT_FAIL')
),

findings as (
    select
        *,
        unnest([
            case when has_idle_gpus then 'idle_gpus' end,
            case when has_unused_gpus then 'unused_gpus' end,
            case when is_long and gpu_node_share > 0 then 'cpu_job_on_gpu_node' end,
            case when has_spare_memory then 'memory' end,
            case when has_spare_time then 'time_limit' end,
            case when state = 'TIMEOUT' then 'timeout' when state in ('FAILED', 'OUT_OF_MEMORY') then 'failed' end
        ]) as kind
    from runs
)

select
    run_id, cluster, job_id, job_name, user_name, account, group_name, partition_name, phase,
    coalesce(ended_at, started_at) as counted_at,
    kind,
    case
        when kind = 'idle_gpus' then gpu_hours * measured_share * (1 - busy_share)
        when kind = 'unused_gpus' then gpu_hours * measured_share * idle_gpu_count / measured_gpu_count
        when kind in ('failed', 'timeout') then gpu_hours
        else 0
    end as wasted_gpu_hours,
    case
        when kind = 'cpu_job_on_gpu_node' then cpu_hours * gpu_node_share
        when kind in ('failed', 'timeout') then cpu_hours
        else 0
    end as wasted_cpu_hours,
    case when kind = 'memory' then unused_gib * elapsed_seconds / 3600 else 0 end as wasted_gib_hours,
    case when kind = 'time_limit' then (time_limit_seconds - elapsed_seconds) / 3600 else 0 end as unused_limit_hours,
    case kind
        when 'idle_gpus' then format(
            '{} GPU(s) were {}{:.1f}% busy for {:.1f} h ({}{})',
            gpu_count, case when knows_mean then '' else 'at most ' end, 100 * busy_share, gpu_hours / gpu_count,
            case when knows_mean then gpu_source || case when contains(note, 'SMs') then ', by the SMs'' activity' else '' end else 'gpuutil' end,
            case when measured_share < 0.995 then format(', which measured {:.0f}% of that', 100 * measured_share) else '' end
        )
        when 'unused_gpus' then format('{} of {} GPUs stayed idle ({})', idle_gpu_count, gpu_count, gpu_source)
        when 'cpu_job_on_gpu_node' then format('held no GPU on {}', node_list)
        when 'memory' then format('used {:.1f} of {:.1f} GiB', peak_memory_bytes / 2 ** 30, requested_memory_bytes / 2 ** 30)
        when 'time_limit' then format('ran {:.1f} of {:.1f} h', elapsed_seconds / 3600, time_limit_seconds / 3600)
        else format('{} after {:.1f} h', state, elapsed_seconds / 3600)
    end as evidence,
    -- Other schedulers do not know sbatch's options.
    case
        when kind = 'idle_gpus' and used_no_gpu then 'Request no GPU, or check that the program finds it'
        when kind = 'idle_gpus' and is_low_by_unused_gpus is not true then 'Feed the GPU faster, or request a smaller GPU or a slice'
        when kind in ('idle_gpus', 'unused_gpus') then format(
            'Request {}{}{}, or start a process for each GPU',
            case when is_slurm is not false then '--gpus=' else 'fewer GPUs: ' end,
            advised_gpus(gpu_count, idle_gpu_count),
            -- Slurm refuses fewer GPUs than nodes.
            case when advised_gpus(gpu_count, idle_gpu_count) < node_count then ' and no more nodes than that' else '' end
        )
        when kind = 'cpu_job_on_gpu_node' then 'Submit to a partition without GPUs'
        when kind = 'memory' then format(
            case when is_slurm is not false then 'Request --mem={}G' when node_count > 1 then 'Request {} GiB on each node' else 'Request {} GiB' end,
            ceil(advised_memory(peak_memory_bytes, requested_memory_bytes, state, headroom) / coalesce(nullif(node_count, 0), 1) / 2 ** 30)::bigint
        )
        when kind = 'time_limit' then format(
            case when is_slurm is not false then 'Request --time={}, in minutes' else 'Request {} minutes' end,
            ceil(advised_seconds(elapsed_seconds, state, headroom) / 60)::bigint
        )
        when kind = 'timeout' then 'Write checkpoints, or request more time'
        when state = 'OUT_OF_MEMORY' then 'Request more memory'
        else 'Try a short run first'
    end as advice
from findings
where kind is not null
