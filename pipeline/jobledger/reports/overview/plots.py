"""The report's charts."""

from collections.abc import Mapping
from datetime import UTC, date, datetime, timedelta
from typing import Any

from bokeh.models import (
    ColumnDataSource,
    CustomJS,
    DatetimeTickFormatter,
    HoverTool,
    NumeralTickFormatter,
    Range1d,
    TapTool,
)
from bokeh.palettes import Viridis256
from bokeh.transform import log_cmap

from jobledger.reports.html.charts import COLOURS, INK, Chart, new_chart
from jobledger.reports.overview.cells import shown
from jobledger.reports.overview.queries import Result

_CELL = 10**0.1


def _ms(day: date) -> float:
    return datetime(day.year, day.month, day.day, tzinfo=UTC).timestamp() * 1000


def _over_days(y_label: str, height: int, days: Range1d) -> Any:
    chart: Any = new_chart("", y_label, height, x_axis_type="datetime", x_range=days)
    chart.xaxis.formatter = DatetimeTickFormatter(
        hourmin="%H:%M", hours="%H:%M", days="%d %b", months="%b %Y", strip_leading_zeros=["days"]
    )
    chart.xaxis.ticker.desired_num_ticks = 5
    return chart


def stacked_bars(name: str, height: int, tick_format: str = "0,0.[00]") -> Chart:
    """Empty. The page's script finds its parts by their names, and fills them for each view."""
    chart = _over_days("", height, Range1d(start=0, end=86_400_000, name=f"{name}-x"))
    chart.y_range = Range1d(start=0, end=1, name=f"{name}-y")
    chart.yaxis.formatter = NumeralTickFormatter(format=tick_format)
    columns = ("left", "right", "top", "bottom", "colour", "period", "text", "address")
    source = ColumnDataSource({column: [] for column in columns}, name=f"{name}-bars")
    bars = chart.quad("left", "right", "top", "bottom", source=source, fill_color="colour", line_color=None)
    follow = CustomJS(code="followBar(cb_data.source)")
    chart.add_tools(
        HoverTool(tooltips="@period<br><b>@text</b>", renderers=[bars]),
        TapTool(callback=follow, renderers=[bars]),
    )
    finished: Chart = chart
    return finished


def burn_down(days: Result, budget: Mapping[str, Any]) -> Chart:
    """From rows of a day and what remains at its end. The forecast goes on to the day on which nothing does."""
    last_day, remaining = days.rows[-1]
    has_forecast = budget["outlook"] in ("runs out", "lasts")
    end = (budget["runs_out_on"] or budget["to_day"]) if has_forecast else None
    first_day = min(days.rows[0][0], last_day - timedelta(1))
    chart = _over_days("", 200, Range1d(start=_ms(first_day), end=_ms(max(end or last_day, last_day))))
    data: Any = {
        "x": [_ms(day) for day, _ in days.rows],
        "y": [remaining for _, remaining in days.rows],
        "text": [f"{day:%d %b %Y}: {shown('remaining', remaining)}" for day, remaining in days.rows],
    }
    line = chart.line("x", "y", source=ColumnDataSource(data), color=COLOURS[0], line_width=2)
    chart.tags.append(("Remaining", COLOURS[0]))
    if end:
        at_end = max(remaining - budget["burn_per_day"] * (end - last_day).days, 0)
        chart.line(
            [_ms(last_day), _ms(end)], [remaining, at_end], color=COLOURS[1], line_width=2, line_dash="dashed"
        )
        chart.tags.append(("Forecast", COLOURS[1]))
    chart.y_range.start = 1.05 * min(0, *data["y"])
    chart.add_tools(HoverTool(tooltips="@text", renderers=[line], mode="vline"))
    finished: Chart = chart
    return finished


def roofline(cells: list[dict[str, Any]]) -> Chart:
    """The density of one subcluster's samples, under its roofs."""
    xs, ys = ([10 ** cell[name] for cell in cells] for name in ("log10_intensity", "log10_gflops"))
    counts = [cell["sample_count"] for cell in cells]
    chart: Any = new_chart("Flops per byte", "GFLOP/s per node", 340, x_axis_type="log", y_axis_type="log")
    data: Any = {
        "left": xs,
        "right": [x * _CELL for x in xs],
        "bottom": ys,
        "top": [y * _CELL for y in ys],
        "count": counts,
    }
    colour = log_cmap("count", Viridis256[::-1], 1, max(*counts, 2))
    density = chart.quad(
        "left", "right", "top", "bottom", source=ColumnDataSource(data), fill_color=colour, line_color=None
    )
    tips = [
        ("Samples", "@count{0,0}"),
        ("Flops per byte", "@left{0.[0000]}"),
        ("GFLOP/s", "@bottom{0,0.[000]}"),
    ]
    chart.add_tools(HoverTool(tooltips=tips, renderers=[density]))
    chart.tags += [("1 sample", Viridis256[-1]), (f"{max(counts):,} samples", Viridis256[0])]
    bandwidth = max(cell["peak_gbytes_per_s"] or 0 for cell in cells)
    right = max(xs) * _CELL
    for name, column, line_colour in [
        ("SIMD", "simd_peak_gflops", INK),
        ("Scalar", "scalar_peak_gflops", COLOURS[5]),
    ]:
        if bandwidth and (peak := max(cell[column] or 0 for cell in cells)):
            knee = peak / bandwidth
            right = max(right, 3 * knee)
            corners = [min(*xs, knee / 10), knee, right]
            chart.line(corners, [min(x * bandwidth, peak) for x in corners], color=line_colour, line_width=2)
            chart.tags.append((f"{name} roof: {peak:,.0f} GFLOP/s, {bandwidth:,.0f} GB/s", line_colour))
    finished: Chart = chart
    return finished
