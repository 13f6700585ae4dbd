select
    coalesce(closed_in, adjusted_in) as month, closings.month as usage_month, group_name, unit, cause,
    closed_in is not null as is_closed, sum(amount) as amount
from adjustments
inner join closings on closings.month = strftime(usage_date, '%Y-%m')
group by all
order by all
