-- The time limit and the energy of each archived job, and what its GPUs did together.
-- Grain: one row per job that has any of these.
-- ClusterCockpit writes zero for a statistic or an energy that it does not have.

with of_hosts as (
    select
        archive_key,
        bool_or(percent is not null) as has_util_series,
        weighted_mean(if(gpu_index is null, percent, null), if(gpu_index is null, sampled_seconds, null)) as percent,
        max(peak_percent) filter (gpu_index is null) as peak_percent,
        exact_sum(if(gpu_index is null, sampled_seconds, null)) as sampled_seconds,
        exact_sum(if(gpu_index is null, energy_kwh, null)) as energy_kwh,
        exact_sum(if(gpu_index is null, power_seconds, null)) as power_seconds
    from _archive_gpu_sums
    group by archive_key
),

known as (
    select
        staged.record_id,
        jobs.time_limit_seconds,
        of_hosts.* exclude (archive_key),
        nullif(jobs.duration_seconds * jobs.node_count, 0) as node_seconds,
        coalesce(staged.sharing = 'none', not jobs.is_shared and jobs.threads_per_node is not null) as is_alone,
        jobs.gpu_problem is null and coalesce(staged.owns_gpu_statistics, is_alone) as owns_statistics,
        if(
            owns_statistics and has_util_series is not true,
            [each for each in staged.statistics if each.metric = 'acc_utilization' and each.avg > 0 and coalesce(each.unit, '') in ('', '%')][1],
            null
        ) as statistic,
        nullif(coalesce(energy_kwh_by_metric['acc_power'], energy_kwh_by_metric['nv_power_usage']), 0) as stated_gpu_kwh,
        -- The cores' power is a part of their sockets', and ClusterCockpit adds both.
        jobs.energy_kwh - if(energy_kwh_by_metric['cpu_power'] > 0, coalesce(energy_kwh_by_metric['core_power'], 0), 0) as stated_kwh,
        -- It must have the GPUs, if there are any, and more than these.
        case
            when coalesce(cardinality(energy_kwh_by_metric), 0) = 0 then true
            when stated_gpu_kwh is null then coalesce(jobs.gpu_count, 0) = 0
            else stated_kwh > stated_gpu_kwh
        end as covers_nodes
    from archive_jobs as jobs
    inner join _archive_folders as staged using (archive_key)
    left join of_hosts using (archive_key)
),

used as (
    select
        record_id,
        time_limit_seconds as first_time_limit_seconds,
        -- No node draws 100 kW.
        if(is_alone and covers_nodes and stated_kwh > 0 and stated_kwh * 3600 <= 100 * node_seconds, stated_kwh, null) as monitored_energy_kwh,
        case
            when percent is not null then {
                'percent': percent, 'peak_percent': peak_percent, 'coverage': if(sampled_seconds > node_seconds, 1, sampled_seconds / node_seconds),
                'method': 'archive', 'note': 'the archive has only the mean of each node''s GPUs'
            }
            when statistic is not null then {
                'percent': statistic.avg, 'peak_percent': statistic.max, 'coverage': 1,
                'method': 'archive', 'note': 'the archive has only a mean of all GPUs, which is taken to cover the whole run'
            }
        end as joint_gpu_use,
        case
            when power_seconds > node_seconds then {'kwh': energy_kwh * node_seconds / power_seconds, 'coverage': 1::double}
            when power_seconds <= node_seconds then {'kwh': energy_kwh, 'coverage': power_seconds / node_seconds}
            when owns_statistics and stated_gpu_kwh > 0 and stated_gpu_kwh * 3600 <= 100 * node_seconds then {'kwh': stated_gpu_kwh, 'coverage': 1}
        end as joint_gpu_energy
    from known
)

from used
where first_time_limit_seconds is not null or monitored_energy_kwh is not null or joint_gpu_use is not null or joint_gpu_energy is not null
