"""Leaves out the records that an earlier version of the same file has stored already.

Only the parts that may hold the new file's job ids are read, so a long history costs little more than a short one.
"""

from collections import defaultdict
from collections.abc import Collection

import numpy as np
import pyarrow.parquet as pq
from numpy.typing import NDArray

from jobledger.ingest.file_reader import FileReader
from jobledger.ingest.shared_ids import job_id_sql, parts_near
from jobledger.models.tables import parquet_select
from jobledger.store.bounds import Ranges, may_hold
from jobledger.store.damage import damage_of
from jobledger.store.database import Connection
from jobledger.store.manifest import Part, SourceFile, part_path
from jobledger.store.parts import PartWriter
from jobledger.store.schema import Schema
from jobledger.store.warehouse import Warehouse

# The records, old and new, whose job id is on both sides.
_SHARED = """
    create table shared as
    with records as (
        select reading_id, line, {job_id} as job_id
        from ({select}) where reading_id in (select unnest($ids)) and {is_identified}
    )
    select reading_id, line from records
    where job_id in (select job_id from records where reading_id = $new)
        and job_id in (select job_id from records where reading_id <> $new)
"""
_LINE_RANGES = """
    select reading_id, min(line), max(line) from shared where reading_id <> $new
    group by reading_id, line // 10000 order by all
"""
# Given as constants, these let DuckDB skip the other row groups of a part.
_OLD_BOUNDS = """
    select {first_id: min(reading_id), last_id: max(reading_id), first_line: min(line), last_line: max(line)}
    from shared where reading_id <> $new
"""
# A record is a row of the first table, with the rows of the others that stand on its line or point to it.
_ROWS = """
    select reading_id, {line} as line, hash(row(*columns(* exclude (reading_id, line{more})))::varchar) as digest
    from (
        from ({old}) where reading_id between $first_id and $last_id and {line} between $first_line and $last_line
        union all by name from ({new})
    ) as stored
    semi join shared on stored.reading_id = shared.reading_id and stored.{line} = shared.line
"""
_REPEATED_LINES = """
    with records as materialized (select reading_id, line, sum(digest) as digest from ({rows}) group by all)
    select line from records where reading_id = $new and digest in (select digest from records where reading_id <> $new)
"""


def without_repeats(
    connection: Connection,
    warehouse: Warehouse,
    reader: FileReader,
    file: SourceFile,
    new_parts: list[Part],
    earlier: list[SourceFile],
    stored: list[Part],
) -> list[Part]:
    """The parts that take the place of `new_parts`. The file's counts are changed to match."""
    ids = {each.reading_id for each in earlier}
    old_parts = [part for part in stored if not ids.isdisjoint(part.reading_ids)]
    if any(damage_of(warehouse, part, verify=False) for part in old_parts):
        return new_parts
    lines = _Search(connection, warehouse, reader, file.reading_id, new_parts).repeated_lines(ids, old_parts)
    if not len(lines):
        return new_parts
    file.record_count, file.repeat_count = file.record_count - len(lines), len(lines)
    is_repeat = np.zeros(lines.max() + 2, bool)
    is_repeat[lines] = True
    kept = [part for part in new_parts if part.table not in reader.raw_tables]
    for table, schema in reader.raw_tables.items():
        kept += _without_lines(warehouse, table, _of_table(new_parts, table), _line_column(schema), is_repeat)
    return kept


class _Search:
    def __init__(
        self,
        connection: Connection,
        warehouse: Warehouse,
        reader: FileReader,
        new_id: int,
        new_parts: list[Part],
    ) -> None:
        self._connection, self._warehouse, self._reader = connection, warehouse, reader
        self._new_id, self._new_parts = new_id, new_parts

    def repeated_lines(self, old_ids: Collection[int], old_parts: list[Part]) -> NDArray[np.int64]:
        """Empty if a part that has to be read is damaged: the new file may then be the only sound copy."""
        nothing = np.empty(0, np.int64)
        first_table, schema = next(iter(self._reader.raw_tables.items()))
        new, stored = (_of_table(each, first_table) for each in (self._new_parts, old_parts))
        parts = parts_near(self._connection, self._warehouse, schema, new, stored)
        if not self._can_be_read(parts):
            return nothing
        query = _SHARED.format(
            job_id=job_id_sql(schema),
            select=self._select(first_table, parts + new),
            is_identified=self._reader.is_identified,
        )
        self._connection.execute(query, {"ids": [*old_ids, self._new_id], "new": self._new_id})
        parts = self._holding_shared_records(old_parts)
        return self._compared(parts) if self._can_be_read(parts) else nothing

    def _can_be_read(self, parts: list[Part]) -> bool:
        return bool(parts) and not any(damage_of(self._warehouse, part) for part in parts)

    def _select(self, table: str, parts: list[Part]) -> str:
        return parquet_select(self._warehouse, _of_table(parts, table), self._reader.raw_tables[table])

    def _holding_shared_records(self, old_parts: list[Part]) -> list[Part]:
        lines: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for reading_id, first, last in self._connection.execute(
            _LINE_RANGES, {"new": self._new_id}
        ).fetchall():
            lines[reading_id].append((first, last))
        parts = []
        for table, schema in self._reader.raw_tables.items():
            for part in _of_table(old_parts, table):
                wanted: list[dict[str, Ranges]] = [
                    {"reading_id": [(each, each)], _line_column(schema): lines[each]}
                    for each in lines.keys() & part.reading_ids
                ]
                parts += [part] if wanted and may_hold(self._warehouse, part, wanted) else []
        return parts

    def _compared(self, old_parts: list[Part]) -> NDArray[np.int64]:
        rows = [
            _ROWS.format(
                line=_line_column(schema),
                more="".join(f", {name}" for name in ("run_line", "written_ms") if name in schema),
                old=self._select(table, old_parts),
                new=self._select(table, self._new_parts),
            )
            for table, schema in self._reader.raw_tables.items()
        ]
        [(bounds,)] = self._connection.execute(_OLD_BOUNDS, {"new": self._new_id}).fetchall()
        query = _REPEATED_LINES.format(rows=" union all ".join(rows))
        found = self._connection.execute(query, {"new": self._new_id, **bounds})
        return np.asarray(found.fetchnumpy()["line"], np.int64)


def _of_table(parts: list[Part], table: str) -> list[Part]:
    return [part for part in parts if part.table == table]


def _line_column(schema: Schema) -> str:
    return "run_line" if "run_line" in schema else "line"


def _without_lines(
    warehouse: Warehouse, table: str, parts: list[Part], column: str, is_repeat: NDArray[np.bool_]
) -> list[Part]:
    """`is_repeat` goes by line. Its first entry stands for no line, and its last for all later ones."""
    writer = PartWriter(warehouse, table)
    for part in parts:
        with pq.ParquetFile(part_path(warehouse, part)) as file:
            for group in range(file.num_row_groups):
                lines = file.read_row_group(group, [column])[column].fill_null(0)
                is_kept = ~is_repeat.take(np.asarray(lines), mode="clip")
                if is_kept.any():
                    writer.write(file.read_row_group(group).filter(is_kept), *part.reading_ids)
    return writer.finish()
