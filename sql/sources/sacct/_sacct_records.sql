-- The job rows of every sacct export, typed.
-- Grain: one row per job row read, so a run that several exports saw has several.
-- Times in the repeated autumn hour have their second reading, and *_repeat_seconds is then 3600.

with located as (
    select
        raw.* exclude (Cluster),
        coalesce(nullif(uncut(raw.Cluster), ''), readings.default_cluster) as cluster,
        readings.timezone as given_zone,
        readings.modified_ns // 1000000 as modified_ms,
        coalesce(raw.JobID, raw.JobIDRaw) as job_id,
        upper(split_part(raw.State, ' ', 1)) as state_word,
        wall_clock(raw.Submit) as submit_wall,
        wall_clock(raw.Eligible) as eligible_wall,
        wall_clock(raw.Start) as start_wall,
        wall_clock(raw."End") as end_wall
    from raw_sacct_jobs as raw
    inner join manifest_readings as readings using (reading_id)
),

typed as (
    select
        located.*,
        coalesce(located.given_zone, clusters.timezone) as zone,
        epoch_of(Submit, submit_wall, zone) as submit_epoch,
        epoch_of(Eligible, eligible_wall, zone) as eligible_epoch,
        epoch_of(Start, start_wall, zone) as start_epoch,
        epoch_of("End", end_wall, zone) as end_epoch,
        case
            when is_cut(state_word)
                then coalesce([known for known in job_states() if starts_with(known, rtrim(state_word, '+'))][1], state_word)
            else nullif(state_word, '')
        end as job_state,
        coalesce(try_cast(ElapsedRaw as bigint), whole_seconds(Elapsed)) as stated_seconds,
        coalesce(
            try_cast(AllocCPUS as int),
            try_cast(NCPUS as int),
            tres_count(uncut(AllocTRES), 'cpu'),
            count_of(AllocCPUS),
            count_of(NCPUS),
            try_cast(coalesce(try_cast(CPUTimeRAW as bigint), whole_seconds(CPUTime)) / nullif(stated_seconds, 0) as int)
        ) as cpu_count,
        -- `sacct -T` invents a Start for a job that never ran.
        coalesce(stated_seconds = 0 and (AllocTRES = '' or NodeList = 'None assigned'), false) as never_started
    from located
    inner join manifest_clusters as clusters using (cluster)
)

select
    record_id_of(reading_id, line) as record_id,
    cluster,
    job_id,
    coalesce(nullif(uncut(JobIDRaw), ''), if(regexp_full_match(job_id, '\d+'), job_id, null)) as job_id_raw,
    -- The record of a pending range goes on as the range's last task.
    if(
        ends_with(job_id, ']') and not contains(job_id, '..'),
        regexp_replace(job_id, '\[(?:.*[-,])?(\d+)(?::\d+)?(?:%\d+)?\]', '\1'),
        job_id
    ) as match_id,
    try_cast(DBIndex as ubigint) as db_index,
    nullif(JobName, '') as job_name,
    nullif("User", '') as user_name,
    nullif(Account, '') as account,
    nullif("Partition", '') as partition_name,
    nullif(QOS, '') as qos,
    job_state as state,
    case
        when job_state is not null then not is_unfinished(job_state)
        when "End" is not null then end_epoch is not null
    end as is_finished,
    submit_epoch,
    eligible_epoch,
    if(never_started, null, start_epoch) as start_epoch,
    end_epoch,
    repeat_seconds(submit_wall, submit_epoch, zone)::smallint as submit_repeat_seconds,
    repeat_seconds(eligible_wall, eligible_epoch, zone)::smallint as eligible_repeat_seconds,
    repeat_seconds(start_wall, start_epoch, zone)::smallint as start_repeat_seconds,
    repeat_seconds(end_wall, end_epoch, zone)::smallint as end_repeat_seconds,
    coalesce(is_midnight(end_wall), is_midnight(timezone(zone, instant(end_epoch))), false) as ends_at_midnight,
    coalesce(stated_seconds, if(job_state = 'PENDING' and Start is not null, 0, null)) as elapsed_seconds,
    whole_seconds(Suspended) as suspended_seconds,
    coalesce(count_of(NNodes), count_of(AllocNodes), tres_count(uncut(AllocTRES), 'node')) as node_count,
    nullif(nullif(uncut(NodeList), ''), 'None assigned') as node_list,
    cpu_count,
    uncut(AllocTRES) as alloc_tres,
    uncut(AllocGRES) as alloc_gres,
    uncut(ReqGRES) as req_gres,
    nullif(uncut(ReqTRES), '') as req_tres,
    nullif(Reason, '') as reason,
    if(is_finished, nullif(uncut(ExitCode), ''), null) as exit_text,
    coalesce(eligible_epoch is null and lower(Eligible) in ('unknown', 'none', '0'), false) as is_never_eligible,
    coalesce(strlen(coalesce(Submit, Start)) = 16, false) as lacks_seconds,
    coalesce(written_ms, modified_ms) as written_ms
from typed
