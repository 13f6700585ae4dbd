from collections.abc import Sequence

import click

from jobledger.console.options import with_selection, with_site
from jobledger.console.output import Output, warn, with_output
from jobledger.reports.formats import columns_of
from jobledger.reports.freshness import behind_lines
from jobledger.reports.terminal import print_shares
from jobledger.reports.usage import DIMENSIONS, SelectedUsage, Selection
from jobledger.site import Site
from jobledger.store.database import open_published
from jobledger.store.manifest import load_failing_pulls
from jobledger.store.warehouse import Warehouse


@click.command("usage")
@click.option(
    "--by",
    "dimensions",
    type=click.Choice(list(DIMENSIONS)),
    multiple=True,
    default=["user"],
    show_default=True,
    help="May repeat.",
)
@with_selection
@with_output
@with_site
def command(dimensions: tuple[str, ...], selection: Selection, output: Output, site: Site) -> None:
    """Print hours and charges by user, group, partition, GPU model or period."""
    for caveat in show_usage(site.warehouse, dimensions, selection, output):
        warn(caveat)


def show_usage(
    warehouse: Warehouse, dimensions: Sequence[str], selection: Selection, output: Output
) -> list[str]:
    """Returns the caveats of its figures."""
    with open_published(warehouse) as connection:
        usage = SelectedUsage(connection, selection, *dimensions)
        if output.format == "table":
            result = connection.execute(usage.rows_query())
            columns, rows = columns_of(result), result.fetchall()
            total = usage.total()
            share_of = "gpu_hours" if total[columns.index("gpu_hours")] else "cpu_hours"
            with output.open() as file:
                print_shares(file, columns, rows, total, share_of)
        else:
            output.write(connection, usage.rows_query())
        behind = behind_lines(load_failing_pulls(warehouse), selection.clusters)
        return [*usage.caveats(), *usage.unpriced_caveats(), *behind]
