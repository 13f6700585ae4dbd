"""Charts, with Bokeh."""

from typing import Any

from bokeh.models import NumeralTickFormatter
from bokeh.plotting import figure

Chart = figure
# Told apart with the common kinds of colour blindness too.
COLOURS = ("#3273c5", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8f68b5", "#8c8c8c")
# These two show on a light page and on a dark one.
INK, FAINT = "#7b8594", "#7b859438"


def new_chart(x_label: str, y_label: str, height: int = 260, **options: Any) -> Chart:
    chart: Any = figure(
        height=height,
        sizing_mode="stretch_width",
        toolbar_location=None,
        tools="",
        output_backend="svg",
        background_fill_color=None,
        border_fill_color=None,
        **options,
    )
    chart.xaxis.axis_label, chart.yaxis.axis_label = x_label or None, y_label or None
    chart.outline_line_color = chart.xgrid.grid_line_color = chart.yaxis.axis_line_color = None
    chart.axis.minor_tick_line_color = chart.yaxis.major_tick_line_color = None
    chart.ygrid.grid_line_color = FAINT
    chart.xaxis.axis_line_color = chart.xaxis.major_tick_line_color = "#aab2bd"
    chart.axis.axis_label_text_font = chart.axis.major_label_text_font = "sans-serif"
    chart.axis.axis_label_text_font_style = "normal"
    chart.axis.axis_label_text_color = chart.axis.major_label_text_color = INK
    chart.axis.axis_label_text_font_size = chart.axis.major_label_text_font_size = "12px"
    if "y_axis_type" not in options:
        chart.y_range.start = 0
        chart.yaxis.formatter = NumeralTickFormatter(format="0,0.[00]")
    chart.tags, chart.min_border_right = [], 24
    result: Chart = chart
    return result
