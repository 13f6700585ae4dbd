-- All that a rate can ask of a run. It reads no rate, so a new price builds no range again.
-- Grain: one row per run, day and GPU model; one without a model for a run that has no GPU.
-- Scope: range

with models as (
    select allocation_key, gpu_model, sum(gpu_count)::bigint as model_gpu_count, exact_sum(gpu_count * card_share) as model_cards
    from _allocation_gpus
    group by all
),

held as (
    select
        allocation_key, gpu_model, gpu_count, billing_count as billing,
        coalesce(model_gpu_count, gpu_count) as model_gpu_count,
        coalesce(model_cards, gpu_count) as model_cards,
        coalesce(model_gpu_count / gpu_count, 1) as share_of_run,
        coalesce(list_sum(list(model_cards order by gpu_model) over allocation), gpu_count) as gpu_cards,
        string_agg(gpu_model order by gpu_model) over allocation as gpu_models
    from _allocation_totals
    left join models using (allocation_key)
    window allocation as (partition by allocation_key)
),

-- Few runs have several spans, and only those can have two rows for a day.
days as (
    select
        run_id, usage_date, job_id, cluster, user_name, account, group_name, partition_name, qos, phase, state, is_finished,
        node_count, cpu_count, allocation_key,
        day_seconds, running_seconds / held_seconds * coalesce(cpu_share, 1) as running_share,
        day_number = 0 as is_first_day, held_seconds as run_seconds
    from _span_days
    where spans is null
    union all
    select
        run_id, usage_date, job_id, cluster, user_name, account, group_name, partition_name, qos, phase, state, is_finished,
        node_count, cpu_count, allocation_key,
        sum(day_seconds)::bigint,
        exact_sum(day_seconds * running_seconds / held_seconds) / sum(day_seconds),
        usage_date is not distinct from min(usage_date) over run,
        (sum(sum(day_seconds)) over run)::bigint
    from _span_days
    where spans is not null and day_seconds > 0
    group by
        run_id, usage_date, job_id, cluster, user_name, account, group_name, partition_name, qos, phase, state, is_finished,
        node_count, cpu_count, allocation_key
    window run as (partition by run_id)
)

select
    days.* exclude (allocation_key, is_finished, run_seconds) rename (day_seconds as held_seconds),
    held.* exclude (allocation_key),
    held_memory_bytes / 2 ** 30 as memory_gib,
    -- A minimum time is made up on the first day, once the run is over; and only by the last size of a resized job.
    case when is_first_day and is_finished is not false and state is distinct from 'RESIZING' then run_seconds end as whole_run_seconds,
    -- Rows of one day with the same key have the same rates and factors.
    hash(concat(cluster, chr(31), group_name, chr(31), account, chr(31), qos, chr(31), partition_name, chr(31), state, chr(31), gpu_model, gpu_count = 0)) as terms_key
from days
inner join held using (allocation_key)
left join (select run_id, held_memory_bytes from job_efficiency) using (run_id)
