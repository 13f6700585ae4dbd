"""What every back end offers, and what the two with folders share."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import BinaryIO

from jobledger.errors import UnreadableFileError
from jobledger.sources.archive.backends import parquet
from jobledger.sources.archive.reader.folders import CLUSTER_FILE, META, JobFolder
from jobledger.sources.archive.reader.json_file import Stored

VERSION_FILE = "version.txt"


class Backend(ABC):
    """One cluster's part of an archive. It is sent to workers, so it holds nothing open."""

    path: str

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @abstractmethod
    def version_file(self) -> Stored: ...

    @abstractmethod
    def cluster_file(self) -> Stored: ...

    @abstractmethod
    def jobs(self, problems: list[str]) -> Iterator[JobFolder]:
        """What hides jobs from the list goes into `problems`."""

    @abstractmethod
    def meta_file(self, job: JobFolder) -> Stored: ...

    @abstractmethod
    def data_file(self, job: JobFolder) -> Stored: ...


class FolderBackend(Backend):
    """A folder with the file layout, or with Parquet files, or with both."""

    def __init__(self, path: str) -> None:
        self.path = path
        # A worker may outlive the run, and must not take its open Parquet file into the next.
        self._token = uuid.uuid4().int

    @abstractmethod
    def _file(self, path: str) -> Stored: ...

    @abstractmethod
    def _open(self, path: str) -> BinaryIO: ...

    @abstractmethod
    def _job_folders(self) -> Iterator[JobFolder]: ...

    @abstractmethod
    def _parquet_files(self) -> list[tuple[str, int]]:
        """The name and time stamp of each."""

    def version_file(self) -> Stored:
        return self._file(f"{self.path.rpartition('/')[0]}/{VERSION_FILE}")

    def cluster_file(self) -> Stored:
        return self._file(f"{self.path}/{CLUSTER_FILE}")

    def jobs(self, problems: list[str]) -> Iterator[JobFolder]:
        try:
            yield from self._job_folders()
            files = self._parquet_files()
        except UnreadableFileError as error:
            problems.append(f"its jobs cannot all be listed: {error}")
            return
        for name, modified_ns in files:
            yield from parquet.jobs(f"{self.path}/{name}", modified_ns, self._open, problems)

    def meta_file(self, job: JobFolder) -> Stored:
        if path := parquet.file_of(job.path):
            return parquet.opened(path, self._open, self._token).meta_file(job)
        return self._file(f"{job.path}/{META}")

    def data_file(self, job: JobFolder) -> Stored:
        if path := parquet.file_of(job.path):
            return parquet.opened(path, self._open, self._token).data_file(job)
        return self._file(f"{job.path}/{job.data_name}")
