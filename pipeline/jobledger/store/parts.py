"""Raw Parquet parts. A part never changes: it is replaced by another, with a new name."""

import uuid
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from jobledger.store.files import flush_to_disk
from jobledger.store.manifest import Manifest, Part, save_manifest
from jobledger.store.warehouse import Warehouse

ROW_GROUP_BYTES = 32 << 20
SMALL_PART_BYTES = 16 << 20
MAX_SMALL_PARTS = 16


def part_path(warehouse: Warehouse, part: Part) -> Path:
    return warehouse.raw / part.table / part.name


def with_reading_id(rows: pa.Table, reading_id: int) -> pa.Table:
    return rows.add_column(0, "reading_id", pa.array(np.full(len(rows), reading_id, np.int32)))


class PartWriter:
    """Streams rows of one table into parts, one for each run of rows with the same columns."""

    def __init__(self, warehouse: Warehouse, table: str) -> None:
        self._folder = warehouse.raw / table
        self._parts: list[Part] = []
        self._waiting: list[pa.Table] = []
        self._schema: pa.Schema | None = None
        self._writer: pq.ParquetWriter | None = None
        self._name = ""
        self._reading_ids: set[int] = set()

    def write(self, rows: pa.Table) -> None:
        if not len(rows):
            return
        if self._schema is not None and rows.schema != self._schema:
            self.finish()
        self._schema = rows.schema
        self._waiting.append(rows)
        if sum(waiting.get_total_buffer_size() for waiting in self._waiting) >= ROW_GROUP_BYTES:
            self._write_row_group()

    def finish(self) -> list[Part]:
        """Close the open part. Returns every part written so far."""
        self._write_row_group()
        if self._writer is not None:
            self._writer.close()
            path = self._folder / self._name
            flush_to_disk(path)
            flush_to_disk(self._folder)
            reading_ids = tuple(sorted(self._reading_ids))
            self._parts.append(Part(self._folder.name, self._name, reading_ids, path.stat().st_size))
            self._writer, self._reading_ids = None, set()
        return self._parts

    def _write_row_group(self) -> None:
        if not self._waiting:
            return
        rows, self._waiting = pa.concat_tables(self._waiting), []
        if self._writer is None:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._name = f"{uuid.uuid4().hex}.parquet"
            self._writer = pq.ParquetWriter(
                self._folder / self._name,
                rows.schema,
                compression="zstd",
                use_dictionary=_repetitive_columns(rows),
                write_statistics=["reading_id"],
                write_batch_size=16384,
            )
        self._reading_ids.update(pc.unique(rows["reading_id"]).to_pylist())
        self._writer.write_table(rows)


def _repetitive_columns(rows: pa.Table) -> list[str]:
    """A dictionary of values that hardly repeat costs time and space."""
    sample = rows.slice(0, 4000)
    return [name for name in rows.column_names if len(pc.unique(sample[name])) * 4 <= len(sample)]


def commit(warehouse: Warehouse, manifest: Manifest) -> None:
    """Make `manifest` the record: drop the rows of readings that it no longer has, and merge small parts."""
    kept = {reading.reading_id for reading in manifest.readings if reading.status != "copy"}
    manifest.parts = [part for part in manifest.parts if kept.intersection(part.reading_ids)]
    for table in sorted({part.table for part in manifest.parts}):
        parts = [part for part in manifest.parts if part.table == table]
        small = [part for part in parts if part.size_bytes < SMALL_PART_BYTES]
        crowd = small if len(small) > MAX_SMALL_PARTS else []
        outdated = [part for part in parts if part in crowd or not kept.issuperset(part.reading_ids)]
        merged = _merge(warehouse, table, outdated, kept)
        manifest.parts = [part for part in manifest.parts if part not in outdated] + merged
    save_manifest(warehouse, manifest)
    listed = {part_path(warehouse, part) for part in manifest.parts}
    for path in set(warehouse.raw.glob("*/*.parquet")) - listed:
        path.unlink()


def _merge(warehouse: Warehouse, table: str, parts: Iterable[Part], kept: set[int]) -> list[Part]:
    paths = [part_path(warehouse, part) for part in parts]
    if not paths:
        return []
    no_rows = pa.unify_schemas([pq.read_schema(path) for path in paths]).empty_table()
    kept_ids = pa.array(sorted(kept), pa.int32())
    writer = PartWriter(warehouse, table)
    for path in paths:
        with pq.ParquetFile(path) as file:
            for index in range(file.num_row_groups):
                rows = pa.concat_tables([no_rows, file.read_row_group(index)], promote_options="default")
                writer.write(rows.filter(pc.is_in(rows["reading_id"], kept_ids)))
    return writer.finish()
