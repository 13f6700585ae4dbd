"""Has workers read the jobs of one cluster's folder, and commits them as they come."""

import logging
import time
from collections.abc import Iterator
from datetime import date, datetime
from functools import partial
from zoneinfo import ZoneInfo

from jobledger.day_ranges import DayRange
from jobledger.errors import JobledgerError, UnreadableFileError
from jobledger.ingest.batches import in_batches, run_batches
from jobledger.ingest.clusters import commit_settled, machine_zone
from jobledger.ingest.pools import Pool
from jobledger.ingest.remarks import FAILURE, Remark, said_once
from jobledger.ingest.source import Load
from jobledger.sources.archive.backends.backend import Backend
from jobledger.sources.archive.batch import LandedJobs, land_batch, lost_job
from jobledger.sources.archive.clusters import ClusterFolder
from jobledger.sources.archive.progress import KnownJobs, record
from jobledger.sources.archive.reader.folders import JobFolder
from jobledger.sources.archive.reader.meta_file import read_meta
from jobledger.store.manifest import (
    Manifest,
    SourceFile,
    part_path,
)

log = logging.getLogger(__name__)

COMMIT_SECONDS = 2


class FolderLoad:
    def __init__(self, load: Load, manifest: Manifest, folder: ClusterFolder, known: KnownJobs) -> None:
        self._warehouse, self._settings = load.warehouse, load.settings
        self._tally, self._days = load.tally, load.request.days
        self._manifest, self._folder, self._known = manifest, folder, known
        self._file = _entered(manifest, folder.entry(manifest, load.options))
        self._waiting = LandedJobs([], [])
        self._is_committing = False
        self._no_longer_readable: list[Remark] = []

    def run(self, pool: Pool, changed_jobs: Iterator[JobFolder]) -> None:
        context = self._folder.context(self._warehouse, self._file.reading_id, self._settings)
        batches = in_batches(
            self._jobs_of(self._days) if self._days else changed_jobs, lambda job: job.size_bytes
        )
        next_commit = time.monotonic() + COMMIT_SECONDS
        try:
            for landed in run_batches(
                pool, partial(land_batch, context), batches, partial(lost_job, context)
            ):
                self._take(landed)
                log.info("Reading %s: %s jobs", self._folder.name, f"{self._tally['jobs_read']:,}")
                if (began := time.monotonic()) >= next_commit:
                    self._commit()
                    # However large the warehouse, committing takes a small share of the time.
                    next_commit = time.monotonic() + max(COMMIT_SECONDS, 10 * (time.monotonic() - began))
        finally:
            self._commit()
            for line in said_once(self._no_longer_readable):
                log.warning("%s", line)

    def _jobs_of(self, days: DayRange) -> Iterator[JobFolder]:
        stored = self._manifest.cluster_zones.get(self._folder.name)
        name = (
            self._settings.zone_of(self._folder.name)
            or (stored and stored.timezone)
            or self._file.options.timezone
        )
        zone, jobs = ZoneInfo(name or machine_zone()), self._folder.jobs()
        return (
            job
            for job in jobs
            if (day := _start_day(self._folder.backend, job, zone)) and days[0] <= day <= days[1]
        )

    def _take(self, landed: LandedJobs) -> None:
        if not all(part_path(self._warehouse, part).exists() for part in landed.sample_parts):
            raise JobledgerError(f"The workers do not see the same {self._warehouse.root} as this machine")
        rows = []
        for row in landed.jobs:
            has_failed = "failure" in row
            self._tally["jobs_failed"] += has_failed
            self._tally["jobs_read"] += not has_failed
            self._tally["samples"] += row["sample_count"]
            if has_failed and self._known.was_sound(row):
                text = f"{row['failure']}. What was read before stays."
                self._no_longer_readable.append(Remark(FAILURE, row["path"], text))
            elif not self._known.failed_alike(row):
                rows.append(row)
        # In one step, so that Ctrl-C cannot part samples from their jobs.
        self._waiting = LandedJobs(
            self._waiting.jobs + rows, self._waiting.sample_parts + landed.sample_parts
        )

    def _commit(self) -> None:
        # After a commit that was interrupted, the manifest in memory is half changed and must not be saved.
        if self._is_committing:
            return
        self._is_committing = True
        self._file.messages = self._folder.warnings + self._folder.problems
        record(self._warehouse, self._manifest, self._file, self._known, self._waiting)
        commit_settled(self._warehouse, self._manifest, self._settings)
        self._waiting, self._is_committing = LandedJobs([], []), False


def _entered(manifest: Manifest, file: SourceFile) -> SourceFile:
    if not file.reading_id:
        file.reading_id = manifest.take_reading_id()
        manifest.files.append(file)
    manifest.files = [file if each.reading_id == file.reading_id else each for each in manifest.files]
    return file


def _start_day(backend: Backend, job: JobFolder, zone: ZoneInfo) -> date | None:
    try:
        start = int(job.start) if job.start else read_meta(backend.meta_file(job)).get("start_epoch")
    except UnreadableFileError:
        return None
    return None if start is None else datetime.fromtimestamp(start, zone).date()
