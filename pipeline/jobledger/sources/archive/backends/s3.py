"""An archive in a bucket. Arrow finds the credentials as AWS's tools do, so they never pass through here."""

import os
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, BinaryIO, cast

from jobledger.errors import UnreadableFileError, cause_of
from jobledger.sources.archive.access import Access
from jobledger.sources.archive.backends.backend import FolderBackend
from jobledger.sources.archive.backends.parquet import is_archive_name
from jobledger.sources.archive.reader.folders import CLUSTER_FILE, JOB_FILES, JobFolder, is_number
from jobledger.sources.archive.reader.json_file import Blob, too_large

SCHEME = "s3://"
_CONNECT_SECONDS, _SILENT_SECONDS = 10, 60


class Bucket(FolderBackend):
    def __init__(self, path: str, access: Access) -> None:
        super().__init__(path)
        self._access = access

    def has_jobs_or_description(self) -> bool:
        names = [each.base_name for each in _listing(self.path, self._access) if each.is_file]
        return CLUSTER_FILE in names or any(map(is_archive_name, names)) or any(self._job_folders())

    def _file(self, path: str) -> Blob:
        name = path.rpartition("/")[2]
        try:
            with self._open(path) as file:
                if file.seek(0, os.SEEK_END) > self._access.max_unpacked_bytes:
                    raise UnreadableFileError(f"{name}: {too_large(self._access.max_unpacked_bytes)}")
                file.seek(0)
                return Blob(name, file.read())
        except FileNotFoundError:
            return Blob(name, None)
        except (OSError, ValueError) as error:
            raise UnreadableFileError(f"{name}: {cause_of(error)}") from None

    def _open(self, path: str) -> BinaryIO:
        return cast(BinaryIO, _file_system(self._access).open_input_file(path.removeprefix(SCHEME)))

    def _job_folders(self) -> Iterator[JobFolder]:
        """One listing for each thousand ids."""
        names = [each.base_name for each in _listing(self.path, self._access) if not each.is_file]
        for prefix in sorted(filter(is_number, names), key=int):
            folder, jobs = f"{self.path}/{prefix}", defaultdict(list)
            for each in _listing(folder, self._access, recursive=True):
                *levels, name = f"{SCHEME}{each.path}".removeprefix(f"{folder}/").split("/")
                if (
                    each.is_file
                    and name in JOB_FILES
                    and len(levels) in (1, 2)
                    and all(map(is_number, levels))
                ):
                    jobs[tuple(levels)].append((name, each.size, each.mtime_ns or 0))
            for place, files in sorted(jobs.items()):
                start = place[1] if len(place) == 2 else None
                yield JobFolder("/".join([folder, *place]), prefix, place[0], start, tuple(sorted(files)))

    def _parquet_files(self) -> list[tuple[str, int]]:
        files = [each for each in _listing(self.path, self._access) if each.is_file]
        return sorted(
            (each.base_name, each.mtime_ns or 0) for each in files if is_archive_name(each.base_name)
        )


def clusters_in(address: str, access: Access) -> list[Bucket]:
    """The prefix itself if it is one cluster's, else the clusters below it."""
    if "@" in (access.s3_endpoint or ""):
        raise UnreadableFileError("AWS_ENDPOINT_URL must not hold a user or a key")
    path = SCHEME + "/".join(filter(None, address.removeprefix(SCHEME).split("/")))
    if (itself := Bucket(path, access)).has_jobs_or_description():
        return [itself]
    names = sorted(each.base_name for each in _listing(path, access) if not each.is_file)
    children = (Bucket(f"{path}/{name}", access) for name in names if not name.startswith("."))
    return [child for child in children if child.has_jobs_or_description()]


def _listing(path: str, access: Access, *, recursive: bool = False) -> list[Any]:
    from pyarrow.fs import FileSelector

    try:
        return list(
            _file_system(access).get_file_info(FileSelector(path.removeprefix(SCHEME), recursive=recursive))
        )
    except FileNotFoundError:
        raise UnreadableFileError(
            f"there is no such bucket or prefix at {access.s3_endpoint or 'AWS'}"
        ) from None
    except (OSError, ValueError) as error:
        raise UnreadableFileError(
            f"{cause_of(error)} (asked {access.s3_endpoint or 'AWS'}; see archive.s3_endpoint, archive.s3_region "
            "and AWS_ACCESS_KEY_ID)"
        ) from None


@lru_cache(maxsize=4)
def _file_system(access: Access) -> Any:
    from pyarrow.fs import S3FileSystem

    return S3FileSystem(
        endpoint_override=access.s3_endpoint,
        region=access.s3_region,
        connect_timeout=_CONNECT_SECONDS,
        request_timeout=_SILENT_SECONDS,
    )
