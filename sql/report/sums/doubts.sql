-- Where the sums of usage.sql leave something out.
with found as (
    select
        usage_date, cluster, user_name, account, group_name, partition_name, phase, gpu_model,
        unnest([
            case when gpu_hours is null then 'gpu_hours' end,
            case when h200_hours is null then 'h200_hours' end,
            case when cpu_hours is null then 'cpu_hours' end
        ]) as measure
    from usage_daily
    where h200_hours + gpu_hours + cpu_hours is null
    union all
    select usage_date, cluster, user_name, account, group_name, partition_name, phase, gpu_model, 'cost' from unpriced_usage
)
select distinct names_of(days, department, gpu_model) as names, day, measure
from (from found $with_department where measure is not null and $days) as days
left join page_days using (usage_date)
