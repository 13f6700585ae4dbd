-- How many sums each day would add to the page.
select usage_date, count(distinct (cluster, group_name, user_name, partition_name, gpu_model))
from usage_daily
where usage_date is not null and $days
group by usage_date
order by usage_date desc
