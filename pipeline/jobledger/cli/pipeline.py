"""One run of the pipeline from the command line, with its closing summary."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from jobledger.console.output import progress, say, warn, warn_list
from jobledger.errors import JobledgerError, WrongCallError
from jobledger.formats.numbers import counted
from jobledger.ingest.mend import mend
from jobledger.ingest.outcome import Outcome
from jobledger.ingest.source import Load, Request
from jobledger.models.fingerprint import is_published
from jobledger.reports.overview.files import is_report_due, write_nightly_reports
from jobledger.reports.status import broken_site_queries, summary_lines, things_to_look_at
from jobledger.site import Site
from jobledger.sources.registry import SOURCES
from jobledger.store.database import Connection, open_published
from jobledger.store.lock import locked
from jobledger.store.manifest import Manifest, load_manifest
from jobledger.store.warehouse import Warehouse

if TYPE_CHECKING:
    from jobledger.notify.mailing import Mailing


def run_pipeline(
    site: Site,
    named: dict[str, list[str]],
    *,
    strict: bool = False,
    verify: bool = False,
    full: bool = False,
    with_notices: bool = True,
    **flags: Any,
) -> Outcome:
    """`named` has the paths of each source that is asked for. If it has none at all, the settings' are read."""
    warehouse, settings, loads = site.warehouse, site.settings, {}
    for source in SOURCES:
        paths, pull = (named.get(source.flag, []), source.flag in named) if named else (None, None)
        loads[source.name] = source.load(Request(warehouse, settings, paths, pull, **flags))
    with progress(), locked(warehouse):
        with _failure_recorded(site, loads, strict):
            is_sound = mend(warehouse, settings, SOURCES, verify=verify)
            manifest = load_manifest(warehouse)
            with_work = [name for name, load in loads.items() if load.plan(manifest)]
        takes_days = any(source.is_daily and source.name in with_work for source in SOURCES)
        if (flags.get("first_day") or flags.get("last_day")) and not takes_days:
            raise WrongCallError(
                "--from and --to choose the days of --pull, or of an archive to read again, and there is none."
            )
        is_idle = (
            is_sound and not (with_work or full) and is_published(warehouse, manifest, settings, SOURCES)
        )
        outcome = _outcome(warehouse, manifest, loads) if is_idle else None
        # Starting Dagster takes seconds, so a run with nothing new does without it, unless it has a failure to show.
        if outcome and outcome.succeeded(strict=strict):
            site.remember_settings()
            rebuilt, mailings = None, []
        else:
            from jobledger.defs.launch import materialize

            notes = materialize(site, loads, with_work, strict=strict, full=full)
            rebuilt, mailings = notes.rebuilt, notes.mailings
            gc.freeze()
            outcome = _outcome(warehouse, load_manifest(warehouse), loads)
        # Messages fall due without news too, and a source that fails ends Dagster's run before they are sent.
        if settings.notify.nightly and not mailings:
            mailings = [_send_messages(site, loads, strict)]
        # Dagster skips the report when the tables have not changed.
        if is_report_due(warehouse, settings.report):
            with _failure_recorded(site, loads, strict):
                write_nightly_reports(warehouse, settings.report)
    with open_published(warehouse) as connection:
        _summarize(site, outcome, rebuilt, connection)
        if with_notices:
            warn_list("Look at:", things_to_look_at(connection))
    for mailing in mailings:
        say(f"Sent {mailing.count_text()}.")
        for line in mailing.problems():
            warn(line)
        outcome.has_failed |= bool(mailing.failure)
    return outcome


def _send_messages(site: Site, loads: dict[str, Load], strict: bool) -> "Mailing":
    from jobledger.notify.mailing import send

    with _failure_recorded(site, loads, strict):
        mailing = send(site)
    if mailing.failure:
        with suppress(JobledgerError), _failure_recorded(site, loads, strict):
            raise JobledgerError(mailing.failure)
    return mailing


@contextmanager
def _failure_recorded(site: Site, loads: dict[str, Load], strict: bool) -> Iterator[None]:
    """Else the UI would go on showing the last run that went well."""
    try:
        yield
    except WrongCallError:
        raise
    except Exception as error:
        from jobledger.defs.launch import record_failure

        # The first error is the one to report.
        with suppress(Exception):
            record_failure(site, loads, error, strict=strict)
        raise


def _outcome(warehouse: Warehouse, manifest: Manifest, loads: dict[str, Load]) -> Outcome:
    outcome = Outcome(manifest)
    with open_published(warehouse) as connection:
        for load in loads.values():
            load.report(outcome, connection)
        outcome.has_failed |= bool(broken_site_queries(connection))
    return outcome


def _summarize(site: Site, outcome: Outcome, rebuilt: str | None, connection: Connection) -> None:
    for line in outcome.warning_lines():
        warn(line)
    if site.settings_file and not site.config:
        say(f"Settings: {site.settings_file}, which built this warehouse")
    if (files := outcome.file_counts).total() or not outcome.lines:
        lines = f"; {counted(files['lines'], 'line')} rejected" if files["lines"] else ""
        say(
            f"Files: {files['read']:,} read, {files['unchanged']:,} unchanged, {files['rejected']:,} rejected{lines}"
        )
    for line in outcome.lines + summary_lines(connection):
        say(line)
    if rebuilt:
        say(rebuilt)
    if site.settings.report.output:
        say(f"Report: {site.settings.report.output}")
