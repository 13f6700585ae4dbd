"""Tells new and changed files from those that were read before, and enters them in the manifest."""

import os
import stat
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from jobledger.errors import cause_of
from jobledger.ingest.discover import path_text
from jobledger.store.manifest import FileOptions, Manifest, Part, SourceFile


class Change(NamedTuple):
    path: str
    # As it is now, with no rows yet. It has failed if it cannot be opened.
    file: SourceFile
    # What was last read from that path.
    previous: SourceFile | None


@dataclass
class Landed:
    """Files whose rows are written, but not yet committed."""

    files: list[SourceFile] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    # By a new file's id: the entry whose place it takes if it has loaded.
    replaced_ids: dict[int, int] = field(default_factory=dict)


def changed_files(
    manifest: Manifest, kind: str, roots: Mapping[str, str | None], options: FileOptions, reader_version: int
) -> list[Change]:
    """Judged without opening any. A file that failed is always tried again."""
    own = [file for file in manifest.files if file.kind == kind] if roots else []
    latest = {file.path: file for file in own}
    sound = {file.path: file for file in own if file.status != "failed"}
    blank = SourceFile(reading_id=0, kind=kind, path="", options=options, reader_version=reader_version)
    changes = []
    for path, root in roots.items():
        name = path_text(path)
        file = replace(blank, path=name, root=root, messages=[], named_clusters=[], subclusters=[])
        if previous := sound.get(name):
            file.joined_cluster = previous.joined_cluster
            if root != previous.root:
                # Naming one log again does not take away the phase that its folder gave it.
                file.root = root and min(root, previous.root or root, key=len)
            if options != previous.options:
                file.options = options.over(previous.options)
        _stat(path, file)
        if not (previous and previous is latest[name] and _state(previous) == _state(file)):
            changes.append(Change(path, file, previous))
    return changes


def is_unchanged(path: str, file: SourceFile) -> bool:
    now = SourceFile(reading_id=0, kind=file.kind, path=file.path)
    _stat(path, now)
    return file.status != "failed" and (now.size_bytes, now.modified_ns) == (
        file.size_bytes,
        file.modified_ns,
    )


def fail(file: SourceFile, cause: str) -> None:
    file.status, file.messages, file.record_count, file.reject_count = "failed", [cause], 0, 0
    file.named_clusters, file.has_unnamed_rows = [], False


def with_files(manifest: Manifest, kind: str, landed: Landed) -> Manifest:
    """The manifest as it would be. `manifest` is left as it is."""
    unloaded = {file.path: file for file in manifest.files if file.kind == kind and file.status != "loaded"}
    news = [file for file in landed.files if not _has_failed_alike(file, unloaded.get(file.path))]
    successors = {
        landed.replaced_ids[file.reading_id]: file.reading_id
        for file in news
        if file.status == "loaded" and file.reading_id in landed.replaced_ids
    }
    dropped = {*successors, *(unloaded[file.path].reading_id for file in news if file.path in unloaded)}
    files = [
        replace(file, copy_of=successors[file.copy_of]) if file.copy_of in successors else file
        for file in [*(file for file in manifest.files if file.reading_id not in dropped), *news]
    ]
    zones = {
        cluster: replace(zone, reading_id=successors.get(zone.reading_id or 0, zone.reading_id))
        for cluster, zone in manifest.cluster_zones.items()
    }
    return replace(manifest, files=files, cluster_zones=zones, parts=manifest.parts + landed.parts)


def _stat(path: str, file: SourceFile) -> None:
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError as error:
        fail(file, cause_of(error))
        return
    file.size_bytes, file.modified_ns = status.st_size, status.st_mtime_ns
    if stat.S_ISDIR(status.st_mode):
        fail(file, "the folder cannot be listed")
    elif not stat.S_ISREG(status.st_mode):
        fail(file, "it is a pipe or a device; save it to a file first")


def _state(file: SourceFile) -> tuple[object, ...]:
    return file.size_bytes, file.modified_ns, file.root, file.options, file.reader_version


def _has_failed_alike(file: SourceFile, known: SourceFile | None) -> bool:
    """The same failure every night is no reason to build the tables again."""
    return (
        known is not None
        and (known.status, known.digest, known.messages) == ("failed", file.digest, file.messages)
        and file.status == "failed"
    )
