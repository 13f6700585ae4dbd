from datetime import date
from pathlib import Path

import click

from jobledger.console.options import with_selection, with_site
from jobledger.console.output import say
from jobledger.errors import JobledgerError
from jobledger.reports.overview.periods import PERIODS, in_period
from jobledger.reports.totals import ensure_totals
from jobledger.reports.usage import Selection
from jobledger.site import Site
from jobledger.store.database import open_published


@click.command("report")
@click.option("--output", type=click.Path(path_type=Path), default="report.html", show_default=True)
@click.option("--period", type=click.Choice(PERIODS), help="In place of --from and --to.  [default: all]")
@click.option(
    "--per",
    type=click.Choice(["group", "department", "user", "cluster"]),
    help="One file for each: FILE-NAME.html.",
)
@with_selection
@with_site
def command(output: Path, period: str | None, per: str | None, selection: Selection, site: Site) -> None:
    """Write one HTML page to explore usage, waste, cost and budgets."""
    from jobledger.config.groups import Groups
    from jobledger.reports.overview.files import write_reports
    from jobledger.reports.overview.names import check_names
    from jobledger.reports.overview.scope import Scope

    if period and (selection.first_day or selection.last_day):
        raise click.UsageError("Give either --period, or --from and --to.")
    if output.is_dir() and not per:
        raise click.UsageError(f"--output needs a file's name, such as {output / 'report.html'}.")
    with open_published(site.warehouse) as connection:
        ensure_totals(connection)
        check_names(connection, selection, site.settings.groups if selection.groups else Groups())
        selection = in_period(connection, selection, period or "all", date.today())
        click.echo(f"Period: {Scope(connection, selection).period_text}", err=True)
    path = None
    for path in write_reports(site.warehouse, selection, "all", output, per):
        say(str(path))
    if path is None:
        raise JobledgerError(f"No {per} has usage in this selection, so nothing was written.")
