"""The archive's layout: <cluster>/<job id div 1000>/<job id mod 1000>/<start time>/{meta.json,data.json.gz}."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

META, DATA, PACKED_DATA, CLUSTER_FILE = "meta.json", "data.json", "data.json.gz", "cluster.json"
JOB_FILES = (META, PACKED_DATA, DATA)


class JobFolder(NamedTuple):
    path: str
    prefix: str
    suffix: str
    # None in the oldest archives, which lack this level.
    start: str | None
    # The name, size and time stamp of each of its files.
    files: tuple[tuple[str, int, int], ...]

    @property
    def job_id(self) -> int:
        return int(self.prefix) * 1000 + int(self.suffix)

    @property
    def data_name(self) -> str:
        """The packed file wins when there are both."""
        return PACKED_DATA if any(name == PACKED_DATA for name, _, _ in self.files) else DATA

    @property
    def has_meta(self) -> bool:
        """A row stands for both files."""
        return any(name not in (DATA, PACKED_DATA) for name, _, _ in self.files)

    @property
    def size_bytes(self) -> int:
        return sum(size for _, size, _ in self.files)


def is_job_key(job_id: object, start_epoch: object) -> bool:
    return (
        type(job_id) is int and type(start_epoch) is int and 0 <= job_id < 2**62 and 0 <= start_epoch < 2**33
    )


def job_below(path: str, job_id: int, start_epoch: int, files: tuple[tuple[str, int, int], ...]) -> JobFolder:
    """The folder that a job in a database's or a table's row would have."""
    levels = str(job_id // 1000), f"{job_id % 1000:03d}", str(start_epoch)
    return JobFolder("/".join([path, *levels]), *levels, files)


def job_folders(cluster_folder: Path) -> Iterator[JobFolder]:
    """In the order of their ids. A folder that cannot be listed stands as a job without files."""
    for prefix in _numbered_folders(str(cluster_folder)) or []:
        suffixes = _numbered_folders(prefix.path)
        if suffixes is None:
            yield JobFolder(prefix.path, prefix.name, "000", None, ())
        for suffix in suffixes or []:
            starts = _numbered_folders(suffix.path)
            if (files := _files(suffix.path)) or starts is None:
                yield JobFolder(suffix.path, prefix.name, suffix.name, None, files)
            for start in starts or []:
                yield JobFolder(start.path, prefix.name, suffix.name, start.name, _files(start.path))


def _numbered_folders(path: str) -> list[os.DirEntry[str]] | None:
    try:
        with os.scandir(path) as entries:
            folders = [entry for entry in entries if is_number(entry.name) and entry.is_dir()]
    except OSError:
        return None
    return sorted(folders, key=lambda entry: (int(entry.name), entry.name))


def is_number(name: str) -> bool:
    return name.isascii() and name.isdigit() and len(name) <= 11


def _files(folder: str) -> tuple[tuple[str, int, int], ...]:
    files = []
    for name in JOB_FILES:
        with suppress(OSError):
            status = os.stat(f"{folder}/{name}")  # noqa: PTH116  (a Path for each of millions of files is slow)
            files.append((name, status.st_size, status.st_mtime_ns))
    return tuple(files)
