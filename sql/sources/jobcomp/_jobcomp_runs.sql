-- Each record as a run.
-- Grain: one row per run.
-- Tres is what the job asked for, and a resize does not change it. The record of a resize has the resize as its start too.

with placed as (
    select
        *,
        NodeCnt::int = 0 or NodeList in ('', '(null)') as never_started,
        lag(if(JobState = 'RESIZING', end_epoch, null)) over (
            partition by cluster, JobId, SubmitTime order by end_epoch, JobState <> 'RESIZING'
        ) as resized_epoch
    from _jobcomp_times
),

settled as (
    select
        *,
        case
            when never_started then null
            when JobState = 'RESIZING' and start_epoch = end_epoch then resized_epoch
            else start_epoch
        end as begin_epoch,
        case
            when never_started then ''
            when resized_epoch is null or not contains(Tres, 'gres/') then nullif(Tres, '')
        end as held_tres,
        if(never_started, null, Gres) as held_gres,
        -- As slurmdbd keys it, which takes a resize for a submission.
        run_key(cluster, JobId, coalesce(coalesce(resized_epoch, key_epoch)::varchar, concat('start', start_epoch))) as own_key
    from placed
)

select
    record_id, path, cluster, held_tres, held_gres, nullif(Tres, '') as requested_tres, Gres as requested_gres,
    -- Two runs can share a key: one that ends in the second of its submission, and the next.
    own_key || coalesce('#' || nullif(row_number() over in_turn, 1), '') as run_id,
    coalesce(ArrayJobId || '_' || ArrayTaskId, HetJobId || '+' || HetJobOffset, JobId) as job_id,
    JobId as job_id_raw,
    ArrayJobId as array_job_id,
    nullif(Name, '') as job_name,
    nullif(split_part(UserId, '(', 1), '') as user_name,
    nullif(split_part(GroupId, '(', 1), '') as unix_group,
    nullif(Account, '') as account,
    nullif("Partition", '') as partition_name,
    nullif(QOS, '') as qos,
    -- A record is written only when a run ends, so a job that waits again was requeued.
    if(JobState = 'PENDING', 'REQUEUED', JobState) as state,
    if(resized_epoch is null, submit_epoch, null) as submit_epoch,
    if(resized_epoch is null, eligible_epoch, null) as eligible_epoch,
    begin_epoch as start_epoch,
    end_epoch,
    case when never_started then 0 when end_epoch >= begin_epoch then end_epoch - begin_epoch end as held_seconds,
    is_time_inferred and not never_started as is_time_inferred,
    if(never_started, tres_count(Tres, 'node'), NodeCnt::int) as node_count,
    if(never_started, null, NodeList) as node_list,
    if(never_started, tres_count(Tres, 'cpu'), ProcCnt::int) as cpu_count,
    if(resized_epoch is null, tres_count(held_tres, 'billing'), null) as billing_count,
    slurm_gpu_key('jobcomp', held_tres, null, held_gres) as gpu_key,
    slurm_gpu_key('jobcomp', requested_tres, null, requested_gres) as requested_gpu_key,
    tres_count(Tres, 'node') as requested_node_count,
    lower(EligibleTime) = 'unknown' as is_never_eligible,
    nullif(ExitCode, '') as exit_text,
    nullif(try_cast(TimeLimit as int), 0) * 60::bigint as time_limit_seconds,
    tres_count(Tres, 'cpu') as requested_cpu_count,
    if(resized_epoch is null, nullif(size_bytes(tres_text(Tres, 'mem'), 1048576), 0), null) as memory_bytes
from settled
window in_turn as (partition by own_key order by end_epoch, record_id)
