-- The series that belong to each run: those with its id, else all of its nodes' if it held every GPU that they show.
-- Grain: one row per run and series. A row with a doubt is not used.
-- Where several samplers or readings show the same day, the fullest one counts.

with series as materialized (
    select
        *,
        from_epoch // 86400 as epoch_day,
        count(distinct device_key) over (partition by reading_id, sampler, cluster, hostname) as host_gpu_count
    from _node_series_from_sources
),

runs as (
    select *, unnest(generate_series(begin_epoch // 86400, (end_epoch - 1) // 86400)) as epoch_day
    from (
        select run_id, runs.cluster, job_id, job_id_raw, node_list, begin_epoch, begin_epoch + held_seconds as end_epoch, gpu_count
        from _runs as runs
        inner join _allocation_totals using (allocation_key)
        where exists (select 1 from series) and is_recorded and held_seconds > 0 and gpu_count is distinct from 0
    )
),

hosts as (
    select distinct node_list, len(hosts) as host_count, short_host(unnest(hosts)) as hostname
    from (select node_list, hosts_of(node_list) as hosts from (select distinct node_list from runs))
),

candidates as (
    select runs as run, series, hosts.host_count, true as is_labelled
    from (select *, unnest(list_distinct([job_id, job_id_raw])) as id from runs) as runs
    inner join series on (series.job_id, series.epoch_day) = (runs.id, runs.epoch_day)
    left join hosts on (hosts.node_list, hosts.hostname) = (runs.node_list, series.hostname)
    where hosts.hostname is not null or not series.needs_host
    union all
    select runs, series, hosts.host_count, false
    from (select *, null::varchar as id from runs) as runs
    inner join hosts using (node_list)
    inner join series on (series.hostname, series.epoch_day) = (hosts.hostname, runs.epoch_day)
    where series.job_id is null
),

overlapping as (
    select
        run.run_id, run.begin_epoch, run.end_epoch, run.gpu_count, host_count, is_labelled, series.* exclude (cluster, job_id),
        least(run.end_epoch, series.to_epoch) - greatest(run.begin_epoch, series.from_epoch) as overlap_seconds
    from candidates
    where overlap_seconds > 0 and (series.cluster is null or run.cluster in (series.cluster, 'unknown'))
    -- Where the id is seen on the run's own nodes, it is another job's anywhere else.
    qualify rank() over (partition by run.run_id, series.epoch_day, series.sampler order by is_labelled desc, host_count is null) = 1
),

own as (
    select
        *,
        -- Another run held GPUs there at the time. For a minute, that may be one that is still being cleaned up.
        not is_labelled and (
            max(if(gpu_count > 0, end_epoch, null)) over (in_turn rows between unbounded preceding and 1 preceding) > begin_epoch + 60
            or min(if(gpu_count > 0, begin_epoch, null)) over (in_turn rows between 1 following and unbounded following) < end_epoch - 60
        ) as has_neighbour
    from overlapping
    window in_turn as (partition by reading_id, series_number order by begin_epoch, run_id)
    -- The series of the job's previous or next run may reach into this one by a part of a step.
    qualify not is_labelled
        or 2 * overlap_seconds >= least(to_epoch - from_epoch, max(overlap_seconds) over (partition by run_id, epoch_day, sampler))
),

of_one_reading as (
    select *
    from (select *, sum(overlap_seconds) over (partition by run_id, sampler, reading_id, hostname) as host_seconds from own)
    qualify rank() over (partition by run_id, epoch_day, sampler, hostname order by host_seconds desc, reading_id) = 1
),

verdicts as (
    select
        run_id,
        epoch_day,
        sampler,
        case
            when any_value(is_labelled) then if(sum(seen_count) > any_value(gpu_count), 'too_many_gpus', null)
            when bool_or(has_neighbour) then 'shared_node'
            when sum(host_gpu_count) = any_value(gpu_count) and count(*) = any_value(host_count) then null
            else 'shared_node'
        end as doubt
    from (
        select
            run_id, epoch_day, sampler, hostname, is_labelled, gpu_count, host_count, rank, host_gpu_count, host_seconds,
            count(distinct device_key) as seen_count, bool_or(has_neighbour) as has_neighbour
        from of_one_reading
        group by all
    )
    group by run_id, epoch_day, sampler
    -- By the hour, so that the rank decides between two that both saw all of it.
    qualify row_number() over (
        partition by run_id, epoch_day order by doubt is not null, round(sum(host_seconds) / sum(seen_count) / 3600) desc,
            sum(seen_count) desc, any_value(rank)
    ) = 1
)

select
    run_id, source, sampler, reading_id, series_number, hostname, device_key, gpu_index, mig_slice, mig_profile, gpu_name, caveat,
    begin_epoch, end_epoch, is_labelled, doubt,
    concat_ws(' ', run_id, reading_id, series_number, digest, begin_epoch, end_epoch, doubt) as memo_key
from of_one_reading
inner join verdicts using (run_id, epoch_day, sampler)
