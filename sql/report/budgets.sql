-- The budgets that are in force in the period, as they stand at its end, or at the end of the data.
set variable jobledger_budget_day = $day;
select
    group_name, unit, from_day, to_day, granted::double as granted, used::double as used, remaining::double as remaining,
    burn_per_day, outlook, runs_out_on, budget_number as number
from budgets
where coalesce(from_day <= $last, true) and coalesce(to_day >= $first, true) and $owners
order by runs_out_on, group_name, budget_number
