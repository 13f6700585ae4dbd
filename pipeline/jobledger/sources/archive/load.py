"""Loads what is new in job archives, or a range of days again. An interrupted load keeps what it has done."""

import dataclasses
import itertools
import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from jobledger.errors import JobledgerError, UnreadableFileError, WrongCallError
from jobledger.formats.numbers import counted
from jobledger.ingest.addresses import is_address
from jobledger.ingest.discover import path_text
from jobledger.ingest.outcome import Outcome
from jobledger.ingest.pools import worker_pool
from jobledger.ingest.signs import right_flag
from jobledger.ingest.source import Load, Request
from jobledger.sources.archive.backends.parquet import is_archive_name
from jobledger.sources.archive.clusters import ClusterFolder, find_clusters
from jobledger.sources.archive.folder_load import FolderLoad
from jobledger.sources.archive.progress import KnownJobs
from jobledger.sources.archive.reader.folders import JobFolder
from jobledger.sources.archive.source import SOURCE
from jobledger.store.damage import damaged_parts
from jobledger.store.database import Connection, open_published
from jobledger.store.manifest import Manifest, Part, SourceFile, started_manifest
from jobledger.store.parts import commit

_NO_JOBS = "it has no jobs: neither folders such as CLUSTER/1403/244/START, nor cc-archive-*.parquet, nor rows in SQLite"
_BUCKET = re.compile(r"s3://[\w.-]+(/[^?@]*)?")
_GPU_PROBLEMS = """
    select folder, gpu_problem, count(*) from archive_jobs, unnest(?::varchar[]) as folders (folder)
    where gpu_problem is not null and starts_with(path, folder || '/')
    group by all order by count(*) desc, folder, gpu_problem limit 5
"""
_FAILED_JOBS = "select path, reason from rejects, unnest(?::varchar[]) as folders (folder) where starts_with(path, folder || '/')"


class ArchiveLoad(Load):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        # Before the run is recorded with its flags.
        for address in filter(is_address, request.paths_of(SOURCE.name)):
            if not _BUCKET.fullmatch(address):
                raise WrongCallError(
                    "An archive's address is s3://BUCKET/PREFIX. The server goes into the setting archive.s3_endpoint, "
                    "and the keys into AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
                )
        self._unreadable: dict[str, str] = {}
        self.tally = dict.fromkeys(["jobs_read", "jobs_failed", "samples"], 0)
        self._found: dict[str, list[ClusterFolder]] = {}
        self._planned: list[tuple[ClusterFolder, KnownJobs, Iterator[JobFolder]]] = []

    def plan(self, manifest: Manifest) -> bool:
        """The walk stops at each folder's first news, and `run` goes on from there."""
        paths = self.request.paths_of(SOURCE.name)
        # A backfill that names no archive, nor has one in the settings, redoes those that were read before.
        if self.request.days and self.request.paths is None and not paths:
            paths = [file.path for file in manifest.loaded(SOURCE.name)]
        self._found = {asked_path: self._find(asked_path) for asked_path in paths}
        for folder in {each.path: each for found in self._found.values() for each in found}.values():
            entry = folder.entry(manifest, self.options)
            # With a damaged part, what is new cannot be told. The archive keeps it until the part is mended.
            if any(entry.reading_id in part.reading_ids for part in damaged_parts(self.warehouse, manifest)):
                continue
            known = KnownJobs(self.warehouse, manifest, entry.reading_id)
            jobs = itertools.filterfalse(known.is_unchanged, folder.jobs())
            first = [] if self.request.days else list(itertools.islice(jobs, 1))
            # The walk may have met a damaged file, or found one mended.
            if first or self.request.days or folder.entry(manifest, self.options) not in manifest.files:
                self._planned.append((folder, known, itertools.chain(first, jobs)))
        return bool(self._planned or (paths and self.request.days))

    def _find(self, asked_path: str) -> list[ClusterFolder]:
        try:
            return find_clusters(asked_path, self.settings)
        except UnreadableFileError as error:
            self._unreadable[asked_path] = str(error)
            return []

    def run(self) -> None:
        manifest = started_manifest(self.warehouse)
        with worker_pool(
            self.request.workers, self.settings.worker_timeout_seconds, self.request.scheduler
        ) as pool:
            for folder, known, jobs in self._planned:
                FolderLoad(self, manifest, folder, known).run(pool, jobs)

    def read_again(self, files: list[SourceFile], damaged: list[Part]) -> None:
        whole = [file.path for file in files if file.kind == SOURCE.name and self._has_every_job(file)]
        if not whole:
            return
        manifest = started_manifest(self.warehouse)
        for file in manifest.loaded(SOURCE.name):
            if file.path in whole:
                file.reading_id, file.record_count, file.reject_count = manifest.take_reading_id(), 0, 0
        commit(self.warehouse, manifest)
        self.request = dataclasses.replace(self.request, paths=whole)
        self.plan_and_run()

    def _has_every_job(self, file: SourceFile) -> bool:
        """Archives are pruned, and the published tables know what this one once had."""
        with suppress(JobledgerError), open_published(self.warehouse) as connection:
            known = connection.execute(
                "select path from archive_jobs where starts_with(path, ?)", [f"{file.path}/"]
            ).fetchall()
            present = {
                path_text(job.path) for each in self._find(file.path) for job in each.jobs() if job.has_meta
            }
            return len(known) == file.record_count - file.reject_count and all(
                path in present for (path,) in known
            )
        return False

    def report(self, outcome: Outcome, connection: Connection) -> None:
        entries: dict[str, SourceFile] = {}
        for asked_path, folders in self._found.items():
            entries |= (own := outcome.entries({SOURCE.name}, [each.path for each in folders]))
            job_count, rejected = _counts(own.values())
            has_problems = any(folder.problems for folder in folders)
            if not own:
                self._complain(outcome, asked_path)
            elif not job_count:
                outcome.warnings.append((asked_path, _NO_JOBS))
            outcome.has_rejects |= has_problems
            outcome.has_failed |= job_count == rejected and (job_count > 0 or has_problems)
        if entries:
            (job_count, rejected), read = _counts(entries.values()), self.tally["jobs_read"]
            outcome.lines.append(
                f"Archived jobs: {read:,} read ({counted(self.tally['samples'], 'sample')}), "
                f"{job_count - read - rejected:,} unchanged, {rejected:,} rejected"
            )
            outcome.has_rejects |= rejected > 0
            outcome.failures += connection.execute(_FAILED_JOBS, [list(entries)]).fetchall()
            outcome.warn_of(entries.values())
            for path, problem, count in connection.execute(_GPU_PROBLEMS, [list(entries)]).fetchall():
                outcome.warnings.append(
                    (path, f"{counted(count, 'job')} with GPU metrics left out: {problem}")
                )

    def _complain(self, outcome: Outcome, asked_path: str) -> None:
        cause = "it is neither a job archive nor a cluster's folder in one"
        if asked_path in self._unreadable or is_address(asked_path):
            outcome.complaints.append(f"Cannot read {asked_path}: {self._unreadable.get(asked_path, cause)}.")
            outcome.has_failed = True
        elif is_archive_name(asked_path.rpartition("/")[2]):
            outcome.complaints.append(
                f"Cannot read {asked_path}: give the folder that holds it and its cluster.json."
            )
            outcome.has_failed = True
        else:
            advice = right_flag(asked_path, SOURCE.name, self.request.claims)
            outcome.complain_of(asked_path, {SOURCE.name}, advice or cause)


def _counts(entries: Collection[SourceFile]) -> tuple[int, int]:
    return sum(each.record_count for each in entries), sum(each.reject_count for each in entries)
