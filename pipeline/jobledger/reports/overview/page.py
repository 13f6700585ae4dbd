"""Puts the report's page together."""

import base64
import io
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from typing import Any

from jobledger.formats.numbers import format_hours
from jobledger.reports.formats import write_csv_rows
from jobledger.reports.freshness import gaps_within
from jobledger.reports.html.page import render_page
from jobledger.reports.overview import cells
from jobledger.reports.overview.burn_down import budget_panels
from jobledger.reports.overview.periods import days_with_usage, period_before, period_text, step_of
from jobledger.reports.overview.queries import Queries, Result
from jobledger.reports.overview.sections import Panel, Sections
from jobledger.reports.usage import SelectedUsage, Selection
from jobledger.store.database import Connection

_HEADLINES = (
    "gpu_hours",
    "h200_hours",
    "cpu_hours",
    "user_count",
    "occupancy",
    "median_wait_seconds",
    "gpu_efficiency",
    "cost",
)


def report_page(
    connection: Connection, selection: Selection, gaps: dict[str, set[date]], behind: list[str]
) -> str:
    """`gaps` has each cluster's missing days, and `behind` a line for each whose pull fails."""
    known = days_with_usage(connection, selection)
    first, last = _bounds(selection, known) if known else (selection.first_day, selection.last_day)
    step = step_of(max(first, known[0]), min(last, known[1])) if known and first and last else "day"
    earlier, comparison = _comparison(selection, known, gaps) if known else (None, "")
    queries = Queries(connection, selection, step, earlier)
    [(currency, clusters, has_departments)] = connection.execute(
        "select any_value(currency), list(cluster order by cluster), "
        "exists (from organisation_history where len(units) > 1) from clusters"
    ).fetchall()
    clusters = list(selection.clusters) or clusters or []

    before = Queries(connection, earlier).run("headline") if earlier else None

    budgets = budget_panels(connection, queries, selection, first, last)
    contents = Sections(queries, selection, step, currency, budgets, has_departments=has_departments)
    sections = list(contents)
    headline = queries.run("headline")
    usage = SelectedUsage(connection, selection)
    notes = [
        *usage.unpriced_caveats(),
        *_left_out(queries, headline),
        *usage.caveats(of_weights=False),
    ]
    names = [name for column, names in selection.names().items() if column != "cluster" for name in names]
    names += selection.departments
    return render_page(
        "report.html",
        {panel.chart.id: panel.chart for section in sections for panel in section.panels if panel.chart},
        title=cells.shown("", f"Usage by {', '.join(names)}" if names else "Cluster usage"),
        period=period_text(first, last) if first and last else "No dated usage",
        clusters=clusters,
        behind=behind,
        comparison=comparison,
        headline=headline,
        tiles=list(_tiles(headline, before)),
        sections=sections,
        unstarted_count=contents.unstarted_count,
        notes=notes,
        notices=Panel("Over all of the history", queries.run("notices")),
        heading=lambda column: cells.heading(column, currency),
        shown=cells.shown,
        is_lower_bound=cells.is_lower_bound,
        is_share=cells.is_share,
        csv_address=_csv_address,
    )


def _comparison(
    selection: Selection, known: tuple[date, date], gaps: dict[str, set[date]]
) -> tuple[Selection | None, str]:
    """The period before, and what to know of it. `known` are the first and last day with usage."""
    first, last = _bounds(selection, known)
    earlier, sentences = None, ["There is no earlier period to compare with."]
    if known[0] < first:
        days = period_before(first, last)
        earlier, sentences = (
            replace(selection, first_day=days[0], last_day=days[1]),
            [f"Changes are against {period_text(*days)}."],
        )
        sentences += gaps_within(gaps, earlier)
        if known[0] > days[0]:
            sentences.append(f"The data begins on {period_text(known[0], known[0])}.")
    if last > known[1]:
        sentences.append(f"The data ends on {period_text(known[1], known[1])}.")
    return earlier, " ".join(sentences + gaps_within(gaps, selection))


def _bounds(selection: Selection, known: tuple[date, date]) -> tuple[date, date]:
    first = selection.first_day or min(known[0], selection.last_day or date.max)
    return first, selection.last_day or max(known[1], first)


def _tiles(headline: Result, before: Result | None) -> Iterator[dict[str, Any]]:
    [now], [then] = headline.records(), before.records() if before else [{}]
    for column in _HEADLINES:
        change = cells.change(column, now[column], then.get(column))
        yield {"column": column, "value": now[column], "before": then.get(column), "change": change}


def _left_out(queries: Queries, headline: Result) -> Iterator[str]:
    [figures], [left] = headline.records(), queries.run("left_out").records()
    if figures["cost"] is None and figures["gpu_hours"] is not None:
        yield "There is no cost without `rates` in money under `[cost]` in the settings."
    elif left["has_other_units"]:
        yield "The cost leaves out what is charged in other units than money."
    if figures["occupancy"] is not None and left["unplaced_gpu_hours"]:
        yield f"Occupancy leaves out {format_hours(left['unplaced_gpu_hours'])} GPU-hours on models whose capacity is not known."
    if figures["measured_gpu_hours"]:
        yield f"GPU efficiency speaks for the {format_hours(figures['measured_gpu_hours'])} GPU-hours that were measured."
    if left["unpowered_gpu_hours"]:
        yield f"Energy leaves out {format_hours(left['unpowered_gpu_hours'])} GPU-hours on models of unknown power."
    if left["node_measured_kwh"]:
        yield f"{left['node_measured_kwh']:,.1f} kWh are sacct's, for whole nodes: too much for jobs that shared one."
    if left["kwh_without_carbon"]:
        yield f"Carbon leaves out {left['kwh_without_carbon']:,.1f} kWh for want of `grid_grams_per_kwh` in the settings."
    if left["overfull_hour_count"]:
        yield f"In {left['overfull_hour_count']:,} hours, jobs held more GPUs of a model than its capacity. Check that."


def _csv_address(result: Result) -> str:
    write_csv_rows(text := io.StringIO(), result.columns, result.rows, exact=False)
    # Excel needs the byte-order mark to take the text as UTF-8.
    encoding = "utf-8" if text.getvalue().isascii() else "utf-8-sig"
    return "data:text/csv;base64," + base64.b64encode(text.getvalue().encode(encoding)).decode()
