import sys

import click

from jobledger.cli.options import Place, columns_option, timezone_option, with_place


@click.command("run")
@click.option(
    "--sacct", multiple=True, metavar="PATH", help="A sacct export, a folder or a glob. May repeat."
)
@timezone_option
@click.option("--cluster", metavar="NAME", help="The cluster of files that name none.")
@columns_option
@click.option("--workers", type=click.IntRange(1), metavar="N", help="[default: the CPUs that it may use]")
@click.option("--strict", is_flag=True, help="Exit with 1 if anything in these files was rejected.")
@click.argument("more", nargs=-1, metavar="")
@with_place
def command(
    sacct: tuple[str, ...],
    timezone: str | None,
    cluster: str | None,
    columns: str | None,
    workers: int | None,
    strict: bool,
    more: tuple[str, ...],
    place: Place,
) -> None:
    """Read what is new, and publish the warehouse.

    With no source, the settings' sources are read.
    """
    from jobledger.cli.pipeline import RunFlags, run_pipeline

    # The shell turns `--sacct night-*.txt` into one value and several arguments.
    if more and not sacct:
        raise click.UsageError(f"Say what {more[0]} is: --sacct {more[0]}")
    flags = RunFlags([*sacct, *more] or None, timezone, cluster, columns, workers)
    if not run_pipeline(place, flags).succeeded(strict=strict):
        sys.exit(1)
