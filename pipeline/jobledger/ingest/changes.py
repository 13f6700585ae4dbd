"""Tells files that were read before from those that are new, changed or copied."""

import os
import stat
from pathlib import Path

import xxhash

from jobledger.errors import UnreadableFileError, cause_of
from jobledger.ingest.discover import path_text
from jobledger.store.manifest import Given, Manifest, Reading


def latest_by_path(manifest: Manifest, kind: str) -> dict[str, Reading]:
    return {reading.path: reading for reading in manifest.readings if reading.kind == kind}


def is_unchanged(path: Path, latest: Reading | None, given: Given, reader_version: int) -> bool:
    """Judged without opening the file. A file that failed is always tried again."""
    if latest is None or latest.status == "failed":
        return False
    try:
        status = path.stat()
    except OSError:
        return False
    return (
        (status.st_size, status.st_mtime_ns) == (latest.size_bytes, latest.modified_ns)
        and given.over(latest.given) == latest.given
        and latest.reader_version == reader_version
    )


def describe_file(path: Path, kind: str, given: Given, reader_version: int) -> Reading:
    """A reading of the file as it is now, with no rows yet. It has failed if the file cannot be opened."""
    reading = Reading(
        reading_id=0, kind=kind, path=path_text(path), given=given, reader_version=reader_version
    )
    try:
        status = path.stat()
        reading.size_bytes, reading.modified_ns = status.st_size, status.st_mtime_ns
        check_is_regular(status)
        reading.digest = _digest(path)
    except (OSError, UnreadableFileError) as error:
        fail(reading, cause_of(error))
    return reading


def fail(reading: Reading, cause: str) -> None:
    reading.status, reading.messages, reading.record_count = "failed", [cause], 0
    reading.named_clusters, reading.has_unnamed_rows = [], False


def check_is_regular(status: os.stat_result) -> None:
    if stat.S_ISDIR(status.st_mode):
        raise UnreadableFileError("the folder cannot be listed")
    if not stat.S_ISREG(status.st_mode):
        raise UnreadableFileError("it is a pipe or a device; save it to a file first")


def _digest(path: Path) -> str:
    digest = xxhash.xxh3_128()
    with path.open("rb", buffering=0) as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
