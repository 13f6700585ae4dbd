"""One run of the pipeline from the command line, with its closing summary."""

import gc
from dataclasses import asdict, dataclass
from typing import Any

from jobledger.cli.options import Place
from jobledger.cli.output import progress, say, warn, warn_list
from jobledger.ingest.outcome import Outcome, outcome_of
from jobledger.ingest.request import sacct_request
from jobledger.ingest.sacct import exports_to_read
from jobledger.models.fingerprint import is_published
from jobledger.reports.status import counted, ledger_lines, things_to_look_at
from jobledger.store.database import open_published
from jobledger.store.lock import locked
from jobledger.store.manifest import Reading, load_manifest

MAX_FILES_NAMED = 20


@dataclass(frozen=True)
class RunFlags:
    paths: list[str] | None = None
    timezone: str | None = None
    cluster: str | None = None
    columns: str | None = None
    workers: int | None = None


def run_pipeline(place: Place, flags: RunFlags) -> Outcome:
    warehouse, settings = place.warehouse, place.settings
    sources, given = sacct_request(settings, flags.paths, flags.timezone, flags.cluster, flags.columns)
    with progress(), locked(warehouse):
        before = load_manifest(warehouse)
        opened = exports_to_read(warehouse, before, sources, given)
        # Starting Dagster takes seconds, so a run with nothing new does without it.
        if opened or not is_published(warehouse, before, settings):
            _materialize(place, {"raw_sacct": asdict(flags)})
        outcome = outcome_of(warehouse, load_manifest(warehouse), sources, opened)

    report_files(outcome)
    say(
        f"Files: {len(outcome.read):,} read, {len(outcome.unchanged):,} unchanged, {len(outcome.failed):,} rejected"
        + (f"; {counted(outcome.rejected_lines, 'line')} rejected" if outcome.rejected_lines else "")
    )
    with open_published(warehouse) as connection:
        for line in ledger_lines(connection):
            say(line)
        warn_list("Look at:", things_to_look_at(connection))
    return outcome


def _materialize(place: Place, raw_configs: dict[str, dict[str, Any]]) -> None:
    # Dagster makes many objects that live to the end. Looking for garbage among them costs seconds.
    gc.set_threshold(200_000)
    from jobledger.defs.launch import materialize

    materialize(place.warehouse, place.config, raw_configs)
    gc.freeze()


def report_files(outcome: Outcome) -> None:
    for source in outcome.gone:
        warn(f"{source} is gone; what was read from it stays.")
    for source in outcome.missing:
        warn(f"Cannot read {source}: there is no such file, or it is a folder or glob with no file.")
    _name_files("Cannot read", outcome.failed)
    _name_files("Warning:", outcome.read)


def _name_files(prefix: str, readings: list[Reading]) -> None:
    lines = [f"{prefix} {reading.path}: {message}" for reading in readings for message in reading.messages]
    for line in lines[:MAX_FILES_NAMED]:
        warn(line)
    if len(lines) > MAX_FILES_NAMED:
        warn(f"{len(lines) - MAX_FILES_NAMED:,} more: jobledger status --files")
