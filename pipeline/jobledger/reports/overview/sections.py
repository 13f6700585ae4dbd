"""What the report says, section by section."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from jobledger.reports.budgets import METHOD
from jobledger.reports.html.charts import COLOURS, Chart
from jobledger.reports.overview import plots
from jobledger.reports.overview.cells import heading, shown
from jobledger.reports.overview.queries import Queries, Result
from jobledger.reports.overview.queue import QueueTables
from jobledger.reports.usage import Selection

_WAITS_HINT = "Waits need an export with Start, and with Eligible or Submit."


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
    # What to do to get the figures, if there are none.
    hint: str


class Sections:
    def __init__(
        self,
        queries: Queries,
        selection: Selection,
        step: str,
        currency: str,
        budgets: list[Panel],
        *,
        has_departments: bool,
    ) -> None:
        self._run, self._step, self._currency = queries.run, step, currency
        self._budgets, self._has_earlier = budgets, queries.has_earlier
        self._has_demand, self._queue = queries.has_demand, QueueTables(queries)
        self._by_size = self._queue.waits_by_size() if self._has_demand else None
        self._models = queries.run("models")
        self._colours = dict(zip((row[0] for row in self._models.rows), itertools.cycle(COLOURS[:-1])))
        single = {name for name, values in selection.names().items() if len(values) == 1}
        single |= {"department"} if selection.departments else set()
        ranked = ["user_name", "group_name", *["department"][:has_departments], "partition_name"]
        self._ranked = [
            name
            for name in ranked
            if name not in single and not (name == "department" and "group_name" in single)
        ]
        self._compared = (
            "partition_name"
            if "user_name" in single
            else "user_name"
            if "group_name" in single
            else "group_name"
        )

    def __iter__(self) -> Iterator[Section]:
        for section in self._all():
            yield section._replace(panels=[panel for panel in section.panels if panel.result.rows])

    @property
    def unstarted_count(self) -> int:
        rows = self._by_size.records() if self._by_size else []
        return sum(row["waiting_count"] + row["abandoned_count"] for row in rows)

    def _all(self) -> Iterator[Section]:
        run, load = self._run, "Load jobs with `jobledger run --sacct FILE`, or choose another period."
        over_time = self._chart("GPU-hours", "usage_over_time")
        yield Section(
            "Usage",
            "Hours that GPUs were allocated. H200-equivalents and RGU-hours weigh them by the model's speed.",
            [
                over_time if over_time.chart else self._chart("CPU-hours", "cpu_over_time"),
                Panel("By GPU model", self._models, None, "gpu_hours"),
            ],
            load,
        )
        tops = [
            Panel(f"Top {heading(name).lower()}s", run("top", name=name), None, "gpu_hours")
            for name in self._ranked
        ]
        if self._has_earlier:
            tops.append(
                Panel("Each group, beside the period before", run("groups_beside_before"), None, "gpu_hours")
            )
        yield Section("Who used it", "", tops, load)
        occupancy = "occupancy_net" if self._has_demand else "occupancy"
        yield Section(
            "Occupancy",
            "The share of the cluster's GPUs that anybody's jobs held. Nodes that were down count as capacity. "
            "Net occupancy leaves them out, in the hours whose node events were pulled or loaded.",
            [
                self._chart("Occupancy", "occupancy_over_time"),
                Panel(
                    "By GPU model",
                    run(occupancy, name="gpu_model", table="occupancy_by_model"),
                    None,
                    "occupancy",
                ),
                Panel(
                    "By partition",
                    run(occupancy, name="partition_name", table="occupancy_by_partition"),
                    None,
                    "occupancy",
                ),
            ],
            "Capacity comes from `jobledger run --pull`, which records sinfo, or from `[[capacity]]` in the settings.",
        )
        yield from self._queue_sections() if self._has_demand else [self._waits_of_started()]
        yield Section(
            "Efficiency and waste",
            "How much of what they held the runs used, where that was measured. Failed runs count as waste too.",
            [
                Panel(
                    f"By {heading(self._compared).lower()}",
                    run("efficiency", name=self._compared),
                    None,
                    "gpu_efficiency",
                ),
                Panel("The largest waste", run("waste")),
            ],
            "Export steps with TotalCPU, MaxRSS and TRESUsageInTot, or load samples with `jobledger run --monitor PATH`.",
        )
        yield Section("Outcomes", "", [Panel("By final state", run("outcomes"), None, "gpu_hours")], load)
        yield Section(
            "Cost and carbon",
            "Energy that was not measured is estimated from the GPUs' full board power, without CPUs. Carbon includes the PUE.",
            [
                self._chart(heading("cost", self._currency), "cost_over_time"),
                Panel("By GPU model", run("costs")),
                Panel("Charges in the site's own units", run("other_units"), None, "amount"),
            ],
            "Give `rates` under `[cost]`, and `grid_grams_per_kwh` under `[energy]`, in the settings.",
        )
        if self._budgets:
            yield Section(
                "Budgets", f"At the end of the period, on all clusters. {METHOD}", self._budgets, ""
            )
        yield Section(
            "Phases",
            "Runs whose log or name has one of the settings' keywords.",
            [Panel("By phase", run("phases"), None, "gpu_hours")],
            "Load job logs with `jobledger run --logs PATH`, or name keywords under `[phases]` in the settings.",
        )
        yield Section(
            "Roofline",
            "Each node's every timestep. Left of a roof's knee, memory bandwidth sets the limit.",
            list(self._rooflines()),
            "Load a ClusterCockpit job archive with `jobledger run --archive PATH`.",
        )

    def _queue_sections(self) -> Iterator[Section]:
        queue = self._queue
        waits = {
            "By requested GPU model": queue.waits_by_model(),
            "By requested GPU model and job size": queue.waits_by_model_and_size(),
            "By partition": queue.waits_by_partition(),
            "By job size": self._by_size,
            "Runs that asked for no model, by the one that they got": self._run("waits_unnamed"),
        }
        yield Section(
            "Queue waits",
            "From when a job could have started to when it did. A job that still waited at the end of the period, "
            "or was abandoned in the queue, counts with its wait until then, so ≥ marks a lower bound.",
            [Panel(title, result, None, "median_wait_seconds") for title, result in waits.items() if result],
            _WAITS_HINT,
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
            "Demand needs an export of GPU jobs with ReqTRES, Eligible and Timelimit.",
        )

    def _waits_of_started(self) -> Section:
        orders = {
            "partition_name": "count(*) desc, partition_name",
            "gpu_model": "count(*) desc, gpu_model",
            "job_size": "min(gpu_count)",
        }
        return Section(
            "Queue waits",
            "From when a job could have started to when it did, for the runs that started in the period. "
            "An older release has built these tables: the next run adds the jobs that never started.",
            [
                Panel(f"By {title}", self._run("waits", name=name, order=order), None, "median_wait_seconds")
                for title, (name, order) in zip(
                    ("partition", "GPU model", "job size"), orders.items(), strict=True
                )
            ],
            _WAITS_HINT,
        )

    def _chart(self, label: str, query: str) -> Panel:
        result = self._run(query)
        chart = plots.over_time(result, label, self._step, self._colours) if result.rows else None
        return Panel(f"{label} per {self._step}", result, chart)

    def _rooflines(self) -> Iterator[Panel]:
        result = self._run("roofline")
        parts = [
            Result(result.sql, result.columns, list(rows))
            for _, rows in itertools.groupby(result.rows, lambda row: row[:2])
        ]
        parts.sort(key=lambda part: -sum(cell["sample_count"] for cell in part.records()))
        for part in parts:
            title = ", ".join(shown("", name) for name in part.rows[0][:2] if name)
            yield Panel(title, part, plots.roofline(part.records()))
