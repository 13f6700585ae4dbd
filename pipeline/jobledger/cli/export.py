from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from jobledger.console.endings import format_by_ending
from jobledger.console.options import DAY, checked_days, with_site, workers_option
from jobledger.console.output import Output, progress, say, warn
from jobledger.formats.numbers import counted
from jobledger.reports.catalog import find_table
from jobledger.reports.usage import Selection, unmatched_names
from jobledger.site import Site
from jobledger.store.database import Connection, open_published

QUALITIES = (
    "ok",
    "idle",
    "short_job",
    "above_roof",
    "no_roof",
    "negative",
    "gpu_host",
    "not_measured",
    "slice",
    "some_pipes",
)
_FOR_ALL_SETS = ("split", "shares", "seed", "targets")
_FOR_SERIES = (*_FOR_ALL_SETS, "lags", "window", "metrics", "qualities", "workers")
# The exports for machine learning, and the choices that each takes.
DATASETS = {
    "roofline": _FOR_SERIES,
    "gpu": (*_FOR_SERIES, "source", "step_seconds"),
    "job-features": _FOR_ALL_SETS,
}


def _shares(context: click.Context, option: click.Parameter, text: str) -> tuple[float, ...]:
    try:
        parts = [float(part) for part in text.split(",")]
    except ValueError:
        parts = []
    if len(parts) != 3 or not all(0 <= part < 1e9 for part in parts) or not parts[0]:
        raise click.BadParameter("give three numbers for train, validation and test, such as 70,15,15")
    return tuple(part / sum(parts) for part in parts)


@click.command("export")
@click.argument("what", metavar="TABLE|roofline|gpu|job-features")
@click.option(
    "--output",
    type=click.Path(path_type=Path),
    help="[default: TABLE.parquet, or a folder such as gpu-export/]",
)
@click.option(
    "--format",
    "file_format",
    type=click.Choice(["parquet", "csv"]),
    help="[default: by the ending of --output, else parquet]",
)
@click.option(
    "--pseudonymise",
    "--pseudonymize",
    is_flag=True,
    help="Hash users, accounts and groups; leave out free text and paths.",
)
@click.option(
    "--key-file",
    type=click.Path(path_type=Path, dir_okay=False),
    help="The hashes' secret.  [default: in the warehouse]",
)
@click.option("--cluster", "clusters", multiple=True, metavar="NAME", help="Only this cluster. May repeat.")
@click.option("--group", "groups", multiple=True, metavar="NAME", help="Only this group's rows. May repeat.")
@click.option(
    "--from", "first", type=DAY, metavar="DAY", help="The first day; for jobs, that of their start."
)
@click.option("--to", "last", type=DAY, metavar="DAY", help="The last day, inclusive.")
@click.option("--exact", is_flag=True, help="In CSV, leave text that a spreadsheet would run as it is.")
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
    "--metric",
    "metrics",
    multiple=True,
    metavar="NAME",
    help="A column, or a metric of the archive, with its lags. May repeat.",
)
@click.option(
    "--target", "targets", multiple=True, metavar="NAME", help="What is to be predicted. May repeat."
)
@click.option(
    "--source", type=click.Choice(["archive", "monitor", "prometheus"]), help="[default: each run's fullest]"
)
@click.option(
    "--step",
    "step_seconds",
    type=click.IntRange(1, 86_400),
    metavar="SECONDS",
    help="Average into timesteps of one length.",
)
@click.option(
    "--quality", "qualities", multiple=True, type=click.Choice(QUALITIES), help="Only these samples."
)
@workers_option
@with_site
def command(
    what: str,
    output: Path | None,
    file_format: str | None,
    clusters: tuple[str, ...],
    groups: tuple[str, ...],
    first: datetime | None,
    last: datetime | None,
    exact: bool,
    pseudonymise: bool,
    key_file: Path | None,
    site: Site,
    **choices: Any,
) -> None:
    """Write a table as Parquet or CSV.

    `export roofline`, `gpu` and `job-features` write train, validation and test sets with a data card. The flags
    from --split on are for them.
    """
    from jobledger.reports.pseudonyms import load_key

    if key_file and not pseudonymise:
        raise click.UsageError("--key-file is for --pseudonymise.")
    _refuse_others_flags(what, choices)
    if what in DATASETS and groups:
        raise click.UsageError("--group is for tables, such as roofline_samples or gpu_samples.")
    selection = Selection(*checked_days(first, last), clusters, groups=groups)
    if what in DATASETS or (output and output.is_dir()):
        # A folder may have any name.
        file_format = file_format or ("csv" if output and output.suffix.lower() == ".csv" else "parquet")
    else:
        file_format = file_format or format_by_ending(output, {"parquet": "parquet", "csv": "csv"}, "parquet")
    with progress(), open_published(site.warehouse) as connection:
        key = load_key(key_file or site.warehouse.pseudonym_key) if pseudonymise else None
        for line in unmatched_names(connection, selection):
            warn(line)
        if what in DATASETS:
            _export_dataset(
                connection, site, what, selection, Output(file_format, output, exact), key=key, **choices
            )
        else:
            _export_table(connection, what, selection, Output(file_format, output, exact), key)


def _refuse_others_flags(what: str, choices: dict[str, Any]) -> None:
    context = click.get_current_context()
    for option in context.command.params:
        name = str(option.name)
        if (
            name in choices
            and name not in DATASETS.get(what, ())
            and context.get_parameter_source(name) != ParameterSource.DEFAULT
        ):
            takers = " and ".join(f"`export {dataset}`" for dataset, own in DATASETS.items() if name in own)
            raise click.UsageError(f"{option.opts[0]} is for {takers}.")


def _export_table(
    connection: Connection, name: str, selection: Selection, output: Output, key: bytes | None
) -> None:
    from jobledger.reports.table_export import export_query

    table = find_table(connection, name)
    query, parameters, left_out = export_query(connection, table, selection, key)
    path = output.path or Path()
    path = path / f"{table}.{output.format}" if path.is_dir() or not path.suffix else path
    path.parent.mkdir(parents=True, exist_ok=True)
    replace(output, path=path).write(connection, query, parameters)
    if left_out:
        warn(f"Left out as free text: {', '.join(left_out)}.")
    say(str(path))


def _export_dataset(
    connection: Connection, site: Site, name: str, selection: Selection, output: Output, **choices: Any
) -> None:
    from jobledger.reports.ml_export.card import CARD_NAME
    from jobledger.reports.ml_export.export import export_dataset
    from jobledger.reports.ml_export.gpu_set import GpuSet
    from jobledger.reports.ml_export.job_set import JobSet
    from jobledger.reports.ml_export.plan import SPLITS, Dataset, Plan
    from jobledger.reports.ml_export.roofline_set import RooflineSet

    kinds: dict[str, type[Dataset]] = {"roofline": RooflineSet, "gpu": GpuSet, "job-features": JobSet}
    folder = output.path or Path(f"{name}-export")
    plan = Plan(
        clusters=selection.clusters, first_day=selection.first_day, last_day=selection.last_day, **choices
    )
    dataset = kinds[name](connection, site.settings, plan)
    row_counts = export_dataset(dataset, folder, output.format, exact=output.exact)
    cause = f"there are too few {'users' if plan.split == 'user' else 'jobs'} to split"
    if plan.split == "time":
        cause += ", or other kinds of export have the jobs of its period; --from and --to choose the days"
    for split, share in zip(SPLITS, plan.shares, strict=True):
        say(f"{folder / split}.{output.format}: {counted(row_counts[split], 'row')}")
        if share and not row_counts[split]:
            warn(f"The {split} set is empty: {cause}.")
    say(str(folder / CARD_NAME))
