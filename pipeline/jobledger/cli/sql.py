import click
import duckdb

from jobledger.cli.options import Place, with_place
from jobledger.cli.output import Output, with_output
from jobledger.errors import JobledgerError
from jobledger.store.database import open_published


@click.command("sql")
@click.argument("query")
@with_output
@with_place
def command(query: str, output: Output, place: Place) -> None:
    """Run a query against the warehouse, read-only."""
    if not query.strip(" ;\n"):
        raise click.UsageError("The query is empty.")
    with open_published(place.warehouse) as connection:
        try:
            output.write(connection, query)
        except duckdb.Error as error:
            raise JobledgerError(str(error)) from None
