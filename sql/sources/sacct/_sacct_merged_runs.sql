-- Runs that have several records. The most advanced wins, or of finished ones the newest, and the others fill its gaps.
-- Grain: one row per such run.
-- spans is the time that the records cover between them, so the slices of `sacct -T` add up.

with records as (
    select
        * replace (
            -- Of a record that a newer one corrects, only the names are left.
            if(is_corrected, null, elapsed_seconds) as elapsed_seconds,
            if(is_corrected, null, suspended_seconds) as suspended_seconds,
            if(is_corrected, null, span_seconds) as span_seconds,
            if(is_corrected, null, end_epoch) as end_epoch
        ),
        min(start_epoch) filter (not is_start_guessed) over run as certain_start,
        coalesce(min(submit_epoch) filter (not is_in_repeated_hour) over run, min(submit_epoch) over run) as run_submit,
        case
            when is_start_guessed and abs(start_epoch - certain_start) = 3600 then certain_start
            else coalesce(start_epoch, if(span_seconds > 0, min(start_epoch) over run, null))
        end as settled_start
    from _sacct_repeated_records
    window run as (partition by run_id)
),

ranked as (
    select
        *,
        -- Records without any time are laid out from zero.
        coalesce(settled_start, 0) as from_epoch,
        coalesce(
            suspended_seconds,
            if(elapsed_seconds is null, null, max(suspended_seconds) over (partition by run_id, settled_start)),
            0
        ) as paused_seconds,
        from_epoch + coalesce(elapsed_seconds + paused_seconds, span_seconds) as to_epoch,
        is_final(is_finished, ends_at_midnight) as is_over,
        coalesce(
            -- A runaway job that was put right ends before it was last seen running.
            (not is_finished and from_epoch >= min(from_epoch) filter (is_over and span_seconds is not null) over run)
            -- End minus Start is only a stand-in for Elapsed.
            or (elapsed_seconds is null and from_epoch + 3600 >= min(from_epoch) filter (is_over and elapsed_seconds is not null) over run)
            -- Slices that know of the suspension cover it.
            or (suspended_seconds is null and max(suspended_seconds) over run > 0
                and from_epoch >= min(from_epoch) filter (suspended_seconds is not null) over run
                and max(is_over) filter (suspended_seconds is not null) over run),
            false
        ) as is_superseded
    from records
    window run as (partition by run_id)
),

ordered as (
    select
        *,
        row_number() over (
            partition by run_id
            order by
                is_finished desc nulls last, is_older, to_epoch desc nulls last, end_epoch desc nulls last,
                elapsed_seconds desc nulls last, is_in_repeated_hour, key_rank,
                -- A pending range shrinks from its front as its tasks start.
                try_cast(regexp_extract(job_id, '\[(\d+)', 1) as bigint) desc nulls first,
                job_id_raw <> job_id desc, job_id,
                -- Descending, so that the last value of a file that was cut short loses to the whole one.
                state desc, user_name desc, account desc, partition_name desc, qos desc, job_name desc,
                alloc_tres desc, node_list desc, cpu_count desc, eligible_epoch,
                written_ms desc, reason, req_tres, exit_text
        ) as precedence,
        greatest(
            from_epoch,
            if(settled_start is null, null, run_submit),
            max(to_epoch) filter (not is_superseded) over (
                partition by run_id
                order by from_epoch, to_epoch desc, suspended_seconds desc nulls last
                rows between unbounded preceding and 1 preceding
            )
        ) as new_from_epoch,
        if(is_superseded or to_epoch <= new_from_epoch, 0, to_epoch - new_from_epoch) as new_seconds,
        if(new_seconds = 0, 0, new_seconds * (to_epoch - from_epoch - paused_seconds) / (to_epoch - from_epoch)) as new_running_seconds
    from ranked
)

select
    run_id,
    min(record_id) as record_id,
    list(record_id) as record_ids,
    any_value(cluster) as cluster,
    -- An export with JobIDRaw alone does not know that job 2 is task 1_0.
    arg_min(job_id, (is_cut(job_id), job_id is not distinct from job_id_raw, precedence)) as job_id,
    arg_min(job_id_raw, precedence) as job_id_raw,
    best_text(job_name, precedence) as job_name,
    best_text(user_name, precedence) as user_name,
    best_text(account, precedence) as account,
    -- A pending record lists every partition that the job might run in.
    best_text(if(precedence > 1 and contains(partition_name, ','), null, partition_name), precedence) as partition_name,
    best_text(qos, precedence) as qos,
    best_text(state, precedence) as state,
    arg_min(is_finished, precedence) as is_finished,
    any_value(run_submit) as submit_epoch,
    arg_min(eligible_epoch, (is_in_repeated_hour, precedence)) as eligible_epoch,
    min(settled_start) as start_epoch,
    coalesce(max(end_epoch) filter (not is_start_guessed), max(end_epoch)) as end_epoch,
    sum(new_seconds) filter (to_epoch is not null)::bigint as held_seconds,
    exact_sum(if(to_epoch is null, null, new_running_seconds)) as running_seconds,
    list(
        { 'begin_epoch': new_from_epoch, 'held_seconds': new_seconds, 'running_seconds': new_running_seconds }
    ) filter (new_seconds > 0) as spans,
    arg_min(node_count, precedence) as node_count,
    arg_min(node_list, precedence) as node_list,
    -- A pending record shows the CPUs that were asked for, and an empty AllocTRES.
    arg_min(cpu_count, precedence) as cpu_count,
    arg_min(alloc_tres, (alloc_tres = '', precedence)) as alloc_tres,
    arg_min(alloc_gres, (alloc_gres = '', precedence)) as alloc_gres,
    arg_min(req_gres, precedence) as req_gres,
    arg_min(req_tres, precedence) as req_tres,
    best_text(reason, precedence) as reason,
    arg_min(exit_text, precedence) as exit_text,
    bool_or(is_never_eligible) and max(eligible_epoch) is null as is_never_eligible,
    first(wrong_time order by precedence) as wrong_time
from ordered
group by run_id
