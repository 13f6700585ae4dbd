"""Loads what is new in job archives, or a range of days again. An interrupted load keeps what it has done."""

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

from jobledger.config import Settings
from jobledger.day_ranges import DayRange
from jobledger.errors import JobledgerError, UnreadableFileError
from jobledger.ingest.archive.batch import Landed, land_batch, lost_job
from jobledger.ingest.archive.clusters import KIND, ClusterFolder, find_clusters
from jobledger.ingest.archive.progress import KnownJobs, record
from jobledger.ingest.batches import in_batches, run_batches
from jobledger.ingest.clusters import commit_settled, machine_zone
from jobledger.ingest.pools import Pool, worker_pool
from jobledger.ingest.request import sources_of
from jobledger.readers.archive.folders import META, JobFolder, job_folders
from jobledger.readers.archive.meta_file import read_meta
from jobledger.store.lock import locked
from jobledger.store.manifest import Given, Manifest, Reading, load_manifest, part_path, started_manifest
from jobledger.store.warehouse import Warehouse

log = logging.getLogger(__name__)

COMMIT_SECONDS = 2


@dataclass
class ArchiveTally:
    jobs_read: int = 0
    jobs_failed: int = 0
    samples: int = 0


def archives_to_read(
    warehouse: Warehouse, settings: Settings, paths: Sequence[str] | None, *, is_redo: bool
) -> list[str]:
    """A backfill that names no archive, nor has one in the settings, redoes those that were read before."""
    sources = sources_of(KIND, settings, paths)
    if paths is None and is_redo and not sources:
        return [reading.path for reading in load_manifest(warehouse).loaded(KIND)]
    return sources


def has_news(warehouse: Warehouse, manifest: Manifest, sources: Sequence[str], given: Given) -> bool:
    for folder in find_clusters(sources):
        reading = folder.reading(manifest, given)
        if reading not in manifest.readings:
            return True
        if not all(
            map(KnownJobs(warehouse, manifest, reading.reading_id).is_unchanged, job_folders(folder.path))
        ):
            return True
    return False


def load_archives(
    warehouse: Warehouse,
    settings: Settings,
    sources: Sequence[str],
    given: Given,
    *,
    redo: DayRange | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> ArchiveTally:
    tally = ArchiveTally()
    if not (folders := find_clusters(sources)):
        return tally
    with locked(warehouse), worker_pool(workers, settings.worker_timeout_seconds, scheduler) as pool:
        manifest = started_manifest(warehouse)
        for folder in folders:
            _FolderLoad(warehouse, settings, manifest, folder, given, tally).run(pool, redo)
    return tally


class _FolderLoad:
    def __init__(
        self,
        warehouse: Warehouse,
        settings: Settings,
        manifest: Manifest,
        folder: ClusterFolder,
        given: Given,
        tally: ArchiveTally,
    ) -> None:
        self._warehouse, self._settings, self._manifest = warehouse, settings, manifest
        self._folder, self._tally = folder, tally
        self._reading = _entered(manifest, folder.reading(manifest, given))
        self._known = KnownJobs(warehouse, manifest, self._reading.reading_id)
        self._waiting = Landed([], [])
        self._is_committing = False

    def run(self, pool: Pool, redo: DayRange | None) -> None:
        source = self._folder.source(self._warehouse, self._reading.reading_id, self._settings)
        batches = in_batches(self._jobs_to_read(redo), lambda job: job.size_bytes)
        next_commit = time.monotonic() + COMMIT_SECONDS
        try:
            for landed in run_batches(pool, partial(land_batch, source), batches, partial(lost_job, source)):
                self._take(landed)
                log.info("Reading %s: %s jobs", self._folder.name, f"{self._tally.jobs_read:,}")
                if (began := time.monotonic()) >= next_commit:
                    self._commit()
                    # However large the warehouse, committing takes a small share of the time.
                    next_commit = time.monotonic() + max(COMMIT_SECONDS, 10 * (time.monotonic() - began))
        finally:
            self._commit()

    def _jobs_to_read(self, redo: DayRange | None) -> Iterator[JobFolder]:
        jobs = job_folders(self._folder.path)
        if redo is None:
            return (job for job in jobs if not self._known.is_unchanged(job))
        stored = self._manifest.cluster_zones.get(self._folder.name)
        zone = (
            self._settings.zone_of(self._folder.name)
            or (stored and stored.timezone)
            or self._reading.given.timezone
        )
        zone_info = ZoneInfo(zone or machine_zone())
        return (job for job in jobs if (day := _start_day(job, zone_info)) and redo[0] <= day <= redo[1])

    def _take(self, landed: Landed) -> None:
        if not all(part_path(self._warehouse, part).exists() for part in landed.sample_parts):
            raise JobledgerError(f"The workers do not see the same {self._warehouse.root} as this machine")
        rows = []
        for row in landed.jobs:
            has_failed = "failure" in row
            self._tally.jobs_failed += has_failed
            self._tally.jobs_read += not has_failed
            self._tally.samples += row["sample_count"]
            if has_failed and self._known.was_sound(row):
                log.warning("%s: %s. What was read from it before stays.", row["path"], row["failure"])
            elif not self._known.failed_alike(row):
                rows.append(row)
        # In one step, so that Ctrl-C cannot part samples from their jobs.
        self._waiting = Landed(self._waiting.jobs + rows, self._waiting.sample_parts + landed.sample_parts)

    def _commit(self) -> None:
        # After a commit that was interrupted, the manifest in memory is half changed and must not be saved.
        if self._is_committing:
            return
        self._is_committing = True
        record(self._warehouse, self._manifest, self._reading, self._known, self._waiting)
        commit_settled(self._warehouse, self._manifest, self._settings)
        self._waiting, self._is_committing = Landed([], []), False


def _entered(manifest: Manifest, reading: Reading) -> Reading:
    if not reading.reading_id:
        reading.reading_id = manifest.take_reading_id()
        manifest.readings.append(reading)
    manifest.readings = [
        reading if each.reading_id == reading.reading_id else each for each in manifest.readings
    ]
    return reading


def _start_day(job: JobFolder, zone: ZoneInfo) -> date | None:
    try:
        start = int(job.start) if job.start else read_meta(Path(job.path, META)).get("start_epoch")
    except UnreadableFileError:
        return None
    return None if start is None else datetime.fromtimestamp(start, zone).date()
