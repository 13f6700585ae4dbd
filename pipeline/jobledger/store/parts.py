"""Raw Parquet parts. A part never changes: it is replaced by another, with a new name."""

import uuid

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from jobledger.errors import JobledgerError
from jobledger.store.bounds import may_hold
from jobledger.store.damage import damage_of, describe_damage
from jobledger.store.files import checksum_of, flush_to_disk
from jobledger.store.manifest import Manifest, Part, part_path, save_manifest, sweep
from jobledger.store.merging import FULL_PART_BYTES, groups_to_merge
from jobledger.store.schema import is_viewed
from jobledger.store.warehouse import Warehouse

# Whoever needs a few rows of a part has to verify all of it, or to write all of it again.
MAX_PART_BYTES = 32 << 20
ROW_GROUP_ROWS = 122_880
ROW_GROUP_BYTES = 32 << 20
JOB_ID_COLUMNS = ("JobID", "JobIDRaw", "JobId")
# By the bounds of these in each row group, readers skip the rest.
_BOUNDED_COLUMNS = ["reading_id", "archive_key", "line", "run_line", *JOB_ID_COLUMNS]


class PartWriter:
    """Streams rows of one table into parts, which end when they are full or the columns change."""

    def __init__(self, warehouse: Warehouse, table: str) -> None:
        self._folder = warehouse.raw / table
        self._parts: list[Part] = []
        self._waiting: list[pa.Table] = []
        self._waiting_bytes = 0
        self._schema: pa.Schema | None = None
        self._writer: pq.ParquetWriter | None = None
        self._name = ""
        self._file_ids: set[int] = set()

    def write(self, rows: pa.Table, *reading_ids: int) -> None:
        """Rows without the column reading_id get it."""
        if not len(rows):
            return
        if "reading_id" not in rows.column_names:
            rows = rows.add_column(
                0, "reading_id", pa.repeat(pa.scalar(reading_ids[0], pa.int32()), len(rows))
            )
        if self._schema is not None and rows.schema != self._schema:
            self.finish()
        self._schema = rows.schema
        self._waiting.append(rows)
        self._waiting_bytes += rows.get_total_buffer_size()
        self._file_ids.update(reading_ids)
        if self._waiting_bytes >= ROW_GROUP_BYTES:
            self._write_row_group()
            if (self._folder / self._name).stat().st_size >= MAX_PART_BYTES:
                self.finish()

    def finish(self) -> list[Part]:
        """Close the open part. Returns every part written so far."""
        self._write_row_group()
        if self._writer is not None:
            self._writer.close()
            path = self._folder / self._name
            flush_to_disk(path)
            flush_to_disk(self._folder)
            reading_ids = tuple(sorted(self._file_ids))
            self._parts.append(
                Part(self._folder.name, self._name, reading_ids, path.stat().st_size, checksum_of(path))
            )
            self._writer, self._file_ids = None, set()
        return self._parts

    def _write_row_group(self) -> None:
        if not self._waiting:
            return
        rows, self._waiting, self._waiting_bytes = pa.concat_tables(self._waiting), [], 0
        if self._writer is None:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._name = f"{uuid.uuid4().hex}.parquet"
            self._writer = pq.ParquetWriter(
                self._folder / self._name,
                rows.schema,
                compression="zstd",
                use_dictionary=_repetitive_columns(rows),
                write_statistics=_BOUNDED_COLUMNS,
                write_batch_size=16384,
            )
        self._writer.write_table(rows, ROW_GROUP_ROWS)


def _repetitive_columns(rows: pa.Table) -> list[str]:
    """A dictionary of values that hardly repeat costs time and space."""
    sample = rows.slice(0, 4000)
    flat = [column.name for column in rows.schema if not pa.types.is_nested(column.type)]
    return [name for name in flat if len(pc.unique(sample[name])) * 4 <= len(sample)]


def commit(warehouse: Warehouse, manifest: Manifest) -> None:
    """Make `manifest` the record: drop the rows of files that it no longer has, and merge small parts."""
    kept = {file.reading_id for file in manifest.files if file.status != "copy"}
    manifest.parts = [
        _described(warehouse, part) for part in manifest.parts if not kept.isdisjoint(part.reading_ids)
    ]
    for table in [] if warehouse.is_temporary else sorted({part.table for part in manifest.parts}):
        _merge_small_parts(warehouse, manifest, table, kept)
    for part in [part for part in manifest.parts if not kept.issuperset(part.reading_ids)]:
        if not damage_of(warehouse, part):
            _rewrite(warehouse, manifest, [part], "reading_id", sorted(set(part.reading_ids) - kept))
    save_manifest(warehouse, manifest)
    # Workers may still be writing the parts of viewed tables, and a published view may be reading them.
    sweep(warehouse, manifest, viewed=False)


def _merge_small_parts(warehouse: Warehouse, manifest: Manifest, table: str, kept_ids: set[int]) -> None:
    """Until none is left to merge, so that a commit with nothing new changes nothing."""
    # Rewriting a damaged part would give its wrong values a right checksum.
    damaged: set[str] = set()
    while groups := list(
        groups_to_merge([part for part in manifest.parts if part.table == table and part.name not in damaged])
    ):
        for group in groups:
            if found := {part.name for part in group if damage_of(warehouse, part)}:
                damaged |= found
            else:
                dropped = {reading_id for part in group for reading_id in part.reading_ids} - kept_ids
                _rewrite(warehouse, manifest, group, "reading_id", sorted(dropped))


def _described(warehouse: Warehouse, part: Part) -> Part:
    """With its checksum, and its rows counted. A damaged part is left as it is."""
    is_counted = part.row_count or part.size_bytes >= FULL_PART_BYTES or is_viewed(part.table)
    if (part.checksum and is_counted) or damage_of(warehouse, part):
        return part
    path = part_path(warehouse, part)
    try:
        row_count = pq.read_metadata(path).num_rows
    except (OSError, pa.ArrowInvalid):
        return part
    return msgspec.structs.replace(part, checksum=part.checksum or checksum_of(path), row_count=row_count)


def drop_rows(warehouse: Warehouse, manifest: Manifest, table: str, column: str, values: list[int]) -> None:
    """Replace each part that has one of the values in that column by a part without those rows."""
    for part in [part for part in manifest.parts if part.table == table] if values else []:
        if not may_hold(warehouse, part, [{column: [(min(values), max(values))]}]):
            continue
        with pq.ParquetFile(part_path(warehouse, part)) as file:
            if not np.isin(file.read([column])[column], values).any():
                continue
        if damage := damage_of(warehouse, part):
            raise JobledgerError(describe_damage(warehouse, manifest, {part: damage}))
        _rewrite(warehouse, manifest, [part], column, values)


def _rewrite(
    warehouse: Warehouse, manifest: Manifest, parts: list[Part], column: str, dropped: list[int]
) -> None:
    """Replace parts of one table by a single part, without the rows that have a dropped value.

    It stands where the first of them stood, so that the parts stay in the order of time.
    """
    paths = [part_path(warehouse, part) for part in parts]
    schema = pa.unify_schemas([pq.read_schema(path) for path in paths])
    writer = PartWriter(warehouse, parts[0].table)
    for path in paths:
        with pq.ParquetFile(path) as file:
            for index in range(file.num_row_groups):
                rows = file.read_row_group(index)
                if rows.schema != schema:
                    rows = pa.concat_tables(
                        [pa.Table.from_batches([], schema), rows], promote_options="default"
                    )
                if dropped:
                    rows = rows.filter(~np.isin(rows[column], dropped))
                writer.write(rows, *pc.unique(rows["reading_id"]).to_pylist())
    names, place = {part.name for part in parts}, manifest.parts.index(parts[0])
    written = [_described(warehouse, part) for part in writer.finish()]
    later = [part for part in manifest.parts[place:] if part.name not in names]
    manifest.parts = manifest.parts[:place] + written + later
