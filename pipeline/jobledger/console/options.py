"""Options that several commands share."""

import functools
from collections.abc import Callable
from datetime import date, datetime
from pathlib import Path
from typing import Any

import click
from click.shell_completion import CompletionItem

from jobledger.reports.usage import Selection
from jobledger.site import Site

Command = Callable[..., None]
MONTH = click.DateTime(["%Y-%m"])
DAY = click.DateTime(["%Y-%m-%d"])


class SourcesCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """The shell turns `--sacct night-*.txt` into one flag with several values."""
        repeating = {name for each in self.params if each.multiple for name in each.opts}
        spread: list[str] = []
        flag = None
        for previous, argument in zip(["", *args], args, strict=False):
            if argument.startswith("-"):
                flag = argument if argument in repeating else None
            elif flag and previous != flag:
                spread.append(flag)
            elif not previous.startswith("-") and not ctx.resilient_parsing:
                raise click.UsageError(f"Say what {argument} is, as in: --sacct {argument}")
            spread.append(argument)
        return super().parse_args(ctx, spread)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        """Flags, or one more path after the last."""
        if incomplete.startswith("-"):
            return super().shell_complete(ctx, incomplete)
        return [CompletionItem(incomplete, type="file")]


def checked_days(first: datetime | None, last: datetime | None) -> tuple[date | None, date | None]:
    """Of --from and --to."""
    if first and last and first > last:
        raise click.UsageError("--from is after --to.")
    return first.date() if first else None, last.date() if last else None


def with_site(command: Command) -> Command:
    """Adds --warehouse and --config, and passes them on as `site`."""

    @click.option(
        "--warehouse",
        type=click.Path(path_type=Path, file_okay=False),
        metavar="DIR",
        help="The data folder.  [default: $JOBLEDGER_WAREHOUSE, else the settings', else ./warehouse]",
    )
    @click.option(
        "--config",
        type=click.Path(path_type=Path, dir_okay=False),
        help="The settings.  [default: $JOBLEDGER_CONFIG, else ./jobledger.toml, else those that built the warehouse]",
    )
    @functools.wraps(command)
    def wrapper(warehouse: Path | None, config: Path | None, **options: Any) -> None:
        command(site=Site(warehouse, config), **options)

    return wrapper


def with_selection(command: Command) -> Command:
    """Adds the filters on usage, and passes them on as `selection`."""

    @click.option("--from", "first", type=DAY, metavar="DAY", help="The first day, as YYYY-MM-DD.")
    @click.option("--to", "last", type=DAY, metavar="DAY", help="The last day, inclusive.")
    @click.option(
        "--cluster", "clusters", multiple=True, metavar="NAME", help="Only this cluster. Filters repeat."
    )
    @click.option("--user", "users", multiple=True, metavar="NAME", help="Only this user.")
    @click.option("--group", "groups", multiple=True, metavar="NAME", help="Only this group.")
    @click.option("--account", "accounts", multiple=True, metavar="NAME", help="Only this account.")
    @click.option("--partition", "partitions", multiple=True, metavar="NAME", help="Only this partition.")
    @click.option("--phase", "phases", multiple=True, metavar="NAME", help="Only this phase.")
    @functools.wraps(command)
    def wrapper(first: datetime | None, last: datetime | None, **options: Any) -> None:
        names = {
            name: options.pop(name)
            for name in ("clusters", "users", "groups", "accounts", "partitions", "phases")
        }
        command(selection=Selection(*checked_days(first, last), **names), **options)

    return wrapper


timezone_option = click.option(
    "--timezone", metavar="ZONE", help="The zone of the files' own times, such as Europe/Oslo."
)
workers_option = click.option(
    "--workers", type=click.IntRange(1), metavar="N", help="[default: the CPUs that it may use]"
)
columns_option = click.option(
    "--sacct-columns", "columns", metavar="A,B,...", help="The columns of exports that have no header."
)
assume_gpus_option = click.option(
    "--assume-gpus",
    metavar="MODEL:COUNT",
    help="The GPUs of logged runs whose files do not say, such as a100:4.",
)
