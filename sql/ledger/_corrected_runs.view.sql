-- Every run that counts, with the site's corrections.
-- Grain: one row per run.
-- Nothing that has run ends in the future. A day is allowed, for a wrong zone; beyond that, its times are unknown.

with corrected as (
    select
        merged.* replace (
            coalesce(fix.user_name, merged.user_name) as user_name,
            coalesce(fix.account, merged.account) as account,
            coalesce(fix.partition_name, merged.partition_name) as partition_name,
            coalesce(fix.cpu_count, merged.cpu_count) as cpu_count,
            if(fix.cpu_count is null, merged.cpu_share, null) as cpu_share,
            coalesce(fix.start_epoch, merged.start_epoch) as start_epoch,
            coalesce(fix.elapsed_seconds, merged.held_seconds) as held_seconds,
            coalesce(fix.elapsed_seconds, merged.running_seconds) as running_seconds,
            if(fix.start_epoch < merged.submit_epoch, null, merged.submit_epoch) as submit_epoch,
            if(fix.gpu_count is null, merged.gpu_key, corrected_gpu_key(run_id)) as gpu_key,
            if(fix.gpu_count is null, merged.assumption, null) as assumption
        ),
        coalesce(fix.start_epoch, fix.elapsed_seconds) is not null as is_retimed
    from _merged_runs as merged
    left join site_corrections as fix using (run_id)
    where fix.is_excluded is not true
),

judged as (
    select
        *,
        begin_of(start_epoch, submit_epoch) as from_epoch,
        epoch(now())::bigint + 86400 as latest_epoch,
        coalesce(held_seconds > 0 and from_epoch + held_seconds > latest_epoch, false) as is_in_future,
        is_in_future or coalesce(end_epoch > latest_epoch, false) as depends_on_clock
    from corrected
)

select * exclude (is_retimed, from_epoch, latest_epoch) replace (
    if(is_in_future and from_epoch > latest_epoch, null, start_epoch) as start_epoch,
    case when is_in_future then null when is_retimed then from_epoch + held_seconds when end_epoch <= latest_epoch then end_epoch end as end_epoch,
    if(is_in_future, null, held_seconds) as held_seconds,
    if(is_in_future, null, running_seconds) as running_seconds,
    if(is_in_future or is_retimed, null, spans) as spans
)
from judged
