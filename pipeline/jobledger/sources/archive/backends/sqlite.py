"""ClusterCockpit's SQLite archive, which is only ever opened for reading.

A cluster's path is the file's and its name. A job's is the folder that it would have below that.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import quote

import xxhash

from jobledger.errors import UnreadableFileError, cause_of
from jobledger.sources.archive.backends.backend import VERSION_FILE, Backend
from jobledger.sources.archive.reader.folders import CLUSTER_FILE, JobFolder, is_job_key, job_below
from jobledger.sources.archive.reader.json_file import Blob

_MAGIC = b"SQLite format 3\0"
_WRITE_VERSION_OFFSET, _WAL = 18, 2
_BUSY_SECONDS = 60
# No read stays open for long, since it would keep cc-backend from emptying its log.
_PAGE_JOBS = 2000
# updated_at lies behind the data in each row, so asking for it would read the whole archive every night.
_PAGE = """
    select job_id, start_time, cast(meta_json as blob), length(data_json) from jobs
    where cluster = ? and (job_id, start_time) > (?, ?) order by job_id, start_time limit ?
"""
_CELL = "select cast({} as blob) from jobs where cluster = ? and job_id = ? and start_time = ?"


class Sqlite(Backend):
    def __init__(self, database: Path, cluster: str) -> None:
        self._database, self._cluster = database, cluster
        self.path = f"{database}/{quote(cluster, safe='')}"

    @property
    def name(self) -> str:
        return self._cluster

    def version_file(self) -> Blob:
        return self._blob(VERSION_FILE, "select cast(value as blob) from metadata where key = 'version'")

    def cluster_file(self) -> Blob:
        query = "select cast(config_json as blob) from clusters where name = ?"
        return self._blob(CLUSTER_FILE, query, self._cluster)

    def jobs(self, problems: list[str]) -> Iterator[JobFolder]:
        after, odd = (float("-inf"), 0), "it has rows without a valid job_id and start_time"
        try:
            while page := _rows(self._database, _PAGE, self._cluster, *after, _PAGE_JOBS):
                for job_id, start, meta, data_bytes in page:
                    if is_job_key(job_id, start):
                        row = ("row", data_bytes or 0, xxhash.xxh3_64_intdigest(meta or b""))
                        yield job_below(self.path, job_id, start, files=(row,))
                    elif odd not in problems:
                        problems.append(odd)
                if page[-1][:2] == after:
                    raise UnreadableFileError("its index is damaged")
                after = page[-1][:2]
        except UnreadableFileError as error:
            problems.append(f"its jobs cannot all be listed: {error}")

    def meta_file(self, job: JobFolder) -> Blob:
        return self._cell("meta_json", job)

    def data_file(self, job: JobFolder) -> Blob:
        return self._cell("data_json", job)

    def _cell(self, column: str, job: JobFolder) -> Blob:
        return self._blob(column, _CELL.format(column), self._cluster, job.job_id, int(job.start or 0))

    def _blob(self, name: str, query: str, *values: Any) -> Blob:
        found = _rows(self._database, query, *values)
        return Blob(name, found[0][0] if found else None)


def is_database(path: Path) -> bool:
    return _header(path).startswith(_MAGIC)


def clusters_in(path: Path) -> list[Sqlite]:
    database = path.resolve()
    columns = {name for (name,) in _rows(database, "select name from pragma_table_info('jobs')")}
    if not columns >= {"job_id", "cluster", "start_time", "meta_json", "data_json"}:
        raise UnreadableFileError(
            "it is an SQLite database, but no job archive: it has no table jobs with meta_json and data_json. "
            "cc-backend's job.db holds no series; give the archive that its config.json names"
        )
    names = _rows(database, "select cluster from jobs union select name from clusters")
    return [Sqlite(database, name) for (name,) in names if isinstance(name, str)]


def _header(path: Path) -> bytes:
    # Opening a pipe would wait for ever.
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises for a folder that cannot be entered)
        return b""
    try:
        with path.open("rb") as file:
            return file.read(_WRITE_VERSION_OFFSET + 1)
    except OSError:
        return b""


def _rows(database: Path, query: str, *values: Any) -> list[Any]:
    # Without a writer there is no log. A reader would make one, in a folder that is not its own, and leave it there.
    is_at_rest = not Path(f"{database}-wal").exists() and _header(database).endswith(bytes([_WAL]))
    address = f"{database.as_uri()}?mode=ro&immutable={is_at_rest:d}"
    try:
        with closing(sqlite3.connect(address, timeout=_BUSY_SECONDS, uri=True)) as connection:
            return connection.execute(query, values).fetchall()
    except (sqlite3.Error, UnicodeError) as error:
        raise UnreadableFileError(f"{database.name}: {cause_of(error)}") from None
