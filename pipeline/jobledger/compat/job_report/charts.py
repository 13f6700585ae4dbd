"""A job's use over time: each measure's mean, in a band from its least to its most."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from bokeh.models import ColumnDataSource, HoverTool, Range1d

from jobledger.compat.job_report.figures import Figures
from jobledger.models.graph import read_sql
from jobledger.reports.formats import records_of
from jobledger.reports.html.charts import COLOURS, Chart, new_chart
from jobledger.store.database import Connection

# On a phone, each is then still a pixel wide.
POINT_COUNT = 240
_MAX_DOTS = 30
_MEASURES = {
    "gpu_util_percent": ("GPU utilisation", "%"),
    "gpu_memory_mib": ("GPU memory", "MiB"),
    "power_watts": ("GPU power", "W"),
    "cpu_cores": ("CPU use", "cores"),
    "memory_mib": ("Memory of the job's processes", "MiB"),
}
_TIME_UNITS = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}

Span = dict[str, Any]


class Plot(NamedTuple):
    chart: Chart
    caption: str


@dataclass(frozen=True)
class _Axis:
    """The same for every chart of a job. `first` and `last` are positions, as in monitor_over_time.sql."""

    label: str
    first: float
    last: float
    origin: float = 0
    unit_size: float = 1

    def place(self, position: float) -> float:
        return round((position - self.origin) / self.unit_size, 6)


def job_plots(connection: Connection, job: Figures) -> dict[str, Plot]:
    """By title, of what the file measures."""
    # With more GPUs than colours, nobody could tell them apart.
    by_gpu = len(job.gpus) <= len(COLOURS)
    parameters = {"record_id": job.run["record_id"], "point_count": POINT_COUNT, "by_gpu": by_gpu}
    spans = records_of(connection.execute(read_sql("compat/queries/monitor_over_time.sql"), parameters))
    axis, ceilings, plots = _axis(job), _ceilings(job), {}
    for measure, (title, unit) in _MEASURES.items():
        if own := [span for span in spans if span["measure"] == measure]:
            pooled_count = 0 if by_gpu or not title.startswith("GPU") else len(job.gpus)
            plots[title] = Plot(_chart(own, axis, unit, ceilings.get(measure)), _caption(own, pooled_count))
    return plots


def _axis(job: Figures) -> _Axis:
    """The whole run, and any samples that lie outside it."""
    if not job.run["clock"]:
        return _Axis("sample", 0, max(job.run["sample_count"] - 1, 1))
    origin = -(job.first_sample_seconds or 0)
    first = min(origin, 0)
    last = max(origin + (job.seconds or 0), job.run["duration_ms"] / 1000, first + 1)
    unit = next((name for name, size in _TIME_UNITS.items() if last - first > 3 * size), "seconds")
    since = "the job's start" if origin else "the first sample"
    return _Axis(f"{unit} since {since}", first, last, origin, _TIME_UNITS[unit])


def _ceilings(job: Figures) -> dict[str, float | None]:
    """What the job could have used, so that a chart shows how much of it stayed unused."""
    return {
        "gpu_util_percent": 100,
        "gpu_memory_mib": job.gpu_memory_total_mib,
        "cpu_cores": job.cpu_cores,
        "memory_mib": job.run["allocated_memory_mib"],
    }


def _caption(spans: list[Span], pooled_count: int) -> str:
    if pooled_count:
        return f"The line is the mean of all {pooled_count} GPUs, and the band goes from the least to the most of any."
    if any(span["least"] < span["most"] for span in spans):
        return "The line is the mean, and the band goes from the least to the most that was sampled."
    return ""


def _chart(spans: list[Span], axis: _Axis, unit: str, ceiling: float | None) -> Chart:
    peak = max(span["most"] for span in spans)
    chart = new_chart(axis.label, unit)
    chart.x_range = Range1d(start=axis.place(axis.first), end=axis.place(axis.last))
    chart.y_range = Range1d(start=0, end=ceiling if ceiling and ceiling >= peak else 1.05 * peak or 1)
    series = groupby(spans, itemgetter("gpu_index"))
    lines = [
        _draw(chart, "Job" if gpu is None else f"GPU {gpu}", COLOURS[number], list(own), axis)
        for number, (gpu, own) in enumerate(series)
    ]
    figures = [(name, f"@{name}{{0,0.[00]}} {unit}") for name in ("most", "mean", "least")]
    tips = [*[("", "$name")] * (len(lines) > 1), (axis.label, "@x{0,0.[0]}"), *figures]
    chart.add_tools(HoverTool(renderers=lines, tooltips=tips, mode="vline" if len(lines) == 1 else "mouse"))
    return chart


def _draw(chart: Chart, name: str, colour: str, spans: list[Span], axis: _Axis) -> Any:
    """Returns the line. It and the band break at a gap."""
    stretches = [list(own) for _, own in groupby(spans, itemgetter("stretch_number"))]
    outlines = [_outline(stretch) for stretch in stretches]
    # Unlike other levels, this one is not cut at the frame, where an idle or a full GPU's line lies.
    style: dict[str, Any] = {"color": colour, "name": name, "level": "guide"}
    chart.patches(
        [[axis.place(position) for position, _ in outline] for outline in outlines],
        [[value for _, value in outline] for outline in outlines],
        fill_alpha=0.22,
        line_alpha=0.35,
        line_join="round",
        **style,
    )
    # A line of one point would not show.
    if dots := spans if len(spans) <= _MAX_DOTS else [own[0] for own in stretches if len(own) == 1]:
        chart.scatter("x", "mean", source=_points(dots, axis), size=5, **style)
    chart.tags.append((name, colour))
    broken = [span for stretch in stretches for span in [*stretch, None]][:-1]
    return chart.line("x", "mean", source=_points(broken, axis), line_width=2, line_join="round", **style)


def _outline(stretch: list[Span]) -> list[tuple[float, float]]:
    """Along the most, and back along the least."""
    ends = [(at, span) for span in stretch for at in sorted({span["first_position"], span["last_position"]})]
    return [(at, span["most"]) for at, span in ends] + [(at, span["least"]) for at, span in reversed(ends)]


def _points(spans: Sequence[Span | None], axis: _Axis) -> ColumnDataSource:
    """None breaks the line."""
    data: Any = {
        name: [round(span[name], 3) if span else math.nan for span in spans]
        for name in ("mean", "least", "most")
    }
    data["x"] = [
        axis.place((span["first_position"] + span["last_position"]) / 2) if span else math.nan
        for span in spans
    ]
    return ColumnDataSource(data)
