import sys
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import click

from jobledger.console.endings import format_by_ending
from jobledger.console.options import MONTH, with_site
from jobledger.console.output import Output, warn, warn_if_behind
from jobledger.day_ranges import next_month
from jobledger.formats.near_names import nearest_hint
from jobledger.reports.billing import require_billing, unpriced_lines
from jobledger.reports.invoice.documents import HEADINGS, LINES_QUERY, Invoice, invoices_of
from jobledger.reports.invoice.text import print_invoices
from jobledger.reports.usage import Selection
from jobledger.site import Site
from jobledger.store.database import Connection, open_published

FORMATS = ("table", "json", "csv", "xlsx", "html", "focus")


@click.command("invoice")
@click.argument("month", type=MONTH, metavar="YYYY-MM")
@click.option("--group", "groups", multiple=True, metavar="NAME", help="Only this group's. May repeat.")
@click.option(
    "--format", "chosen", type=click.Choice(FORMATS), help="[default: by the ending of --output, else table]"
)
@click.option("--output", "path", type=click.Path(path_type=Path, dir_okay=False), help="Write to this file.")
@with_site
def command(
    month: datetime, groups: tuple[str, ...], chosen: str | None, path: Path | None, site: Site
) -> None:
    """Show a month's invoices, by line and by user. Those of an open month are drafts."""
    chosen = chosen or format_by_ending(path, {each: each for each in FORMATS if each != "table"}, "table")
    output = Output(chosen, path, exact=False)
    if output.format == "xlsx" and not path and sys.stdout.isatty():
        raise click.UsageError("--format xlsx needs --output FILE.")
    parameters = {"month": f"{month:%Y-%m}", "groups": list(groups)}
    with open_published(site.warehouse) as connection:
        require_billing(connection)
        invoices = invoices_of(connection, parameters)
        _write(connection, invoices, parameters, output)
        for group in sorted(set(groups) - {invoice.lines[0]["group_name"] for invoice in invoices}):
            billed = connection.execute("select distinct group_name from invoice_lines").fetchall()
            hint = nearest_hint(group, (name for (name,) in billed))
            warn(f"The group {group!r} has no invoice for {month:%Y-%m}.{hint}")
        if not (invoices or groups):
            warn(f"There is no invoice for {month:%Y-%m}: it has no charges.")
        if not connection.execute("from closings where month = ?", [parameters["month"]]).fetchall():
            days = Selection(month.date(), next_month(month.date()) - timedelta(1), groups=groups)
            for line in unpriced_lines(connection, days):
                warn(line)
            warn_if_behind(site)


def _write(
    connection: Connection, invoices: list[Invoice], parameters: dict[str, Any], output: Output
) -> None:
    if output.format in ("json", "csv"):
        output.write(connection, LINES_QUERY, parameters)
    elif output.format == "focus":
        from jobledger.reports.invoice.focus import focus_caveats, focus_query

        Output("csv", output.path, exact=False).write(connection, focus_query(), parameters)
        for line in focus_caveats(invoices):
            warn(line)
    elif output.format == "xlsx":
        from jobledger.reports.invoice.workbook import workbook_of

        with click.open_file(str(output.path or "-"), "wb") as binary:
            binary.write(workbook_of(invoices))
    elif output.format == "html":
        from jobledger.reports.html.page import render_page

        with output.open() as file:
            file.write(
                render_page(
                    "invoices.html", {}, invoices=invoices, month=parameters["month"], headings=HEADINGS
                )
            )
    else:
        with output.open() as file:
            print_invoices(file, invoices)
