"""Puts the report's page together."""

import base64
import io
from dataclasses import replace
from datetime import date
from typing import Any

from jobledger.reports.budgets import METHOD
from jobledger.reports.formats import write_csv_rows
from jobledger.reports.freshness import behind_lines
from jobledger.reports.html.charts import COLOURS
from jobledger.reports.html.page import render_page
from jobledger.reports.overview import cells, plots
from jobledger.reports.overview.burn_down import budgets_of
from jobledger.reports.overview.notes import notes_of
from jobledger.reports.overview.queries import Queries, Result
from jobledger.reports.overview.scope import Scope
from jobledger.reports.overview.sections import Panel, details_of
from jobledger.reports.overview.sums import Sums, day_number, sums_of
from jobledger.reports.usage import Selection
from jobledger.store.manifest import Manifest


def report_page(scope: Scope, manifest: Manifest, gaps: dict[str, set[date]]) -> str:
    """`gaps` has each cluster's missing days."""
    selection, queries = scope.selection, Queries(scope.connection, scope.selection)
    [(currency, has_departments)] = scope.connection.execute(
        "select any_value(currency), exists (from organisation_history where len(units) > 1) from clusters"
    ).fetchall()
    clusters, sums = _clusters(scope), sums_of(scope)
    has_gpus = sums.has("usage", "gpu_hours") if sums.has("usage", "cpu_hours") else _ever_has_gpus(scope)
    budgets, details = budgets_of(scope, queries, sums.names["group"]), details_of(scope, queries)
    panels = [panel for section in details for panel in section.panels]
    panels += budgets.charts.values() if budgets else []
    names = [name for column, names in selection.names().items() if column != "cluster" for name in names]
    names += selection.departments
    return render_page(
        "report.html",
        {
            "usage": plots.stacked_bars("usage", 250),
            "occupancy": plots.stacked_bars("occupancy", 200, "0.[0]%"),
            "waste": plots.stacked_bars("waste", 200),
            **{panel.chart.id: panel.chart for panel in panels if panel.chart},
        },
        title=cells.shown("", f"Usage by {', '.join(names)}" if names else "Cluster usage"),
        period=scope.period_text,
        clusters=[cells.shown("", name) for name in clusters],
        behind=behind_lines(manifest, clusters if scope.is_private else selection.clusters),
        about=_about(scope, sums, {name: days for name, days in scope.covered_days(gaps) if name in clusters})
        | {
            "currency": cells.shown("", currency or ""),
            "hasGpus": has_gpus,
            "hasDepartments": has_departments,
            "budgets": budgets.summaries if budgets else [],
        },
        packed_sums=sums.packed(),
        headline=queries.run("headline").records()[0],
        budgets=budgets,
        budget_method=METHOD,
        details=details,
        notes=list(notes_of(scope, queries)),
        notices=None if scope.is_private else Panel("Over all of the history", queries.run("notices")),
        has_gpus=has_gpus,
        heading=lambda column: cells.heading(column, currency),
        shown=cells.shown,
        is_lower_bound=cells.is_lower_bound,
        is_share=cells.is_share,
        csv_address=_csv_address,
    )


def _clusters(scope: Scope) -> list[str]:
    """Those that were asked for; else those that the selection has ever used; else all."""
    condition, parameters = replace(scope.selection, first_day=None, last_day=None).where()
    [(used, every)] = scope.connection.execute(
        f"select (select list(distinct cluster) from usage_daily where {condition}), (select list(cluster) from clusters)",
        parameters,
    ).fetchall()
    return sorted(scope.selection.clusters or used or every or [])


def _ever_has_gpus(scope: Scope) -> bool:
    condition, parameters = Selection(clusters=scope.selection.clusters).where()
    query = f"select 1 from usage_totals where gpu_hours > 0 and {condition} limit 1"
    return bool(scope.connection.execute(query, parameters).fetchall())


def _about(scope: Scope, sums: Sums, covered_days: dict[str, list[int]]) -> dict[str, Any]:
    """What the page's script must know of the sums."""
    is_all_time = not (scope.selection.first_day or scope.selection.last_day)
    return {
        "names": sums.names,
        "period": list(map(day_number, scope.period)) if scope.period else None,
        "isAllTime": is_all_time,
        "dataBegins": day_number(scope.known[0]) if scope.known else None,
        "slices": [list(map(day_number, days)) for days in scope.slices],
        "coveredDays": [[cells.shown("", name), days] for name, days in covered_days.items()],
        "isPrivate": scope.is_private,
        "isOfPartition": len(scope.selection.partitions) == 1,
        "colours": COLOURS,
    }


def _csv_address(result: Result) -> str:
    write_csv_rows(text := io.StringIO(), result.columns, result.rows, exact=False)
    # Excel needs the byte-order mark to take the text as UTF-8.
    encoding = "utf-8" if text.getvalue().isascii() else "utf-8-sig"
    return "data:text/csv;base64," + base64.b64encode(text.getvalue().encode(encoding)).decode()
