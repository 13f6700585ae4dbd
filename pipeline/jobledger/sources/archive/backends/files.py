"""An archive on a file system."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from jobledger.errors import UnreadableFileError, cause_of
from jobledger.sources.archive.backends.backend import FolderBackend
from jobledger.sources.archive.backends.parquet import is_archive_name
from jobledger.sources.archive.reader.folders import CLUSTER_FILE, JobFolder, job_folders


class Files(FolderBackend):
    def _file(self, path: str) -> Path:
        return Path(path)

    def _open(self, path: str) -> BinaryIO:
        return Path(path).open("rb")

    def _job_folders(self) -> Iterator[JobFolder]:
        return job_folders(Path(self.path))

    def _parquet_files(self) -> list[tuple[str, int]]:
        try:
            return [(path.name, path.stat().st_mtime_ns) for path in _parquet_paths(Path(self.path))]
        except OSError as error:
            raise UnreadableFileError(cause_of(error)) from None


def clusters_in(path: Path) -> list[Files]:
    """The folder itself if it is one cluster's, else the clusters in it."""
    if _is_cluster_folder(path):
        return [Files(str(path.resolve()))]
    children = sorted(path.iterdir()) if path.is_dir() else []
    return [
        Files(str(child.resolve()))
        for child in children
        if not child.name.startswith(".") and _is_cluster_folder(child)
    ]


def _is_cluster_folder(path: Path) -> bool:
    if os.path.exists(path / CLUSTER_FILE) or any(job.files for job in job_folders(path)):  # noqa: PTH110
        return True
    try:
        return bool(_parquet_paths(path))
    except OSError:
        return False


def _parquet_paths(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if is_archive_name(path.name) and path.is_file())
