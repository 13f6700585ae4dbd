import sys
from datetime import datetime

import click

from jobledger.cli.options import DAY, Place, columns_option, timezone_option, with_place, workers_option

SOURCE_FLAGS = ("--sacct", "--logs", "--monitor", "--archive")


class SourcesCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """The shell turns `--sacct night-*.txt` into one flag with several values."""
        spread: list[str] = []
        flag = None
        for previous, argument in zip(["", *args], args, strict=False):
            if argument.startswith("-"):
                flag = argument if argument in SOURCE_FLAGS else None
            elif flag and previous != flag:
                spread.append(flag)
            elif not previous.startswith("-"):
                raise click.UsageError(f"Say what {argument} is, as in: --sacct {argument}")
            spread.append(argument)
        return super().parse_args(ctx, spread)


@click.command("run", cls=SourcesCommand)
@click.option(
    "--sacct", multiple=True, metavar="PATH", help="A sacct export, a folder or a glob. May repeat."
)
@click.option("--logs", multiple=True, metavar="PATH", help="A job log, a folder or a glob. May repeat.")
@click.option(
    "--monitor", multiple=True, metavar="PATH", help="A monitor file, a folder or a glob. May repeat."
)
@click.option(
    "--archive", multiple=True, metavar="PATH", help="A ClusterCockpit job archive, or one cluster in it."
)
@timezone_option
@click.option("--cluster", metavar="NAME", help="The cluster of files that name none.")
@columns_option
@click.option(
    "--pull", is_flag=True, help="Ask sacct for what is missing, or for the days from --from to --to."
)
@click.option(
    "--from", "first", type=DAY, metavar="DAY", help="Pull, or read archived jobs again, from this day on."
)
@click.option("--to", "last", type=DAY, metavar="DAY", help="The last such day, inclusive.")
@workers_option
@click.option("--scheduler", metavar="ADDRESS", help="Read archives on this Dask cluster.")
@click.option("--strict", is_flag=True, help="Exit with 1 if anything in these sources was rejected.")
@with_place
def command(
    timezone: str | None,
    cluster: str | None,
    columns: str | None,
    first: datetime | None,
    last: datetime | None,
    workers: int | None,
    scheduler: str | None,
    pull: bool,
    strict: bool,
    place: Place,
    **sources: tuple[str, ...],
) -> None:
    """Read what is new, and publish the warehouse.

    With no source, the settings' sources are read.
    """
    from jobledger.cli.pipeline import RunFlags, run_pipeline

    if first and last and first > last:
        raise click.UsageError("--from is after --to.")
    days = [day.date().isoformat() if day else None for day in (first, last)]
    flags = RunFlags(timezone, cluster, columns, workers, scheduler, *days)
    named = {kind: list(paths) for kind, paths in sources.items() if paths}
    if not run_pipeline(place, named, flags, pull=pull).succeeded(strict=strict):
        sys.exit(1)
