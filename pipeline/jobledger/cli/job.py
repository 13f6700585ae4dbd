import json
from datetime import date, datetime
from decimal import Decimal

import click

from jobledger.console.options import DAY, with_site
from jobledger.console.output import say, warn
from jobledger.reports.job.find import find_job
from jobledger.reports.job.story import MAX_RUNS_TOLD, tell_job
from jobledger.reports.job.text import story_lines
from jobledger.site import Site
from jobledger.store.database import open_published

MAX_OTHERS_NAMED = 5


@click.command("job")
@click.argument("job_id", metavar="ID")
@click.option("--cluster", metavar="NAME", help="The job's cluster, if several have the id.")
@click.option(
    "--on", "day", type=DAY, metavar="DAY", help="The job that had the id on this day.  [default: the latest]"
)
@click.option("--format", "chosen", type=click.Choice(["text", "json"]), default="text")
@with_site
def command(job_id: str, cluster: str | None, day: datetime | None, chosen: str, site: Site) -> None:
    """Tell one job's wait, use and charge, and what to request next time.

    ID is a job or an array (123), a task (123_4) or a part of a heterogeneous job (123+1).
    """
    with open_published(site.warehouse) as connection:
        found = find_job(connection, job_id, cluster, day and day.date())
        story = tell_job(connection, found, with_every_run=chosen == "json")
    if chosen == "json":
        # Indenting thousands of runs takes longer than all the rest.
        indent = 2 if story["run_count"] <= MAX_RUNS_TOLD else None
        click.echo(json.dumps(story, indent=indent, default=_plain))
    else:
        for line in story_lines(story):
            say(line)
    if others := [each.description for each in found.others if each.cluster == found.cluster]:
        named = "; ".join(others[-MAX_OTHERS_NAMED:])
        more = f"; and {len(others) - MAX_OTHERS_NAMED:,} more" if len(others) > MAX_OTHERS_NAMED else ""
        warn(f"The id was used for other jobs too: {named}{more}. Choose one with --on DAY.")


def _plain(value: date | Decimal) -> str | float:
    return value.isoformat() if isinstance(value, date) else float(value)
