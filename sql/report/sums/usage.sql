-- Hours and cost. The two flags say whether that day's capacity of the model is known, in the cluster and in the partition.
select
    names_of(days, department, gpu_model) as names,
    day,
    (offered.cluster is not null)::int as has_capacity,
    coalesce(list_contains(partitions, partition_name), false)::int as has_partition_capacity,
    total(gpu_hours) as gpu_hours, total(h200_hours) as h200_hours, total(cpu_hours) as cpu_hours, total(cost) as cost
from (from usage_costs $with_department where $days) as days
left join page_days using (usage_date)
left join page_offered as offered using (usage_date, cluster, gpu_model)
group by all
