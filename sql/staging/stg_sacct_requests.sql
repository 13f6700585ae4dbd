-- What each job row says of its request and of its use.
-- Grain: one row per record.
-- A zero is no measurement: sacct prints one for -X, for running jobs, and where nothing is gathered.
-- Kept as a view.

with sized as (
    select
        *,
        size_bytes(stated_text, 1048576) as stated_bytes,
        -- Some releases leak the flag for "per CPU" into the number of MiB.
        stated_bytes >= 2 ** 51 and stated_bytes < 2 ** 52 as has_leaked_flag
    from (
        select *, rtrim(ReqMem, 'nc?') as stated_text, tres_text(uncut(coalesce(AllocTRES, ReqTRES)), 'mem') as allocated_text
        from raw_sacct_jobs
    )
)

select
    (reading_id::bigint << 36) + line as record_id,
    nullif("Group", '') as unix_group,
    coalesce(count_of(ReqCPUS), tres_count(uncut(ReqTRES), 'cpu')) as requested_cpu_count,
    nullif(if(has_leaked_flag, stated_bytes - 2 ** 51, stated_bytes), 0) as stated_memory_bytes,
    case when has_leaked_flag or ends_with(ReqMem, 'c') then 'cpu' when ends_with(ReqMem, 'n') then 'node' end as memory_is_per,
    nullif(size_bytes(allocated_text, 1048576), 0) as allocated_memory_bytes,
    nullif(coalesce(try_cast(TimelimitRaw as int) * 60::bigint, whole_seconds(Timelimit)), 0) as time_limit_seconds,
    nullif(duration_seconds(TotalCPU), 0) as cpu_seconds,
    -- Only in exports that were flattened to one row for each job.
    nullif(size_bytes(MaxRSS, 1), 0) * coalesce(count_of(NTasks), 1) as peak_memory_bytes,
    coalesce(
        try_cast(ConsumedEnergyRaw as double),
        if(contains(AllocTRES, 'energy='), try_cast(tres_text(uncut(AllocTRES), 'energy') as double), null),
        try_cast(replace(replace(replace(ConsumedEnergy, 'K', 'e3'), 'M', 'e6'), 'G', 'e9') as double)
    ) as energy_joules,
    jobstats_gpu_percents
from sized
