"""Fills a template, with the chart library inside the page."""

from collections.abc import Mapping
from typing import Any

import jinja2
from bokeh.embed import json_item
from bokeh.resources import Resources

from jobledger.reports.html.charts import Chart


def render_page(template: str, charts: Mapping[str, Chart], **values: Any) -> str:
    """A chart's tags are its legend, which the page draws so that it can wrap."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # Bokeh defines an object where it first appears.
    environment.policies["json.dumps_kwargs"] = {"sort_keys": False}
    drawn = {
        name: {"id": f"chart-{number}", "legend": chart.tags, "item": json_item(chart, f"chart-{number}")}  # type: ignore[arg-type]
        for number, (name, chart) in enumerate(charts.items())
    }
    library = Resources(mode="inline", components=["bokeh"], log_level="warn").js_raw if charts else []
    return environment.get_template(template).render(charts=drawn, library=library, **values)
