import sys
from datetime import datetime

import click

from jobledger.console.options import MONTH, with_site
from jobledger.console.output import progress, say, warn_list
from jobledger.formats.numbers import counted
from jobledger.reports.billing import NO_GROUP
from jobledger.reports.terminal import print_table
from jobledger.site import Site
from jobledger.store.database import open_published


@click.command("close")
@click.argument("month", type=MONTH, metavar="YYYY-MM")
@click.option(
    "--force", is_flag=True, help="Close it in spite of what speaks against that. This is recorded."
)
@with_site
def command(month: datetime, force: bool, site: Site) -> None:
    """Freeze a month's invoices, for good. What changes later becomes an adjustment in an open month."""
    from jobledger.billing.closing import close_month

    with progress():
        closing, is_new = close_month(site, month.date(), force=force)
    if not is_new:
        say(
            f"{month:%Y-%m} was already closed on {closing.made_at:%F %R %Z} by {closing.made_by}. Nothing has changed."
        )
        return
    warn_list("Forced, in spite of this:", closing.overridden)
    with open_published(site.warehouse) as connection:
        rows = connection.execute(
            "select invoice_number, coalesce(group_name, ?), sum(amount), unit from invoice_lines where month = ? "
            "group by invoice_number, group_name, unit order by group_name, unit",
            [NO_GROUP, f"{month:%Y-%m}"],
        ).fetchall()
    say(f"Closed {month:%Y-%m}, with {counted(len({row[0] for row in rows}), 'invoice')}.")
    if rows:
        print_table(sys.stdout, ["invoice", "group", "amount", "unit"], rows, amounts=["amount"])
