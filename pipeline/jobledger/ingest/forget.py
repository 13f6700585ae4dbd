"""Takes files back out of the warehouse, for good."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

import msgspec

from jobledger.config import Settings
from jobledger.errors import JobledgerError
from jobledger.ingest.clusters import commit_settled
from jobledger.ingest.discover import absolute, path_text
from jobledger.store.lock import locked
from jobledger.store.manifest import PULL_PREFIX, Manifest, Reading, load_manifest
from jobledger.store.warehouse import Warehouse


class Forgotten(NamedTuple):
    reading: Reading
    # A file with the same content, for which the rows stay.
    kept_for: str | None


def readings_under(manifest: Manifest, source: str) -> list[Reading]:
    """The readings of a file, a folder or a glob. The files need not exist any more."""
    if source.startswith(PULL_PREFIX):
        return [reading for reading in manifest.readings if reading.path == source]
    path = Path(path_text(absolute(source)))
    # An archive is known by its real place, also when it was named through a link.
    for folder in (path, path.resolve()):
        if inside := [reading for reading in manifest.readings if Path(reading.path).is_relative_to(folder)]:
            return inside
    return [reading for reading in manifest.readings if _matches(Path(reading.path), path)]


def _matches(path: Path, pattern: Path) -> bool:
    if "**" in pattern.parts:
        return fnmatchcase(str(path), str(pattern).replace("**/", "*"))
    return len(path.parts) >= len(pattern.parts) and all(map(fnmatchcase, path.parts, pattern.parts))


def forget(
    warehouse: Warehouse, settings: Settings, sources: Sequence[str], *, only_latest: bool = False
) -> list[Forgotten]:
    """Leave the warehouse as if the files had never been given. Returns what was removed."""
    with locked(warehouse):
        manifest = load_manifest(warehouse)
        chosen: list[Reading] = []
        for source in sources:
            if not (readings := readings_under(manifest, source)):
                raise JobledgerError(
                    f"{source} was never read into {warehouse.root}; `jobledger status --files` lists what was"
                )
            chosen += {reading.path: reading for reading in readings}.values() if only_latest else readings
        ids = {reading.reading_id for reading in chosen}
        removed = [reading for reading in manifest.readings if reading.reading_id in ids]
        manifest.readings = [reading for reading in manifest.readings if reading.reading_id not in ids]
        manifest.pulls = {path: state for path, state in manifest.pulls.items() if path not in sources}
        with_copies = {reading.copy_of for reading in manifest.readings}
        forgotten = [
            Forgotten(
                each, _keeper(manifest, each) if each.copy_of or each.reading_id in with_copies else None
            )
            for each in removed
        ]
        commit_settled(warehouse, manifest, settings)
        return forgotten


def _keeper(manifest: Manifest, removed: Reading) -> str | None:
    """The other file with the same content. If that was known only as a copy, it takes over the rows."""
    for index, other in enumerate(manifest.readings):
        if other.reading_id == removed.copy_of:
            return other.path
        if other.copy_of == removed.reading_id:
            manifest.readings[index] = msgspec.structs.replace(
                removed, path=other.path, modified_ns=other.modified_ns
            )
            return other.path
    return None
