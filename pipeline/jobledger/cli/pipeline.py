"""One run of the pipeline from the command line, with its closing summary."""

import gc
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from jobledger.cli.options import Place
from jobledger.cli.output import MAX_FILES_NAMED, progress, say, warn, warn_list
from jobledger.errors import WrongCallError
from jobledger.ingest.archive.load import archives_to_read, has_news
from jobledger.ingest.job_files import files_to_read
from jobledger.ingest.outcome import Outcome
from jobledger.ingest.request import given_with_files, job_file_kinds, sources_of
from jobledger.ingest.sacct import exports_to_read
from jobledger.models.fingerprint import is_published
from jobledger.reports.log_gaps import log_lines
from jobledger.reports.overview.files import is_report_due, write_nightly_reports
from jobledger.reports.status import broken_site_queries, failed_jobs, ledger_lines, things_to_look_at
from jobledger.reports.terminal import counted
from jobledger.store.database import open_published
from jobledger.store.lock import locked
from jobledger.store.manifest import load_manifest

RAW_ASSETS = {"sacct": "raw_sacct", "logs": "raw_logs", "monitor": "raw_monitor", "archive": "raw_roofline"}


@dataclass(frozen=True)
class RunFlags:
    timezone: str | None = None
    cluster: str | None = None
    columns: str | None = None
    workers: int | None = None
    scheduler: str | None = None
    first_day: str | None = None
    last_day: str | None = None


def run_pipeline(
    place: Place, named: dict[str, list[str]], flags: RunFlags, *, pull: bool = False
) -> Outcome:
    """`named` has the paths of each kind of source. If it has none at all, the settings' are read."""
    warehouse, settings = place.warehouse, place.settings
    given = given_with_files(settings, flags.timezone, flags.cluster, flags.columns)
    paths = {kind: named.get(kind, []) if named or pull else None for kind in RAW_ASSETS}
    pull = pull or (settings.pull.enabled and not named)
    is_redo = bool(flags.first_day or flags.last_day)
    sources = {kind: sources_of(kind, settings, paths[kind]) for kind in RAW_ASSETS}
    archives = sources["archive"] = archives_to_read(warehouse, settings, paths["archive"], is_redo=is_redo)
    if is_redo and not (archives or pull):
        raise WrongCallError(
            "--from and --to choose the days of --pull, or of an archive to read again, and there is none."
        )

    kinds = job_file_kinds(settings)
    with progress(), locked(warehouse):
        before = load_manifest(warehouse)
        opened = {"sacct": exports_to_read(warehouse, before, sources["sacct"], given)}
        for name, kind in kinds.items():
            opened[name] = [
                Path(task.path) for task in files_to_read(warehouse, before, kind, sources[name], given)
            ]
        reported: dict[str, dict[str, Any]] = {}
        # Starting Dagster takes seconds, so a run with nothing new does without it.
        if (
            any(opened.values())
            or is_redo
            or pull
            or not is_published(warehouse, before, settings)
            or has_news(warehouse, before, archives, given)
        ):
            configs = {RAW_ASSETS[kind]: {"paths": each, **asdict(flags)} for kind, each in sources.items()}
            reported = _materialize(place, configs | {"raw_pull": {"pull": pull, **asdict(flags)}})
        # Dagster skips the report when the tables have not changed.
        if is_report_due(warehouse, settings.report):
            write_nightly_reports(warehouse, settings.report)
        outcome = Outcome(warehouse, load_manifest(warehouse))
        for name, files in opened.items():
            outcome.add_files(name, sources[name], files, kinds[name].name_pattern if name in kinds else None)
        outcome.add_archives(archives)
        outcome.add_pulls(reported.get("raw_pull", {}))
    _summarize(place, outcome, reported)
    return outcome


def _materialize(place: Place, raw_configs: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    from jobledger.defs.launch import materialize

    reported = materialize(place.warehouse, place.config, raw_configs)
    gc.freeze()
    return reported


def _summarize(place: Place, outcome: Outcome, reported: dict[str, dict[str, Any]]) -> None:
    for source in outcome.gone:
        warn(f"{source} is gone; what was read from it stays.")
    for source, cause in outcome.missing.items():
        warn(f"Cannot read {source}: {cause}.")
    with open_published(place.warehouse) as connection:
        failures = [(reading.path, message) for reading in outcome.failed for message in reading.messages]
        _name_files(
            "Cannot read", failures + failed_jobs(connection, [each.path for each in outcome.archives])
        )
        _name_files(
            "Warning:",
            [
                (each.path, text)
                for each in outcome.read + outcome.archives + outcome.pulls
                for text in each.messages
            ],
        )
        if pulled := reported.get("raw_pull", {}).get("days"):
            news = reported["raw_pull"]
            say(
                f"Pulled {counted(pulled, 'day')}: {counted(news['records'], 'job record')}, "
                f"{news['new_records']:,} new or changed"
            )
        if outcome.files or not (outcome.archives or pulled):
            say(
                f"Files: {len(outcome.read):,} read, {len(outcome.unchanged):,} unchanged, {len(outcome.failed):,} rejected"
                + (f"; {counted(outcome.rejected_lines, 'line')} rejected" if outcome.rejected_lines else "")
            )
        if outcome.archives:
            say(_archive_line(outcome, reported.get("raw_roofline", {})))
        for line in ledger_lines(connection) + log_lines(connection):
            say(line)
        if place.settings.report.output:
            say(f"Report: {place.settings.report.output}")
        outcome.has_broken_sql = bool(broken_site_queries(connection))
        warn_list("Look at:", things_to_look_at(connection))


def _archive_line(outcome: Outcome, tally: dict[str, int]) -> str:
    read, rejected = tally.get("jobs_read", 0), sum(each.reject_count for each in outcome.archives)
    unchanged = sum(each.record_count for each in outcome.archives) - read - rejected
    samples = counted(tally.get("samples", 0), "sample")
    return f"Archived jobs: {read:,} read ({samples}), {unchanged:,} unchanged, {rejected:,} rejected"


def _name_files(prefix: str, messages: list[tuple[str, str]]) -> None:
    for path, message in messages[:MAX_FILES_NAMED]:
        warn(f"{prefix} {path}: {message}")
    if len(messages) > MAX_FILES_NAMED:
        warn(f"{len(messages) - MAX_FILES_NAMED:,} more are in the tables rejects and source_files.")
