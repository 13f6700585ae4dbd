"""Loads exports: large files that list a cluster's jobs. Every content is kept once, whatever its path."""

from collections import defaultdict
from collections.abc import Mapping, Set
from pathlib import Path

import msgspec
import pyarrow as pa

from jobledger.errors import UnreadableFileError, cause_of
from jobledger.formats.text import Reject
from jobledger.ingest.changes import Change, Landed, fail, with_files
from jobledger.ingest.clusters import named_clusters, needs_cluster, settle_clusters
from jobledger.ingest.file_load import FileLoad, FileReader
from jobledger.ingest.repeats import without_repeats
from jobledger.ingest.source import Request
from jobledger.store.database import scratch_connection
from jobledger.store.files import checksum_of
from jobledger.store.manifest import Manifest, Part, SourceFile
from jobledger.store.parts import drop_rows
from jobledger.store.raw_writer import RawWriter
from jobledger.store.warehouse import Warehouse

# So many lines without one record are some other kind of file, which is not worth keeping line by line.
MAX_LEADING_REJECTS = 1000


class ExportLoad(FileLoad):
    def roots(self, found: dict[str, list[str]]) -> Mapping[str, str | None]:
        return dict.fromkeys(path for paths in found.values() for path in paths)

    def begins_with(self, path: str, file: SourceFile) -> bool:
        return checksum_of(Path(path), file.size_bytes) == file.digest

    def land(self, manifest: Manifest, changes: list[Change]) -> Landed:
        landed = self._land_files(manifest, changes)
        trial = with_files(manifest, self.reader.kind, landed)
        # Settling changes only these entries, and this is no more than a trial.
        trial.files = [msgspec.structs.replace(file) if needs_cluster(file) else file for file in trial.files]
        settle_clusters(trial, self.settings)
        new_ids = {reading_id for part in landed.parts for reading_id in part.reading_ids}
        refused = self.refusals(trial, [file for file in trial.loaded() if file.reading_id in new_ids])
        for file in landed.files:
            if cause := refused.get(file.copy_of or file.reading_id):
                fail(file, cause)
        landed.parts = _without_files(self.warehouse, landed.parts, refused.keys(), refused.keys())
        return landed

    def refusals(self, manifest: Manifest, new: list[SourceFile]) -> dict[int, str]:
        """The new files that must not stay in this manifest, by id, each with the cause."""
        clusters = named_clusters(manifest.loaded())
        cause = (
            f"it names no cluster, and there are several ({', '.join(clusters)}); say which with --cluster"
        )
        return {file.reading_id: cause for file in new if len(clusters) > 1 and needs_cluster(file)}

    def reader_of(self, changes: list[Change]) -> FileReader:
        """The reader for these files, which it is given in this order. It may read ahead."""
        return self.reader

    def _land_files(self, manifest: Manifest, changes: list[Change]) -> Landed:
        # Digests come first. One that was taken after the rows could cover lines that were appended since.
        reader = self.reader_of([each for each in changes if _take_digest(Path(each.path), each.file)])
        landing = _Landing(self.request, reader, manifest)
        try:
            for path, file, _ in changes:
                landing.add(Path(path), file)
        finally:
            parts = landing.writer.finish()
        landing.landed.parts += _without_failed(self.warehouse, parts, landing.landed.files)
        # Arrow would keep what reading took all through the build.
        pa.default_memory_pool().release_unused()
        return landing.landed


class _Landing:
    """The files of one load share their parts: writing a part costs more than reading a small export."""

    def __init__(self, request: Request, reader: FileReader, manifest: Manifest) -> None:
        self._request, self._reader, self._stored = request, reader, manifest.parts
        self.landed, self.writer = Landed(), RawWriter(request.warehouse, reader.raw_tables)
        self._by_digest: dict[str, dict[int, SourceFile]] = defaultdict(dict)
        self._by_path: dict[str, list[SourceFile]] = defaultdict(list)
        for file in manifest.loaded(reader.kind):
            self._by_digest[file.digest][file.reading_id] = file
            self._by_path[file.path].append(file)

    def add(self, path: Path, file: SourceFile) -> None:
        if file.status != "failed":
            file = self._land(path, file)
        if file.status == "loaded":
            self._by_digest[file.digest].pop(self.landed.replaced_ids.get(file.reading_id, 0), None)
            self._by_digest[file.digest][file.reading_id] = file
        self.landed.files.append(file)

    def _land(self, path: Path, file: SourceFile) -> SourceFile:
        same_content = self._by_digest[file.digest].values()
        own = next((other for other in same_content if other.path == file.path), None)
        # A copy needs all the rows, and a version that was stored without its repeats has only some.
        for other in [own] if own else [other for other in same_content if not other.repeat_count]:
            if (
                file.options.over(other.options) == other.options
                and other.reader_version == file.reader_version
            ):
                if other is own:
                    # Touched, but not changed.
                    self.landed.replaced_ids[own.reading_id] = own.reading_id
                    return msgspec.structs.replace(own, modified_ns=file.modified_ns)
                return msgspec.structs.replace(
                    file, status="copy", copy_of=other.reading_id, options=other.options
                )
        earlier = [other for other in self._by_path[file.path] if _is_read_alike(other, file)]
        if own:
            self.landed.replaced_ids[file.reading_id] = own.reading_id
        if own or not earlier or self._reader.is_identified == "false":
            _read(self._reader, path, file, self.writer)
        else:
            self.landed.parts += self._new_records(path, file, earlier)
        return file

    def _new_records(self, path: Path, file: SourceFile, earlier: list[SourceFile]) -> list[Part]:
        warehouse = self._request.warehouse
        parts = land_export(warehouse, self._reader, path, file)
        if file.status != "loaded":
            return parts
        with scratch_connection(warehouse, self._request.settings.memory_limit) as connection:
            return without_repeats(connection, warehouse, self._reader, file, parts, earlier, self._stored)


def _take_digest(path: Path, file: SourceFile) -> bool:
    """Returns whether the file can be read."""
    if file.status != "failed":
        try:
            file.digest = checksum_of(path)
        except OSError as error:
            fail(file, cause_of(error))
    return file.status != "failed"


def _is_read_alike(one: SourceFile, other: SourceFile) -> bool:
    return (one.options, one.reader_version) == (other.options, other.reader_version)


def reject_line(writer: RawWriter, file: SourceFile, reject: Reject) -> None:
    if not file.record_count and file.reject_count >= MAX_LEADING_REJECTS:
        raise UnreadableFileError(f"its first {MAX_LEADING_REJECTS:,} lines have no record: {reject.reason}")
    writer.reject(file, [reject])


def land_export(warehouse: Warehouse, reader: FileReader, path: Path, file: SourceFile) -> list[Part]:
    """One file, in parts of its own."""
    writer = RawWriter(warehouse, reader.raw_tables)
    try:
        _read(reader, path, file, writer)
    finally:
        parts = writer.finish()
    return _without_failed(warehouse, parts, [file])


def _read(reader: FileReader, path: Path, file: SourceFile, writer: RawWriter) -> None:
    try:
        reader.read(path, file, writer)
    except UnreadableFileError as error:
        fail(file, str(error))
        return
    if (first := writer.first_rejects.get(file.reading_id)) and not file.record_count:
        reject_count = file.reject_count
        fail(file, f"no job could be read. Line {first.line}: {first.reason}")
        file.reject_count = reject_count


def _without_failed(warehouse: Warehouse, parts: list[Part], files: list[SourceFile]) -> list[Part]:
    """A file that fails gives no rows; but if all its lines were rejected, those are kept."""
    failed = [file for file in files if file.status == "failed"]
    unread_ids = {file.reading_id for file in failed if not file.reject_count}
    return _without_files(warehouse, parts, {file.reading_id for file in failed}, unread_ids)


def _without_files(
    warehouse: Warehouse, parts: list[Part], ids: Set[int], rejects_ids: Set[int]
) -> list[Part]:
    """The parts without the rows of some files, and without the rejects of some."""
    kept = []
    for part in parts:
        dropped = (rejects_ids if part.table == "rejects" else ids) & set(part.reading_ids)
        if len(dropped) < len(part.reading_ids):
            holder = Manifest(parts=[part])
            drop_rows(warehouse, holder, part.table, "reading_id", sorted(dropped))
            kept += holder.parts
    return kept
