"""ClusterCockpit's Parquet files: a row for each job, with its packed data.json in one cell.

A job's path is its file's, and below that the folder that it would have.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, BinaryIO

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from jobledger.errors import UnreadableFileError, cause_of
from jobledger.sources.archive.reader.folders import JobFolder, is_job_key, job_below
from jobledger.sources.archive.reader.json_file import Blob, decode_json

Opener = Callable[[str], BinaryIO]

_DATA = "metric_data_gz"
# Each column's key in meta.json. The column `exclusive` is never filled in.
_KEYS = {
    "job_id": "jobId",
    "cluster": "cluster",
    "sub_cluster": "subCluster",
    "partition": "partition",
    "project": "project",
    "user": "user",
    "job_state": "jobState",
    "start_time": "startTime",
    "duration": "duration",
    "walltime": "walltime",
    "num_nodes": "numNodes",
    "num_hwthreads": "numHwthreads",
    "num_acc": "numAcc",
    "energy": "energy",
    "smt": "smt",
    "resources_json": "resources",
    "statistics_json": "statistics",
    "tags_json": "tags",
    "meta_data_json": "metaData",
    "footprint_json": "footprint",
    "energy_footprint_json": "energyFootprint",
}
# In the others, zero stands for a key that meta.json lacked.
_ZERO_IS_A_VALUE = ("job_id", "start_time", "duration")
_READ_BUFFER_BYTES = 4 << 20

_latest = threading.local()


def is_archive_name(name: str) -> bool:
    return name.startswith("cc-archive") and name.endswith(".parquet")


def file_of(job_path: str) -> str | None:
    path = job_path.rsplit("/", 3)[0]
    return path if is_archive_name(path.rpartition("/")[2]) else None


def jobs(path: str, modified_ns: int, opener: Opener, problems: list[str]) -> Iterator[JobFolder]:
    """In the order of their rows, which is the quick one to read them in."""
    name = path.rpartition("/")[2]
    try:
        with _naming(name), opener(path) as stream:
            file = pq.ParquetFile(stream)
            rows, size_bytes = _rows_by_job(file), stream.seek(0, 2)
    except UnreadableFileError as error:
        problems.append(str(error))
        return
    if not all(is_job_key(*key) for key in rows):
        problems.append(f"{name} has rows without a valid job_id and start_time")
    for key in rows:
        if is_job_key(*key):
            yield job_below(path, *key, files=((name, size_bytes // len(rows), modified_ns),))


def opened(path: str, opener: Opener, token: int) -> "ArchiveFile":
    """A worker's next batch most often goes on where its last one ended."""
    if getattr(_latest, "key", None) != (path, token):
        if earlier := getattr(_latest, "file", None):
            earlier.close()
        _latest.key = _latest.file = None
        _latest.file, _latest.key = ArchiveFile(path, opener), (path, token)
    file: ArchiveFile = _latest.file
    return file


class ArchiveFile:
    """A file is one row group of some hundred megabytes, so the data is streamed."""

    def __init__(self, path: str, opener: Opener) -> None:
        self._name = path.rpartition("/")[2]
        with _naming(self._name):
            self._stream = opener(path)
            self._file = pq.ParquetFile(self._stream, buffer_size=_READ_BUFFER_BYTES, pre_buffer=False)
            self._rows = _rows_by_job(self._file)
        self._start_over(keeps_cells=False)

    def close(self) -> None:
        self._stream.close()

    def meta_file(self, job: JobFolder) -> Blob:
        with _naming(self._name):
            [row] = self._meta.slice(self._row_of(job), 1).to_pylist()
            document = {
                _KEYS[column]: _value(column, cell)
                for column, cell in row.items()
                if cell or (cell == 0 and column in _ZERO_IS_A_VALUE)
            }
            return Blob("its row", msgspec.json.encode(document))

    def data_file(self, job: JobFolder) -> Blob:
        row = self._row_of(job)
        if row < self._next_row and row not in self._cells:
            # Whoever goes back once would otherwise read the file again for every job.
            self._start_over(keeps_cells=True)
        while row >= self._next_row:
            self._read_on()
        return Blob(_DATA, self._cells[row] or None)

    def _start_over(self, *, keeps_cells: bool) -> None:
        self._batches = self._file.iter_batches(4, columns=[_DATA], use_threads=False)
        self._cells: dict[int, bytes | None] = {}
        self._next_row, self._keeps_cells, self._damage = 0, keeps_cells, ""

    def _read_on(self) -> None:
        if self._damage:
            raise UnreadableFileError(self._damage)
        try:
            with _naming(self._name):
                cells = next(self._batches).column(0).cast(pa.large_binary()).to_pylist()
        except UnreadableFileError as error:
            self._damage = str(error)
            raise
        if not self._keeps_cells:
            self._cells.clear()
        self._cells.update(enumerate(cells, self._next_row))
        self._next_row += len(cells)

    @cached_property
    def _meta(self) -> pa.Table:
        return self._file.read(
            [name for name in _KEYS if name in self._file.schema_arrow.names], use_threads=False
        )

    def _row_of(self, job: JobFolder) -> int:
        if (row := self._rows.get((job.job_id, int(job.start or 0)))) is None:
            raise UnreadableFileError(f"it is no longer in {self._name}")
        return row


def _rows_by_job(file: pq.ParquetFile) -> dict[tuple[Any, Any], int]:
    if missing := [name for name in ("job_id", "start_time", _DATA) if name not in file.schema_arrow.names]:
        raise ValueError(f"it has no column {missing[0]}")
    keys = file.read(["job_id", "start_time"], use_threads=False).to_pydict()
    return {key: row for row, key in enumerate(zip(keys["job_id"], keys["start_time"], strict=True))}


def _value(column: str, cell: Any) -> Any:
    if not column.endswith("_json") or not isinstance(cell, str | bytes):
        return cell
    return decode_json(cell.encode() if isinstance(cell, str) else cell, object, column)


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (OSError, pa.ArrowException, ValueError, TypeError, OverflowError, StopIteration) as error:
        raise UnreadableFileError(f"{name} cannot be read: {cause_of(error) or 'it is cut short'}") from None
