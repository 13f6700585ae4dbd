"""Loads files that each belong to a job, of which there are many: logs and monitor files.

A file that has grown replaces its own reading. One that was overwritten adds another.
"""

import logging
import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec
import xxhash

from jobledger.config import Settings
from jobledger.errors import UnreadableFileError, cause_of
from jobledger.ingest.batches import in_batches, run_batches
from jobledger.ingest.changes import check_is_regular, fail, latest_by_path
from jobledger.ingest.clusters import commit_settled
from jobledger.ingest.discover import find_files, path_text, source_root
from jobledger.ingest.pools import worker_pool
from jobledger.store.lock import locked
from jobledger.store.manifest import Given, Manifest, Part, Reading, started_manifest
from jobledger.store.warehouse import Warehouse

log = logging.getLogger(__name__)

SAMPLED_BYTES = 4096

Files = Iterable[tuple[Path, Reading]]


@dataclass(frozen=True)
class FileKind:
    name: str
    name_pattern: re.Pattern[str]
    # Stands for the reader and its settings. When it changes, the files are read again.
    reader_version: int
    # The most that is read of one file, to size the batches.
    max_read_bytes: int
    # Runs in a worker. It fills in each reading, or fails it, and returns the parts that it wrote.
    land: Callable[[Warehouse, Files], list[Part]]


class Task(NamedTuple):
    # Text, which travels to a worker faster than a Path.
    path: str
    reading: Reading
    previous: Reading | None


class Landed(NamedTuple):
    readings: list[Reading]
    replaced_ids: list[int]
    parts: list[Part]


def files_to_read(
    warehouse: Warehouse, manifest: Manifest, kind: FileKind, sources: Sequence[str], given: Given
) -> list[Task]:
    """Judged without opening any. A file that could not even be opened is always tried again."""
    latest = latest_by_path(manifest, kind.name)
    loaded = {reading.path: reading for reading in manifest.loaded(kind.name)}
    roots: dict[Path, str] = {}
    for source in sources:
        root = path_text(source_root(source))
        for path in find_files(source, warehouse, kind.name_pattern):
            roots[path] = min(root, roots.get(path, root), key=len)
    tasks = []
    for path, root in roots.items():
        # latest.out, beside the file that it points to.
        if path.is_symlink() and Path(os.path.realpath(path)) in roots and path.exists():
            continue
        reading = _describe(path, kind, root, given, known := latest.get(path_text(path)))
        if not (known and known.digest and _what_was_read(known) == _what_was_read(reading)):
            tasks.append(Task(str(path), reading, loaded.get(reading.path)))
    return tasks


def _describe(path: Path, kind: FileKind, root: str, given: Given, known: Reading | None) -> Reading:
    reading = Reading(
        reading_id=0,
        kind=kind.name,
        path=path_text(path),
        root=root,
        given=given,
        reader_version=kind.reader_version,
    )
    if known:
        # Naming one log again does not take away the phase that its folder gave it.
        reading.root, reading.given = min(root, known.root or root, key=len), given.over(known.given)
        reading.joined_cluster = known.joined_cluster
    try:
        status = path.stat()
        reading.size_bytes, reading.modified_ns = status.st_size, status.st_mtime_ns
        check_is_regular(status)
    except (OSError, UnreadableFileError) as error:
        fail(reading, cause_of(error))
    return reading


def _what_was_read(reading: Reading) -> tuple[object, ...]:
    return reading.size_bytes, reading.modified_ns, reading.root, reading.given, reading.reader_version


def load_files(
    warehouse: Warehouse,
    settings: Settings,
    kind: FileKind,
    sources: Sequence[str],
    given: Given,
    workers: int | None = None,
) -> list[Reading]:
    """Returns the readings of the files that had to be opened."""
    if not sources:
        return []
    with locked(warehouse), worker_pool(workers, settings.worker_timeout_seconds) as pool:
        manifest = started_manifest(warehouse)
        tasks = files_to_read(warehouse, manifest, kind, sources, given)
        for task in tasks:
            task.reading.reading_id = manifest.take_reading_id()
        batches = in_batches(tasks, lambda task: min(task.reading.size_bytes, kind.max_read_bytes))
        done = Landed([], [], [])
        for landed in run_batches(pool, partial(_land, warehouse, kind.land), batches, _lost):
            done.readings.extend(landed.readings)
            done.replaced_ids.extend(landed.replaced_ids)
            done.parts.extend(landed.parts)
            log.info("Reading %s: %s of %s files", kind.name, f"{len(done.readings):,}", f"{len(tasks):,}")
        if tasks:
            _enter(manifest, kind.name, done)
            commit_settled(warehouse, manifest, settings)
        return done.readings


def _land(warehouse: Warehouse, land: Callable[[Warehouse, Files], list[Part]], tasks: list[Task]) -> Landed:
    continued: dict[int, int] = {}
    for path, reading, previous in tasks:
        if reading.status == "failed":
            continue
        try:
            reading.digest = _digest(path, reading.size_bytes)
            if previous and _digest(path, previous.size_bytes) == previous.digest:
                continued[reading.reading_id] = previous.reading_id
        except OSError as error:
            fail(reading, cause_of(error))
    parts = land(
        warehouse, [(Path(task.path), task.reading) for task in tasks if task.reading.status != "failed"]
    )
    readings = [task.reading for task in tasks]
    replaced = [
        continued[each.reading_id]
        for each in readings
        if each.status == "loaded" and each.reading_id in continued
    ]
    return Landed(readings, replaced, parts)


def _digest(path: str, size_bytes: int) -> str:
    """Of the first and last bytes that the file had at that size, which tells growing from being overwritten."""
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        head = file.read(min(size_bytes, SAMPLED_BYTES))
        file.seek(max(size_bytes - SAMPLED_BYTES, len(head)))
        return xxhash.xxh3_64_hexdigest(head + file.read(size_bytes - file.tell()), seed=size_bytes)


def _lost(task: Task, cause: str) -> Landed:
    fail(task.reading, cause)
    return Landed([task.reading], [], [])


def _enter(manifest: Manifest, kind: str, landed: Landed) -> None:
    failures = {
        each.path: each for each in manifest.readings if each.kind == kind and each.status == "failed"
    }
    # The same failure every night is no reason to build the tables again.
    news = [
        reading
        for reading in sorted(landed.readings, key=lambda reading: reading.reading_id)
        if not (known := failures.get(reading.path))
        or known != msgspec.structs.replace(reading, reading_id=known.reading_id, read_at=known.read_at)
    ]
    dropped = {
        *landed.replaced_ids,
        *(failures[each.path].reading_id for each in news if each.path in failures),
    }
    manifest.readings = [reading for reading in manifest.readings if reading.reading_id not in dropped] + news
    manifest.parts += landed.parts
