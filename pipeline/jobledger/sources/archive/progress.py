"""Which archived jobs are loaded. The raw table of jobs is itself the record of progress."""

import numpy as np
import pyarrow.parquet as pq

from jobledger.sources.archive.batch import JobRow, LandedJobs, signature
from jobledger.sources.archive.reader.folders import JobFolder
from jobledger.sources.archive.tables import RAW_TABLES
from jobledger.store.manifest import Manifest, Part, SourceFile, part_path
from jobledger.store.parts import drop_rows
from jobledger.store.raw_writer import RawWriter
from jobledger.store.warehouse import Warehouse


class KnownJobs:
    """The jobs of one cluster folder at the start of a load, at 16 bytes for each that is sound."""

    def __init__(self, warehouse: Warehouse, manifest: Manifest, reading_id: int) -> None:
        keys, signatures = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        # The signature and the cause of each job that failed, by its key.
        self.failures: dict[int, tuple[int, str]] = {}
        for part in manifest.parts:
            if part.table != "archive_jobs" or reading_id not in part.reading_ids:
                continue
            with pq.ParquetFile(part_path(warehouse, part)) as file:
                rows = file.read(["reading_id", "archive_key", "signature", "failure"])
            is_own, is_sound = (
                np.asarray(rows["reading_id"]) == reading_id,
                np.asarray(rows["failure"].is_null()),
            )
            keys.append(np.asarray(rows["archive_key"])[is_own & is_sound])
            signatures.append(np.asarray(rows["signature"])[is_own & is_sound])
            for row in rows.filter(is_own & ~is_sound).to_pylist():
                self.failures[row["archive_key"]] = row["signature"], row["failure"]
        self._keys, self._signatures = np.sort(np.concatenate(keys)), np.sort(np.concatenate(signatures))

    def is_unchanged(self, job: JobFolder) -> bool:
        """A job that failed is always tried again: it may have been half written."""
        return _holds(self._signatures, signature(job))

    def was_sound(self, row: JobRow) -> bool:
        return _holds(self._keys, row["archive_key"])

    def failed_alike(self, row: JobRow) -> bool:
        return self.failures.get(row["archive_key"]) == (row["signature"], row.get("failure"))


def _holds(ordered: np.ndarray, value: int) -> bool:
    index = ordered.searchsorted(value)
    return bool(index < len(ordered) and ordered[index] == value)


def write_jobs(warehouse: Warehouse, rows: list[JobRow], reading_id: int) -> list[Part]:
    writer = RawWriter(warehouse, RAW_TABLES)
    writer.add("archive_jobs", reading_id, rows)
    return writer.finish()


def record(
    warehouse: Warehouse, manifest: Manifest, file: SourceFile, known: KnownJobs, landed: LandedJobs
) -> None:
    """Put the jobs and their samples into the manifest, in place of what it had of them."""
    were_sound = [row["archive_key"] for row in landed.jobs if known.was_sound(row)]
    had_failed = [row["archive_key"] for row in landed.jobs if row["archive_key"] in known.failures]
    for table in ("archive_samples", "archive_gpu_samples"):
        drop_rows(warehouse, manifest, table, "archive_key", were_sound)
    drop_rows(warehouse, manifest, "archive_jobs", "archive_key", were_sound + had_failed)
    manifest.parts += landed.sample_parts + write_jobs(warehouse, landed.jobs, file.reading_id)
    file.record_count += len(landed.jobs) - len(were_sound) - len(had_failed)
    file.reject_count += sum("failure" in row for row in landed.jobs) - len(had_failed)
    file.named_clusters = sorted({*file.named_clusters, *(row["cluster"] for row in landed.jobs)})
