"""The report's budgets: how each stands at the end of the period, and how it got there."""

from typing import Any, NamedTuple

from jobledger.reports.budgets import days_text, outlook_text
from jobledger.reports.overview import plots
from jobledger.reports.overview.cells import shown
from jobledger.reports.overview.periods import days_with_usage, period_text
from jobledger.reports.overview.queries import Queries
from jobledger.reports.overview.scope import Scope
from jobledger.reports.overview.sections import Panel
from jobledger.reports.totals import has_table
from jobledger.reports.usage import Selection
from jobledger.store.database import sql_text

# Those that run out first. The table has them all.
MAX_CHARTS = 12


class Budgets(NamedTuple):
    day: str
    table: Panel
    # By the budget's place in the table.
    charts: dict[int, Panel]
    # For the page's script, which shows those of the groups in view.
    summaries: list[dict[str, Any]]


def budgets_of(scope: Scope, queries: Queries, groups: list[str | None]) -> Budgets | None:
    """A page on a user, an account, a partition or a phase has none, since a budget is more than those."""
    narrowed_by = scope.selection.names().keys() - {"cluster", "group_name"}
    if narrowed_by or not scope.period or not has_table(scope.connection, "budget_grants"):
        return None
    # Days that have no data yet would pass for days without use, and no budget would seem at risk.
    known = days_with_usage(scope.connection, Selection())
    day = min(scope.period[1], known[1]) if known else scope.period[1]
    parts = {
        "first": f"date '{scope.period[0]}'",
        "last": f"date '{scope.period[1]}'",
        "day": f"date '{day}'",
    }
    table = queries.run("budgets", owners=_owners(scope.selection, parts["last"]), **parts)
    if not table.rows:
        return None
    charts = {}
    for place, budget in enumerate(table.records()[:MAX_CHARTS]):
        days = queries.run("burn_down", number=str(budget["number"]), **parts)
        title = [f"{budget['group_name']}, in {budget['unit']}", days_text(budget), outlook_text(budget)]
        if days.rows:
            charts[place] = Panel(
                shown("", ", ".join(filter(None, title))), days, plots.burn_down(days, budget)
            )
    query = "select unit, list(group_name) from organisation_history, unnest(units) as placed (unit) group by unit"
    members = dict(scope.connection.execute(query).fetchall())
    summaries = [
        {
            "name": shown("", budget["group_name"]),
            "groups": sorted(
                {shown("", name) for name in members.get(budget["group_name"], [])} & set(groups)
            ),
            "isAtRisk": budget["outlook"] in ("spent", "runs out"),
            "hasNoForecast": budget["outlook"] == "too little recent history",
            "outlook": outlook_text(budget),
        }
        for budget in table.records()
    ]
    return Budgets(period_text(day, day), Panel("Granted and used", table), charts, summaries)


def _owners(selection: Selection, last: str) -> str:
    """A condition on budgets. A department has those of the units that are in it on the last day."""
    tests = [f"group_name in ({', '.join(map(sql_text, selection.groups))})"] if selection.groups else []
    if selection.departments:
        tests.append(
            f"group_name in (select unnest(units) from organisation_history where is_within({last}, from_day, to_day) "
            f"and department in ({', '.join(map(sql_text, selection.departments))}))"
        )
    return " and ".join(tests) or "true"
