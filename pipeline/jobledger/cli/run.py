import sys
from datetime import datetime
from typing import Any

import click

from jobledger.console.options import (
    DAY,
    Command,
    SourcesCommand,
    assume_gpus_option,
    checked_days,
    columns_option,
    timezone_option,
    with_site,
    workers_option,
)
from jobledger.site import Site
from jobledger.sources.registry import SOURCES

_WITH_FLAGS = [source for source in SOURCES if not source.shares]


def with_sources(command: Command) -> Command:
    for source in reversed(_WITH_FLAGS):
        metavar = "URL" if source.takes_url else "PATH" if source.example_path else None
        kind: dict[str, Any] = {"multiple": True, "metavar": metavar} if metavar else {"is_flag": True}
        help_text = source.flag_help + " May repeat." * bool(metavar)
        command = click.option(f"--{source.name}", help=help_text, **kind)(command)
    return command


@click.command("run", cls=SourcesCommand)
@with_sources
@timezone_option
@click.option("--cluster", metavar="NAME", help="The cluster of files that name none.")
@columns_option
@assume_gpus_option
@click.option(
    "--from",
    "first",
    type=DAY,
    metavar="DAY",
    help="Ask a server, or read archived jobs again, from this day on.",
)
@click.option("--to", "last", type=DAY, metavar="DAY", help="The last such day, inclusive.")
@workers_option
@click.option("--scheduler", metavar="ADDRESS", help="Read archives and build ranges on this Dask cluster.")
@click.option("--full", is_flag=True, help="Build every table anew, not only what has changed.")
@click.option("--strict", is_flag=True, help="Exit with 1 if anything in these sources was rejected.")
@click.option("--verify", is_flag=True, help="First compare every stored sample with its checksum, too.")
@with_site
def command(
    first: datetime | None, last: datetime | None, strict: bool, verify: bool, site: Site, **flags: Any
) -> None:
    """Read what is new, and publish the warehouse.

    With no source, the settings' sources are read.
    """
    from jobledger.cli.pipeline import run_pipeline

    first_day, last_day = checked_days(first, last)
    given = {source.name: flags.pop(source.name) for source in _WITH_FLAGS}
    named = {name: [] if paths is True else list(paths) for name, paths in given.items() if paths}
    flags |= {"first_day": first_day and str(first_day), "last_day": last_day and str(last_day)}
    if not run_pipeline(site, named, strict=strict, verify=verify, **flags).succeeded(strict=strict):
        sys.exit(1)
