from datetime import datetime

import click

from jobledger.console.options import DAY, with_site
from jobledger.console.output import Output, warn, warn_if_behind, with_output
from jobledger.formats.near_names import nearest_hint
from jobledger.reports.billing import require_billing
from jobledger.reports.budgets import budget_caveats, print_budgets, reckon_from
from jobledger.reports.formats import records_of
from jobledger.site import Site
from jobledger.store.database import open_published
from jobledger.store.manifest import load_manifest

_QUERY = "from budgets where len($groups) = 0 or list_contains($groups, group_name) order by budget_number"


@click.command("budget")
@click.option(
    "--on", "day", type=DAY, metavar="DAY", help="Reckon from the end of this day.  [default: today]"
)
@click.option(
    "--group", "groups", multiple=True, metavar="NAME", help="Only this group's or unit's. May repeat."
)
@with_output
@with_site
def command(day: datetime | None, groups: tuple[str, ...], output: Output, site: Site) -> None:
    """Show what each budget has left, and when it runs out."""
    parameters = {"groups": list(groups)}
    with open_published(site.warehouse) as connection:
        require_billing(connection)
        if day:
            reckon_from(connection, day.date())
        budgets = records_of(connection.execute(_QUERY, parameters))
        if output.format == "table":
            with output.open() as file:
                print_budgets(file, budgets)
        else:
            output.write(connection, _QUERY, parameters)
        granted = [name for (name,) in connection.execute("select group_name from budget_grants").fetchall()]
        for group in dict.fromkeys(groups):
            if hint := nearest_hint(group, granted):
                warn(f"No budget has the group {group!r}.{hint}")
        if not budgets:
            warn(
                f"There is no budget{' for that group' * bool(groups)}. List them as [[budgets]] in the settings."
            )
        for line in budget_caveats(connection, load_manifest(site.warehouse), budgets):
            warn(line)
    warn_if_behind(site)
