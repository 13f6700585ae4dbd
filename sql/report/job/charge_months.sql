-- The invoices that the charges are on. A closed one has today's charge less all that was adjusted since.

with amounts as (
    select usage_date, group_name, unit, amount as charged from charges
    union all by name
    select usage_date, group_name, unit, amount as adjusted from adjustments
)

select
    strftime(usage_date, '%Y-%m') as month, group_name, unit, closings.month is not null as is_closed,
    coalesce(sum(charged), 0) - coalesce(sum(adjusted), 0) as amount
from amounts
left join closings on closings.month = strftime(usage_date, '%Y-%m')
group by all
having amount <> 0
order by all
