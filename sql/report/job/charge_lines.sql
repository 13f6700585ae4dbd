-- The job's charges, with the days, runs and GPU models added up that have the same arithmetic.

with days as (
    select
        run_id, usage_date, group_name, unit, rate_number, basis, description, rate, factor, gpu_cards, billing,
        round(sum(held_count), 9) as held_count, max(charged_seconds) as charged_seconds, max(added_seconds) as added_seconds,
        sum(quantity) as quantity, sum(amount) as amount
    from charges
    group by all
)

select
    days.group_name, unit, rate_number, basis, description, held_count, rate, factor,
    case when basis = 'per_hour' then {
        'node_count': node_count, 'cpu_count': cpu_count, 'gpu_count': gpu_count, 'gpu_cards': gpu_cards,
        'memory_gib': held_memory_bytes / 2 ** 30, 'billing': billing, 'qos': qos, 'partition_name': partition_name
    } end as formula_values,
    count(distinct run_id) as run_count,
    sum(charged_seconds)::bigint as charged_seconds,
    sum(added_seconds)::bigint as added_seconds,
    sum(quantity) as quantity,
    sum(amount) as amount
from days
inner join job_runs using (run_id)
group by all
order by unit, amount desc, rate_number, basis, description, held_count
