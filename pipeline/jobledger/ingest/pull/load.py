"""Pulls from sacct, one window at a time. Each is committed, so a failure loses nothing and the next pull goes on."""

import logging
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pyarrow as pa

from jobledger.config import Settings
from jobledger.day_ranges import DayRange, as_ranges, days_in, range_text
from jobledger.errors import JobledgerError
from jobledger.ingest.clusters import commit_settled
from jobledger.ingest.pools import usable_cpus
from jobledger.ingest.pull.doubts import doubts_about
from jobledger.ingest.pull.nodes import ask_nodes
from jobledger.ingest.pull.records import DIGEST_TABLE, Records, stored_digests
from jobledger.ingest.pull.targets import Target, days_to_catch_up, pull_targets
from jobledger.ingest.sacct_file import land_export
from jobledger.ingest.slurm import SlurmError
from jobledger.store.database import open_published
from jobledger.store.lock import locked
from jobledger.store.manifest import Given, PullState, Reading, started_manifest
from jobledger.store.parts import PartWriter
from jobledger.store.warehouse import Warehouse

log = logging.getLogger(__name__)

IDS_IN_ONE_CALL = 500


@dataclass
class Pulled:
    days: set[date] = field(default_factory=set)
    records: int = 0
    new_records: int = 0
    rejected_rows: int = 0


def pull(
    warehouse: Warehouse,
    settings: Settings,
    given: Given,
    days: DayRange | None = None,
    now: datetime | None = None,
) -> Pulled:
    """Without `days`, whatever is missing. A cluster that fails does not keep the others from being asked."""
    tally, failures = Pulled(), []
    with locked(warehouse):
        for target in pull_targets(settings, started_manifest(warehouse), given):
            try:
                _Pull(warehouse, settings, target, given, tally, now or datetime.now(UTC)).run(days)
            except SlurmError as error:
                failures.append(f"{target.path}: {error}")
    if failures:
        raise JobledgerError(
            f"{'; '.join(failures)}. The published tables are unchanged, and the next pull fills the gap."
        )
    return tally


class _Pull:
    def __init__(
        self,
        warehouse: Warehouse,
        settings: Settings,
        target: Target,
        given: Given,
        tally: Pulled,
        now: datetime,
    ) -> None:
        self._warehouse, self._settings, self._target, self._tally = warehouse, settings, target, tally
        self._now = now.astimezone(target.zone)
        self._manifest = manifest = started_manifest(warehouse)
        self._state = manifest.pulls.setdefault(target.path, PullState())
        if not any(reading.path == target.path for reading in manifest.readings):
            manifest.readings.append(
                Reading(reading_id=manifest.take_reading_id(), kind="sacct", path=target.path)
            )
        self._reading = next(reading for reading in manifest.readings if reading.path == target.path)
        self._reading.given = Given(given.timezone).over(self._reading.given)
        self._records = Records(target.slurm, settings.pull, stored_digests(warehouse, manifest))

    def run(self, days: DayRange | None) -> None:
        today = self._now.date()
        if days is None:
            wanted = days_to_catch_up(self._state, self._settings, self._now)
        else:
            last = min(days[1], today)
            wanted = days_in([(days[0] if days[0] > date.min else self._settings.first_day or last, last)])
        for first, last in as_ranges(wanted, self._settings.pull.window_days):
            log.info("Asking sacct for %s", range_text((first, last)))
            self._land(
                [
                    "-S",
                    f"{first}T00:00:00",
                    "-E",
                    "now" if last == today else f"{last + timedelta(1)}T00:00:00",
                ]
            )
            self._state.whole_days = list(
                as_ranges(days_in([*self._state.whole_days, (first, last)]) - {today})
            )
            self._tally.days |= days_in([(first, last)])
            self._commit()
        ids = self._unanswered_ids()
        for start in range(0, len(ids), IDS_IN_ONE_CALL):
            self._land(["-j", ",".join(ids[start : start + IDS_IN_ONE_CALL])])
        self._reading.messages = [*self._record_nodes(), *doubts_about(self._target.slurm, self._records)]
        if today in wanted:
            self._state.pulled_at = self._now.replace(microsecond=0)
        self._tally.records += self._records.count
        self._commit()

    def _land(self, selection: list[str]) -> None:
        reading = self._reading
        with tempfile.TemporaryDirectory(prefix="jobledger-") as folder:
            digests, line_count = self._records.fetch(selection, path := Path(folder, "sacct.txt"))
            if not len(digests):
                return
            found = Reading(reading_id=reading.reading_id, kind=reading.kind, path=reading.path)
            parts = land_export(self._warehouse, path, found, usable_cpus(), self._state.line_count)
        if found.status == "failed":
            raise SlurmError(f"sacct's answer cannot be read: {found.messages[0]}")
        self._manifest.parts += parts
        self._add_part(DIGEST_TABLE, digests)
        self._state.line_count += line_count
        reading.record_count += found.record_count
        reading.reject_count += found.reject_count
        reading.named_clusters = sorted({*reading.named_clusters, *found.named_clusters})
        reading.has_unnamed_rows |= found.has_unnamed_rows
        reading.read_at = found.read_at
        self._tally.new_records += found.record_count
        self._tally.rejected_rows += found.reject_count

    def _unanswered_ids(self) -> list[str]:
        """Runs that the ledger has as unfinished, and that no window has shown."""
        query = "select distinct job_id_raw from jobs where not is_finished and list_contains(?, cluster)"
        with suppress(JobledgerError), open_published(self._warehouse) as connection:
            ids = {
                job or "" for (job,) in connection.execute(query, [sorted(self._reading.clusters)]).fetchall()
            }
            return sorted(
                filter(str.isdecimal, ids - self._records.finished_ids - self._records.unfinished.keys())
            )
        return []

    def _record_nodes(self) -> list[str]:
        try:
            nodes, digest = ask_nodes(self._target.slurm, int(self._now.timestamp()))
        except SlurmError as error:
            return [f"the nodes were not recorded: {error}"]
        if digest != self._state.nodes_digest:
            self._add_part("sinfo_nodes", nodes)
            self._state.nodes_digest = digest
        return []

    def _add_part(self, table: str, rows: pa.Table) -> None:
        writer = PartWriter(self._warehouse, table)
        writer.write(rows, self._reading.reading_id)
        self._manifest.parts += writer.finish()

    def _commit(self) -> None:
        commit_settled(self._warehouse, self._manifest, self._settings)
