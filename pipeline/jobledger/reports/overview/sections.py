"""The report's details: figures of its whole period, such as percentiles, that no script can get by adding."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from jobledger.formats.numbers import counted
from jobledger.reports.html.charts import Chart
from jobledger.reports.overview import plots
from jobledger.reports.overview.cells import heading, shown
from jobledger.reports.overview.queries import Queries, Result
from jobledger.reports.overview.queue import QueueTables
from jobledger.reports.overview.scope import Scope


class Panel(NamedTuple):
    title: str
    result: Result
    # Without a chart, the result is shown as a table, with bars in this column.
    chart: Chart | None = None
    bar_column: str | None = None


class Section(NamedTuple):
    title: str
    lead: str
    panels: list[Panel]
    # Shown beside the title while the section is closed.
    gist: str = ""


def details_of(scope: Scope, queries: Queries) -> list[Section]:
    """Without the panels and sections that have no rows."""
    sections = [
        section._replace(panels=[panel for panel in section.panels if panel.result.rows])
        for section in _sections(scope, queries)
    ]
    return [section for section in sections if section.panels]


def _sections(scope: Scope, queries: Queries) -> Iterator[Section]:
    run = queries.run
    if not scope.is_private:
        yield _occupancy(queries)
    yield from _queue(queries) if queries.has_demand else [_waits_of_started(queries)]
    single = {name for name, values in scope.selection.names().items() if len(values) == 1}
    compared = (
        "partition_name" if "user_name" in single else "user_name" if "group_name" in single else "group_name"
    )
    yield Section(
        "Efficiency",
        "How much of what they held the runs used, where that was measured.",
        [Panel(f"By {heading(compared).lower()}", run("efficiency", name=compared), None, "gpu_efficiency")],
    )
    yield Section("Outcomes", "", [Panel("By final state", run("outcomes"), None, "gpu_hours")])
    yield Section(
        "Other units",
        "H200-equivalents and RGU-hours weigh GPU-hours by the model's speed.",
        [
            Panel("By GPU model", run("models"), None, "gpu_hours"),
            Panel("Charges in the site's own units", run("other_units"), None, "amount"),
        ],
    )
    yield Section(
        "Energy and carbon",
        "Energy that was not measured is estimated from the GPUs' full board power, without CPUs. Carbon includes the PUE.",
        [Panel("By GPU model", run("costs"))],
    )
    yield Section(
        "Phases",
        "Runs whose log or name has a phase's keyword.",
        [Panel("By phase", run("phases"), None, "gpu_hours")],
    )
    yield Section(
        "Roofline",
        "What the CPUs of each node did in every timestep, in GPU jobs too. "
        "Left of a roof's knee, memory bandwidth sets the limit.",
        list(_rooflines(run("roofline"))),
    )


def _occupancy(queries: Queries) -> Section:
    query = "occupancy_net" if queries.has_demand else "occupancy"
    tables = {"gpu_model": "occupancy_by_model", "partition_name": "occupancy_by_partition"}
    return Section(
        "Capacity and down time",
        "Occupancy counts nodes that were down as capacity. Net occupancy leaves them out, "
        "in the hours whose node events are known.",
        [
            Panel(f"By {title}", queries.run(query, name=name, table=table), None, "occupancy")
            for title, (name, table) in zip(("GPU model", "partition"), tables.items(), strict=True)
        ],
    )


def _queue(queries: Queries) -> Iterator[Section]:
    queue = QueueTables(queries)
    by_size, started = queue.waits_by_size(), queries.run("median_wait")
    waits = {
        "By requested GPU model": queue.waits_by_model(),
        "By requested GPU model and job size": queue.waits_by_model_and_size(),
        "By partition": queue.waits_by_partition(),
        "By job size": by_size,
        "Runs that asked for no model, by the one that they got": queries.run("waits_unnamed"),
        "All runs that started": started,
    }
    gists = [
        f"median {shown('wait_seconds', row['median_wait_seconds'])} for {counted(row['job_count'], 'run')} that started"
        for row in started.records()
    ]
    if unstarted_count := sum(row["waiting_count"] + row["abandoned_count"] for row in by_size.records()):
        gists.append(f"{unstarted_count:,} did not start")
    yield Section(
        "Queue waits",
        "From when a job could have started to when it did. A job that still waited at the end of the period, "
        "or was abandoned in the queue, counts with its wait until then, so ≥ marks a lower bound.",
        [Panel(title, result, None, "median_wait_seconds") for title, result in waits.items()],
        "; ".join(gists),
    )
    yield Section(
        "Demand",
        "Queued GPU-hours are the requested GPUs times their time in the queue. The backlog and the abandoned "
        "GPU-hours are those GPUs times the time limit. Blocked jobs were held, or waited for another job or "
        "their array's throttle, and add no hours. The model is unknown where a request names none, or the "
        "export has no ReqTRES.",
        [
            Panel("By requested GPU model", queue.demand_by_model(), None, "queued_gpu_hours"),
            Panel(
                "Why jobs did not start; None stands for Priority or Resources",
                queue.reasons(),
                None,
                "queued_gpu_hours",
            ),
        ],
    )


def _waits_of_started(queries: Queries) -> Section:
    """All that a database of the first release can tell."""
    orders = {
        "partition_name": "count(*) desc, partition_name",
        "gpu_model": "count(*) desc, gpu_model",
        "job_size": "min(gpu_count)",
    }
    return Section(
        "Queue waits",
        "From when a job could have started to when it did, for the runs that started in the period.",
        [
            Panel(f"By {title}", queries.run("waits", name=name, order=order), None, "median_wait_seconds")
            for title, (name, order) in zip(
                ("partition", "GPU model", "job size"), orders.items(), strict=True
            )
        ],
    )


def _rooflines(result: Result) -> Iterator[Panel]:
    parts = [
        Result(result.sql, result.columns, list(rows))
        for _, rows in itertools.groupby(result.rows, lambda row: row[:2])
    ]
    parts.sort(key=lambda part: -sum(cell["sample_count"] for cell in part.records()))
    for part in parts:
        title = ", ".join(shown("", name) for name in part.rows[0][:2] if name)
        yield Panel(title, part, plots.roofline(part.records()))
