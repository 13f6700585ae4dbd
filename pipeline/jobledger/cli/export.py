from datetime import datetime
from pathlib import Path
from typing import Any

import click

from jobledger.cli.options import DAY, Place, with_place, workers_option
from jobledger.cli.output import progress, say, warn
from jobledger.reports.terminal import counted
from jobledger.store.database import open_published

QUALITIES = ("ok", "idle", "short_job", "above_roof", "no_roof", "negative")


def _shares(context: click.Context, option: click.Parameter, text: str) -> tuple[float, ...]:
    try:
        parts = [float(part) for part in text.split(",")]
    except ValueError:
        parts = []
    if len(parts) != 3 or not all(0 <= part < 1e9 for part in parts) or not parts[0]:
        raise click.BadParameter("give three numbers for train, validation and test, such as 70,15,15")
    return tuple(part / sum(parts) for part in parts)


@click.command("export")
@click.argument("what", type=click.Choice(["roofline"]))
@click.option(
    "--output", type=click.Path(path_type=Path, file_okay=False), default="roofline-export", show_default=True
)
@click.option(
    "--format", "file_format", type=click.Choice(["parquet", "csv"]), default="parquet", show_default=True
)
@click.option("--split", type=click.Choice(["job", "user", "time"]), default="job", show_default=True)
@click.option(
    "--shares", default="70,15,15", show_default=True, callback=_shares, help="Train, validation and test."
)
@click.option("--seed", type=int, default=0, show_default=True, help="Another seed gives other splits.")
@click.option(
    "--lags", type=click.IntRange(0, 64), default=3, show_default=True, help="Earlier timesteps as columns."
)
@click.option(
    "--window",
    type=click.IntRange(1, 10_000),
    default=5,
    show_default=True,
    help="Timesteps in a rolling mean.",
)
@click.option(
    "--metric", "metrics", multiple=True, metavar="NAME", help="Another metric of the archive. May repeat."
)
@click.option(
    "--quality", "qualities", multiple=True, type=click.Choice(QUALITIES), help="Only these samples."
)
@click.option("--cluster", "clusters", multiple=True, metavar="NAME", help="Only this cluster. May repeat.")
@click.option("--from", "first", type=DAY, metavar="DAY", help="Only jobs that started on this day or later.")
@click.option("--to", "last", type=DAY, metavar="DAY", help="Only jobs that started on this day or earlier.")
@click.option("--exact", is_flag=True, help="In CSV, leave text that a spreadsheet would run as it is.")
@workers_option
@with_place
def command(
    what: str,
    output: Path,
    file_format: str,
    metrics: tuple[str, ...],
    first: datetime | None,
    last: datetime | None,
    exact: bool,
    workers: int | None,
    place: Place,
    **choices: Any,
) -> None:
    """Write the roofline samples as train, validation and test sets, with a data card."""
    from jobledger.reports.ml_export.card import CARD_NAME
    from jobledger.reports.ml_export.export import export_samples
    from jobledger.reports.ml_export.plan import SPLITS, Plan, metric_columns

    first_day, last_day = (day.date() if day else None for day in (first, last))
    plan = Plan(metrics=metric_columns(metrics), first_day=first_day, last_day=last_day, **choices)
    with progress(), open_published(place.warehouse) as connection:
        row_counts = export_samples(
            connection, place.settings, plan, output, file_format, exact=exact, workers=workers
        )
    for split, share in zip(SPLITS, plan.shares, strict=True):
        say(f"{output / split}.{file_format}: {counted(row_counts[split], 'row')}")
        if share and not row_counts[split]:
            warn(
                f"The {split} set is empty: there are too few {'users' if plan.split == 'user' else 'jobs'} to split."
            )
    say(str(output / CARD_NAME))
