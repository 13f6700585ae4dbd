import json
import sys
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import click

from jobledger.console.options import DAY, with_site
from jobledger.console.output import say, warn
from jobledger.errors import JobledgerError, UnreadableFileError, WrongCallError
from jobledger.formats.numbers import counted
from jobledger.formats.sreport import Report, read_sreport
from jobledger.reports.terminal import print_table
from jobledger.site import Site
from jobledger.store.database import Connection, open_published
from jobledger.store.manifest import load_manifest

if TYPE_CHECKING:
    from jobledger.config import Settings

DEFAULT_DAYS = 30


@click.command("reconcile")
@click.option(
    "--sreport",
    "saved",
    type=click.Path(path_type=Path, dir_okay=False),
    help="A saved report.  [default: ask sreport]",
)
@click.option("--from", "first", type=DAY, metavar="DAY", help=f"[default: {DEFAULT_DAYS} days before --to]")
@click.option(
    "--to", "last", type=DAY, metavar="DAY", help="Inclusive.  [default: the last whole day with usage]"
)
@click.option("--cluster", metavar="NAME", help="Only this cluster.")
@click.option("--tolerance", type=click.FloatRange(0), default=1, show_default=True, metavar="PERCENT")
@click.option(
    "--format",
    "chosen",
    type=click.Choice(["table", "json"]),
    default="table",
    help="JSON has equal figures too.",
)
@with_site
def command(
    saved: Path | None,
    first: datetime | None,
    last: datetime | None,
    cluster: str | None,
    tolerance: float,
    chosen: str,
    site: Site,
) -> None:
    """Compare the warehouse with sreport, per account, user and resource. Exits with 1 past the tolerance."""
    from jobledger.reports.freshness import behind_lines, missing_days
    from jobledger.reports.reconcile import Compared, compare, is_compared

    if saved and (first or last):
        raise WrongCallError("A saved report has its own period, so --from and --to do not apply.")
    with open_published(site.warehouse) as connection:
        if saved:
            report = _read(saved)
            names = [cluster] if cluster else sorted(report.clusters) or _clusters(connection)
            reports = dict.fromkeys(names, report)
        else:
            days = first and first.date(), last and last.date()
            reports = {
                name: _ask(connection, site.settings, name, *days)
                for name in ([cluster] if cluster else _clusters(connection))
            }
        manifest = load_manifest(site.warehouse)
        for line in behind_lines(manifest, list(reports)):
            warn(line)
        missing = missing_days(connection, manifest)
        rows = [
            row
            for name, report in reports.items()
            for row in compare(connection, report, name, missing.get(name, set()), tolerance / 100)
        ]
    if not reports:
        raise JobledgerError("The warehouse has no jobs from sacct, so nothing was compared")
    if not rows:
        raise JobledgerError(
            "Neither sreport nor the warehouse has any usage in that period, so nothing was compared"
        )
    differing, beyond = (
        [row for row in rows if row.likely_cause],
        sum(not row.is_within_tolerance for row in rows),
    )
    if chosen == "json":
        click.echo(json.dumps([row._asdict() for row in rows], indent=2))
    else:
        if differing:
            print_table(sys.stdout, Compared._fields, differing)
        for name, report in reports.items():
            say(f"{name}: {report.start:%F %R} to {report.end:%F %R}")
        say(
            f"{counted(len(rows), 'figure')} compared: {len(rows) - len(differing):,} equal, "
            f"{beyond:,} past the tolerance of {tolerance:g}%."
        )
    if others := sorted(
        {each for report in reports.values() for each in report.resources if not is_compared(each)}
    ):
        warn(f"Not compared: {', '.join(others)}.")
    if beyond:
        sys.exit(1)


def _clusters(connection: Connection) -> list[str]:
    return [
        name
        for (name,) in connection.execute(
            "select distinct cluster from jobs where source = 'sacct' order by all"
        ).fetchall()
    ]


def _read(path: Path) -> Report:
    from jobledger.formats.text import whole_text

    try:
        return read_sreport(whole_text(path))
    except (UnreadableFileError, ValueError) as error:
        raise JobledgerError(f"Cannot read {path}: {error}") from None


def _ask(
    connection: Connection, settings: "Settings", cluster: str, first: date | None, last: date | None
) -> Report:
    from jobledger.reports.reconcile import cluster_period
    from jobledger.sources.sacct.commands import Slurm
    from jobledger.sources.sacct.pull.source import PullSettings

    zone, earliest, latest = cluster_period(connection, cluster)
    last = last or max(min(latest, datetime.now(ZoneInfo(zone)).date() - timedelta(1)), first or earliest)
    first = first or min(max(earliest, last - timedelta(DEFAULT_DAYS - 1)), last)
    if first > last:
        raise WrongCallError("--from is after --to.")
    own = settings.clusters.get(cluster)
    pull = settings.section(PullSettings)
    slurm = Slurm((own and own.sacct_command) or pull.sacct_command, zone, pull.timeout_seconds)
    period = [f"cluster={cluster}", f"start={first}", f"end={last + timedelta(1)}"]
    report = ["-P", "-t", "seconds", "-T", "ALL", "cluster", "AccountUtilizationByUser", *period]
    # With fed_display, sreport adds up a federation unless it gets --local, which it refuses beside -M.
    return read_sreport(slurm.without_cluster_options().ask("sreport", "--local", *report, variables={}))
