from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jobledger.console.endings import format_by_ending
from jobledger.console.options import (
    assume_gpus_option,
    timezone_option,
    with_selection,
    with_site,
    workers_option,
)
from jobledger.console.output import warn
from jobledger.errors import JobledgerError
from jobledger.reports.statement import MODELS, make_statement
from jobledger.reports.statement_doubts import doubts
from jobledger.reports.statement_text import FORMATS
from jobledger.reports.usage import Selection, unmatched_names
from jobledger.site import Site
from jobledger.store.database import Connection, open_published
from jobledger.store.manifest import load_manifest

if TYPE_CHECKING:
    from jobledger.config import Settings

_FORMAT_OF_ENDING = {"md": "markdown", "tex": "latex", "json": "json"}


@click.command("statement")
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@assume_gpus_option
@click.option("--phase-per-folder", is_flag=True, help="Make each top folder a phase.")
@click.option(
    "--sacct",
    multiple=True,
    metavar="FILE",
    help="With a PATH: an export, all of whose jobs count. May repeat.",
)
@timezone_option
@with_selection
@click.option(
    "--format",
    "chosen",
    type=click.Choice(list(FORMATS)),
    help="[default: by the ending of --output, else markdown]",
)
@click.option("--output", type=click.Path(path_type=Path, dir_okay=False), help="Write to this file.")
@workers_option
@with_site
def command(
    paths: tuple[str, ...],
    phase_per_folder: bool,
    sacct: tuple[str, ...],
    selection: Selection,
    chosen: str | None,
    output: Path | None,
    site: Site,
    **flags: Any,
) -> None:
    """Write a paper's compute section: hours by phase and GPU model, and how much rests on guesses.

    With a PATH, that project's logs, scripts and trackers' folders are read, and no warehouse is used.
    """
    chosen = chosen or format_by_ending(output, _FORMAT_OF_ENDING, "markdown")
    tables: AbstractContextManager[Connection]
    if paths:
        tables = _of_project(_settings(site, phase_per_folder), paths, sacct, flags)
    elif sacct or flags["timezone"]:
        raise click.UsageError(
            "--sacct and --timezone go with a PATH. For a warehouse, give them to `jobledger run`."
        )
    elif phase_per_folder or flags["assume_gpus"] is not None:
        tables = _worked_out_anew(site, _settings(site, phase_per_folder), flags["assume_gpus"])
    else:
        tables = _published(site, selection)
    with tables as connection:
        statement = make_statement(connection, selection)
        for line in [
            *unmatched_names(connection, selection),
            *doubts(connection, selection, with_exports=bool(sacct)),
        ]:
            warn(line)
    if not (statement.gpu_hours or statement.cpu_hours or statement.undated_gpu_hours or statement.left_out):
        found = (
            f"No run with any usage was found in {', '.join(paths)}"
            if paths
            else "There is no usage in this selection"
        )
        raise JobledgerError(f"{found}, so there is nothing to state.")
    text = FORMATS[chosen](statement)
    if output:
        output.write_text(text, encoding="utf-8")
    else:
        click.echo(text, nl=False)


def _settings(site: Site, phase_per_folder: bool) -> "Settings":
    from jobledger.sources.logs.source import with_log_settings

    return with_log_settings(site.settings, phase_per_folder=True) if phase_per_folder else site.settings


@contextmanager
def _published(site: Site, selection: Selection) -> Iterator[Connection]:
    from jobledger.reports.freshness import behind_lines, gaps_within, missing_days

    with open_published(site.warehouse) as connection:
        manifest = load_manifest(site.warehouse)
        gaps = gaps_within(missing_days(connection, manifest), selection)
        for line in gaps + behind_lines(manifest, selection.clusters):
            warn(line)
        yield connection


@contextmanager
def _of_project(
    settings: "Settings", paths: tuple[str, ...], exports: tuple[str, ...], flags: dict[str, Any]
) -> Iterator[Connection]:
    from jobledger.console.scratch import Scratch

    with Scratch(settings, **flags) as scratch:
        for path in exports:
            scratch.load_whole("sacct", path)
        for path in paths:
            scratch.load_project(path)
        yield scratch.build(MODELS)


@contextmanager
def _worked_out_anew(site: Site, settings: "Settings", assume_gpus: str | None) -> Iterator[Connection]:
    """From the warehouse's raw rows, with flags that hold for this statement alone."""
    from jobledger.gpus.site import SiteGpus
    from jobledger.models.build import model_inputs, run_models
    from jobledger.sources.logs.source import LogSettings, with_log_settings
    from jobledger.sources.registry import SOURCES
    from jobledger.store.lock import locked

    if assume_gpus is not None:
        everywhere = {"/": SiteGpus(settings).assumed("--assume-gpus", assume_gpus)}
        settings = with_log_settings(
            settings, assume_gpus=settings.section(LogSettings).assume_gpus | everywhere
        )
    open_published(site.warehouse).close()
    with locked(site.warehouse):
        manifest = load_manifest(site.warehouse)
        with model_inputs(site.warehouse, manifest, settings, SOURCES) as connection:
            run_models(connection, MODELS, {part.table for part in manifest.parts})
            yield connection
