-- Time on each allocation on each of the cluster's local days.
-- Grain: one row per day, allocation_key and the dimensions of usage_outcomes.
-- Suspended time is spread evenly over a span's days, and so is the energy that was measured for a run.
-- Scope: range

select
    usage_date, cluster, user_name, account, group_name, partition_name, qos, phase, state, source, is_inferred, assumption, allocation_key,
    sum(day_seconds)::bigint as held_seconds,
    exact_sum(held_cpus(cpu_count, cpu_share) * (day_seconds * running_seconds / held_seconds)) as cpu_seconds,
    exact_sum(day_seconds * measured_kwh_per_second) as measured_kwh,
    exact_sum(if(is_of_nodes, day_seconds * measured_kwh_per_second, null)) as node_measured_kwh,
    exact_sum(day_seconds * (1 - coalesce(measured_share, 0))) as unmeasured_seconds
from _span_days
left join _measured_energy using (run_id)
group by all
