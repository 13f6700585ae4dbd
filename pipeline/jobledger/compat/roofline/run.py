"""Writes the script's files for every job of a cluster that is not done yet."""

import importlib.util
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from jobledger.compat.roofline.batch import JobResult, Task, write_batch
from jobledger.compat.roofline.done_list import DoneList
from jobledger.config import Settings
from jobledger.errors import JobledgerError
from jobledger.ingest.batches import in_batches, run_batches
from jobledger.ingest.pools import worker_pool
from jobledger.sources.archive.clusters import ClusterFolder, find_clusters
from jobledger.sources.archive.reader.folders import JobFolder

SAVE_SECONDS = 10


def the_cluster(base_path: Path, settings: Settings) -> ClusterFolder:
    folders = find_clusters(str(base_path), settings)
    if len(folders) > 1:
        folders = [folder for folder in folders if next(folder.jobs(), None)] or folders
    if not folders:
        raise JobledgerError(f"{base_path} is not a cluster's folder in a job archive")
    if len(folders) > 1:
        names = ", ".join(folder.backend.name for folder in folders)
        raise JobledgerError(
            f"{base_path} holds several clusters ({names}); name one's folder with --base-path"
        )
    [folder] = folders
    if not folder.description.sub_clusters and not (
        folder.name in settings.clusters and settings.clusters[folder.name].peaks
    ):
        raise JobledgerError(
            f"{folder.path}: {folder.warnings[0] if folder.warnings else 'cluster.json has no subClusters'}. "
            f"The settings can give them, in [clusters.{folder.name}.peaks.<subcluster>]."
        )
    return folder


def write_dataframes(task: Task, done_file: Path, processes: int | None) -> Iterator[JobResult]:
    if task.save_format == "hdf5" and not importlib.util.find_spec("tables"):
        raise JobledgerError("--save-format hdf5 needs PyTables: install jobledger with the extra [hdf5]")
    done = DoneList(done_file)
    batches = in_batches((job for job in task.folder.jobs() if job not in done), lambda job: job.size_bytes)
    saved_at = time.monotonic()
    try:
        with worker_pool(
            processes, task.settings.worker_timeout_seconds, needs_pandas=task.save_format != "parquet"
        ) as pool:
            for results in run_batches(pool, partial(write_batch, task), batches, _lost):
                # A job without a file is tried again: its data, or the peaks, may have been mended.
                done.add(result.job for result in results if result.status == "written")
                yield from results
                if time.monotonic() - saved_at > SAVE_SECONDS:
                    done.save()
                    saved_at = time.monotonic()
    finally:
        done.save()
    if task.folder.problems:
        raise JobledgerError(f"{task.folder.path}: {'; '.join(task.folder.problems)}")


def _lost(job: JobFolder, cause: str) -> list[JobResult]:
    return [JobResult(job, "failed", cause)]
