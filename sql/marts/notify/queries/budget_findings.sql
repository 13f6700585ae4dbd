-- The budgets in recent use that have passed a threshold or will run out early, and who knows that already.
-- Grain: one row per such budget.
-- One without a last day runs out early if it does within 30 days.

with standing as (
    select
        budgets.*,
        concat_ws(' ', group_name, granted::decimal(38, 2), unit, 'from ' || from_day, 'to ' || to_day) as budget,
        floor(100 * used::decimal(38, 6) / nullif(granted, 0))::bigint as share_percent,
        coalesce(share_percent, case when used > 0 then 100 else 0 end) as used_percent,
        list_max([percent for percent in budget_percents if percent <= used_percent]) as passed_percent,
        outlook = 'runs out' and runs_out_on < coalesce(to_day, on_day + 30) as runs_out_early,
        case when runs_out_early then remaining / (to_day - on_day) end as lasting_per_day
    from budgets, notify_rules
    where list_contains(kinds, 'budget') and not list_contains(exempt.groups, group_name) and (
        list_contains(owed_budgets, budget) or (outlook <> 'ended' and exists (
            from budget_days as days
            where days.budget_number = budgets.budget_number and days.used > 0 and usage_date between on_day - lookback_days and on_day
        ))
    )
),

known as (
    select budget, address, max(passed_percent) as passed_percent, bool_or(runs_out_early) as runs_out_early
    from (select lower(address) as address, unnest(budgets, recursive := true) from notify_sent)
    group by all
)

select
    standing.* exclude (share_percent),
    array(
        select address from known
        where known.budget = standing.budget
            and coalesce(known.passed_percent, 0) >= coalesce(standing.passed_percent, 0)
            and known.runs_out_early >= standing.runs_out_early
    ) as addresses_told
from standing
where passed_percent is not null or runs_out_early
order by budget_number
