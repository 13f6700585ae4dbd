"""Pulls from sacct, one window at a time. Each is committed, so a failure loses nothing and the next pull goes on."""

import dataclasses
import logging
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from jobledger.day_ranges import DayRange, as_ranges, days_in, range_text
from jobledger.errors import JobledgerError
from jobledger.formats.numbers import counted
from jobledger.ingest.clusters import commit_settled
from jobledger.ingest.exports import land_export
from jobledger.ingest.outcome import Outcome
from jobledger.ingest.source import Load, Request
from jobledger.sources.sacct.commands import SlurmError
from jobledger.sources.sacct.events.source import EVENT_TABLE
from jobledger.sources.sacct.load import sacct_reader
from jobledger.sources.sacct.pull.again import pull_again
from jobledger.sources.sacct.pull.events import ask_events, days_with_events
from jobledger.sources.sacct.pull.nodes import ask_nodes
from jobledger.sources.sacct.pull.records import DIGEST_TABLE, Records, stored_digests
from jobledger.sources.sacct.pull.source import SOURCE, PullSettings
from jobledger.sources.sacct.pull.targets import Target, days_to_catch_up, pull_targets
from jobledger.sources.sacct.pull.warnings import warnings_about
from jobledger.sources.sacct.pull.windows import Windows
from jobledger.store.database import Connection, open_published
from jobledger.store.manifest import FileOptions, Manifest, Part, PullState, SourceFile, started_manifest
from jobledger.store.raw_writer import RawWriter

log = logging.getLogger(__name__)

IDS_IN_ONE_CALL = 500


class PullLoad(Load):
    """Without days, whatever is missing. A cluster that fails is recorded as behind, and holds back no other."""

    def __init__(self, request: Request, now: datetime | None = None) -> None:
        super().__init__(request)
        self.now = now or datetime.now(UTC)
        self.tally = dict.fromkeys(["days", "records", "new_records", "rejected_rows"], 0)
        self._failures: list[str] = []

    def plan(self, manifest: Manifest) -> bool:
        is_on = self.settings.section(PullSettings).enabled or (
            self.request.is_backfill and bool(manifest.pulls)
        )
        if not (is_on := is_on if self.request.pull is None else self.request.pull):
            self.tally["note"] = "The pull is off: set pull.enabled."
        return is_on

    def run(self) -> None:
        pulled = set[date]()
        for target in pull_targets(self.settings, started_manifest(self.warehouse), self.options):
            pull = _ClusterPull(self, target)
            if failure := pull.run(self.request.days):
                self._failures.append(f"{target.path}: {failure}")
            pulled |= pull.pulled_days
        self.tally["days"] = len(pulled)
        if self._failures:
            self.tally["failures"] = "; ".join(self._failures)

    def read_again(self, files: list[SourceFile], damaged: list[Part]) -> None:
        def pull(days: DayRange) -> None:
            request = dataclasses.replace(
                self.request, pull=True, first_day=str(days[0]), last_day=str(days[1])
            )
            PullLoad(request, self.now).plan_and_run()

        pull_again(self.warehouse, self.settings, damaged, pull)

    def report(self, outcome: Outcome, connection: Connection) -> None:
        for failure in self._failures:
            outcome.complaints.append(f"{failure}. What was pulled before stays; {self._way_out()}.")
            outcome.has_failed = True
        if self.tally["days"]:
            outcome.warn_of(file for file in outcome.manifest.files if file.path in outcome.manifest.pulls)
            outcome.has_rejects |= self.tally["rejected_rows"] > 0
            outcome.lines.append(
                f"Pulled {counted(self.tally['days'], 'day')}: {counted(self.tally['records'], 'job record')}, "
                f"{self.tally['new_records']:,} new or changed"
            )

    def _way_out(self) -> str:
        return "ask for these days again" if self.request.days else "the next pull fills the gap"


class _ClusterPull:
    def __init__(self, load: PullLoad, target: Target) -> None:
        self._load, self._warehouse, self._settings, self._target = (
            load,
            load.warehouse,
            load.settings,
            target,
        )
        self._limits = load.settings.section(PullSettings)
        self._now = load.now.astimezone(target.zone)
        self._manifest = manifest = started_manifest(load.warehouse)
        self._state = manifest.pulls.setdefault(target.path, PullState())
        if not any(file.path == target.path for file in manifest.files):
            manifest.files.append(
                SourceFile(reading_id=manifest.take_reading_id(), kind="sacct", path=target.path)
            )
        self._file = next(file for file in manifest.files if file.path == target.path)
        self._file.options = FileOptions(load.options.timezone).over(self._file.options)
        self._records = Records(target.slurm, self._limits, stored_digests(load.warehouse, manifest))
        self._wanted_days: set[date] = set()
        self.pulled_days: set[date] = set()

    def run(self, days: DayRange | None) -> str | None:
        """Returns why it failed, if it did."""
        state, failure = self._state, None
        self._wanted_days = self._days_to_ask(days)
        try:
            self._pull()
        except SlurmError as error:
            state.failure = failure = str(error)
            state.failing_since = state.failing_since or self._now.replace(microsecond=0)
        else:
            if self.pulled_days:
                state.failure = state.failing_since = None
        self._load.tally["records"] += self._records.count
        self._commit()
        return failure

    def _days_to_ask(self, days: DayRange | None) -> set[date]:
        if days is None:
            return days_to_catch_up(self._state, self._settings, self._now)
        last = min(days[1], self._now.date())
        return days_in([(days[0] if days[0] > date.min else self._settings.first_day or last, last)])

    def _pull(self) -> None:
        today, windows = self._now.date(), Windows(self._land, self._now)
        for days in as_ranges(self._wanted_days, self._limits.window_days):
            log.info("Asking sacct for %s", range_text(days))
            windows.ask(days)
            self._state.whole_days = list(as_ranges(days_in([*self._state.whole_days, days]) - {today}))
            self.pulled_days |= days_in([days])
            self._commit()
        ids = self._unanswered_ids()
        for start in range(0, len(ids), IDS_IN_ONE_CALL):
            self._land(["-j", ",".join(ids[start : start + IDS_IN_ONE_CALL])])
        self._file.messages = [
            *self._record_nodes(),
            *self._record_events(),
            *warnings_about(self._target.slurm, self._records),
        ]
        if today in self._wanted_days:
            self._state.pulled_at = self._now.replace(microsecond=0)

    def _land(self, selection: list[str]) -> None:
        file = self._file
        with tempfile.TemporaryDirectory(prefix="jobledger-") as folder:
            digests, line_count = self._records.fetch(selection, path := Path(folder, "sacct.txt"))
            if not digests:
                return
            found = SourceFile(reading_id=file.reading_id, kind=file.kind, path=file.path)
            parts = land_export(self._warehouse, sacct_reader(None, self._state.line_count), path, found)
        if found.status == "failed":
            raise SlurmError(f"sacct's answer cannot be read: {found.messages[0]}")
        self._manifest.parts += parts
        self._add_part(DIGEST_TABLE, ({"digest": digest} for digest in digests))
        self._state.line_count += line_count
        file.record_count += found.record_count
        file.reject_count += found.reject_count
        file.named_clusters = sorted({*file.named_clusters, *found.named_clusters})
        file.has_unnamed_rows |= found.has_unnamed_rows
        file.read_at = found.read_at
        self._load.tally["new_records"] += found.record_count
        self._load.tally["rejected_rows"] += found.reject_count

    def _unanswered_ids(self) -> list[str]:
        """Runs that the ledger has as unfinished, and that no window has shown."""
        query = "select distinct job_id_raw from jobs where not is_finished and list_contains(?, cluster)"
        with suppress(JobledgerError), open_published(self._warehouse) as connection:
            ids = {
                job or "" for (job,) in connection.execute(query, [sorted(self._file.clusters)]).fetchall()
            }
            return sorted(
                filter(str.isdecimal, ids - self._records.finished_ids - self._records.unfinished.keys())
            )
        return []

    def _record_nodes(self) -> list[str]:
        listing = ask_nodes(self._target.slurm, self._file.named_clusters, int(self._now.timestamp()))
        if listing.rows and listing.digest != self._state.nodes_digest:
            self._add_part("sinfo_nodes", listing.rows)
            self._state.nodes_digest = listing.digest
        return listing.warnings

    def _record_events(self) -> list[str]:
        """Also of the days that were pulled while sacctmgr failed, or by a release that did not ask it."""
        known = days_with_events(self._warehouse, self._manifest, self._file.reading_id)
        days = self._wanted_days | (days_in(self._state.whole_days) - known)
        try:
            if events := ask_events(self._target.slurm, self._file.named_clusters, days, self._now):
                self._add_part(EVENT_TABLE, events)
        except SlurmError as error:
            return [f"the nodes' down time was not recorded: {error}"]
        return []

    def _add_part(self, table: str, rows: Iterable[dict[str, Any]]) -> None:
        writer = RawWriter(self._warehouse, SOURCE.raw_tables)
        writer.add(table, self._file.reading_id, rows)
        self._manifest.parts += writer.finish()

    def _commit(self) -> None:
        commit_settled(self._warehouse, self._manifest, self._settings)
