"""Loads tables, maps the stored ones again when the mappings change, and offers a mapping where none fits."""

import itertools
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import msgspec
import pyarrow.compute as pc
import pyarrow.parquet as pq
import xxhash

from jobledger.errors import JobledgerError, UnreadableFileError
from jobledger.formats.delimited import table_rows
from jobledger.formats.typed_tables import BLOCK_ROWS, Rows
from jobledger.ingest.changes import Change, Landed
from jobledger.ingest.clusters import commit_settled
from jobledger.ingest.exports import ExportLoad, land_export
from jobledger.ingest.file_reader import FileReader
from jobledger.ingest.outcome import Outcome
from jobledger.ingest.signs import right_flag
from jobledger.ingest.source import Request
from jobledger.sources.tables.draft import draft_lines
from jobledger.sources.tables.mapping import TableSettings
from jobledger.sources.tables.reader import NO_MAPPING, read_table
from jobledger.sources.tables.source import SOURCE
from jobledger.store.damage import damage_of, describe_damage
from jobledger.store.database import Connection
from jobledger.store.manifest import Manifest, Part, SourceFile, part_path, started_manifest
from jobledger.store.raw_writer import RawWriter

# Raise this when a change maps some table differently.
READER_VERSION = 2
MAX_DRAFTS = 3

_STALE = "it still counts as it was mapped before, because now"


class TableLoad(ExportLoad):
    def __init__(self, request: Request) -> None:
        section = request.settings.section(TableSettings)
        self._mappings = section.mappings
        version = xxhash.xxh32_intdigest(
            section.model_dump_json(exclude_defaults=True).encode(), READER_VERSION
        )
        # Rows that are alike are told apart by their number, so each version of a file is stored whole.
        reader = FileReader(SOURCE.name, SOURCE.raw_tables, self._read, version, is_identified="false")
        super().__init__(request, reader)

    def _read(self, path: Path, file: SourceFile, writer: RawWriter) -> None:
        with closing(table_rows(path)) as blocks:
            read_table(self._mappings, blocks, file, writer)

    def plan(self, manifest: Manifest) -> bool:
        return super().plan(manifest) or bool(self._outdated(manifest))

    def run(self) -> None:
        remapped = []
        if outdated := self._outdated(manifest := started_manifest(self.warehouse)):
            remapped = [self._map_again(manifest, file) for file in outdated]
            commit_settled(self.warehouse, manifest, self.settings)
            super().plan(manifest)
        super().run()
        self.opened += [file for file in remapped if file and self.is_given(file.path)]

    def land(self, manifest: Manifest, changes: list[Change]) -> Landed:
        landed = super().land(manifest, changes)
        for path, file, previous in changes:
            with suppress(OSError):
                if previous and previous.status == "loaded" and self.begins_with(path, previous):
                    landed.replaced_ids.setdefault(file.reading_id, previous.reading_id)
        return landed

    def _outdated(self, manifest: Manifest) -> list[SourceFile]:
        return [file for file in manifest.loaded(SOURCE.name) if file.reader_version != self.reader.version]

    def _map_again(self, manifest: Manifest, file: SourceFile) -> SourceFile | None:
        """From its stored cells, since the file may be gone. It keeps its place among the versions."""
        parts = [
            part
            for part in manifest.parts
            if part.table == "table_rows" and file.reading_id in part.reading_ids
        ]
        if damages := {part: damage for part in parts if (damage := damage_of(self.warehouse, part))}:
            if file.reader_version < 0:
                # It is being mended, from the file itself.
                return None
            raise JobledgerError(describe_damage(self.warehouse, manifest, damages))
        new = msgspec.structs.replace(
            file,
            reading_id=manifest.take_reading_id(),
            reader_version=self.reader.version,
            messages=[],
            record_count=0,
            reject_count=0,
            named_clusters=[],
            has_unnamed_rows=False,
        )
        read = partial(self._read_stored, parts, file.reading_id)
        written = land_export(
            self.warehouse, FileReader(SOURCE.name, SOURCE.raw_tables, read, 0), Path(), new
        )
        if new.status == "failed":
            file.reader_version, file.messages = self.reader.version, [f"{_STALE} {new.messages[0]}"]
            return None
        manifest.parts += written
        manifest.files[manifest.files.index(file)] = new
        for copy in [other for other in manifest.files if other.copy_of == file.reading_id]:
            copy.copy_of = new.reading_id
        for cluster, zone in manifest.cluster_zones.items():
            if zone.reading_id == file.reading_id:
                manifest.cluster_zones[cluster] = msgspec.structs.replace(zone, reading_id=new.reading_id)
        return new

    def _read_stored(
        self, parts: list[Part], reading_id: int, _: Path, file: SourceFile, writer: RawWriter
    ) -> None:
        read_table(self._mappings, self._stored_blocks(parts, reading_id), file, writer)

    def _stored_blocks(self, parts: list[Part], reading_id: int) -> Iterator[Rows]:
        """Cut as they were when the file was read."""
        rows = (
            row
            for part in parts
            for batch in pq.ParquetFile(part_path(self.warehouse, part)).iter_batches(BLOCK_ROWS)
            for row in batch.filter(pc.field("reading_id") == reading_id).to_pylist()
        )
        for (sheet, separator), own in itertools.groupby(rows, lambda row: (row["sheet"], row["separator"])):
            while block := list(itertools.islice(own, BLOCK_ROWS)):
                yield Rows(sheet, separator, [row["line"] for row in block], [row["cells"] for row in block])

    def report(self, outcome: Outcome, connection: Connection) -> None:
        super().report(outcome, connection)
        own = [file for file in outcome.manifest.files if file.kind == SOURCE.name]
        stale = [
            file for file in own if file.status == "loaded" and "".join(file.messages).startswith(_STALE)
        ]
        outcome.warn_of(stale)
        unmapped = [
            file.path
            for file in own
            if file.status == "failed"
            and file.messages[0].startswith(NO_MAPPING)
            and self.is_given(file.path)
        ]
        drafts: dict[tuple[str, ...], list[str]] = {}
        taken_names = set(self._mappings)
        for path in unmapped[: 10 * MAX_DRAFTS]:
            if len(drafts) < MAX_DRAFTS and not right_flag(path, SOURCE.flag, self.request.claims):
                with suppress(UnreadableFileError):
                    drafts.setdefault(*draft_lines(Path(path), taken_names))
        outcome.notes += [line for lines in drafts.values() for line in ["", *lines, ""]]
