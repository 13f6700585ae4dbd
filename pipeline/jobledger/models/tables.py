"""Hands Python's values and Parquet files to SQL as tables."""

import glob
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import msgspec

from jobledger.config import Settings
from jobledger.models.graph import column_meaning
from jobledger.store.database import ROOT_VARIABLE, Connection, sql_name, sql_text
from jobledger.store.manifest import Manifest, Part
from jobledger.store.schema import Schema
from jobledger.store.warehouse import Warehouse

# Tables by name, each with its rows.
Inputs = Mapping[str, tuple[Schema, Iterable[Any]]]


class EncodedInput(NamedTuple):
    """A table as JSON."""

    structure: str
    rows: str


@dataclass(frozen=True)
class JobIds:
    """How a source's raw rows are shared out among the ranges of job ids. All but the tables' names is SQL."""

    table: str
    # It begins with the id of the job's array, if the record knows that.
    job_id: str
    # The job's own number.
    raw_id: str
    # Whether other records may know the job under an array that this one does not name.
    is_loose: str = "true"
    # The tables whose rows go with a row of `table`: each with the number that equals its `key`.
    followers: Mapping[str, str] = field(default_factory=dict)
    key: str = "0"

    @property
    def tables(self) -> list[str]:
        return [self.table, *self.followers]


class ModelSource(Protocol):
    """What the models need of a source."""

    @property
    def name(self) -> str: ...

    @property
    def job_ids(self) -> JobIds | None: ...

    @property
    def raw_tables(self) -> Mapping[str, Schema]: ...

    @property
    def dated_tables(self) -> Sequence[str]: ...

    @property
    def inputs(self) -> Callable[[Manifest, Settings], Inputs]: ...


def encode(schema: Schema, rows: Iterable[Any]) -> EncodedInput:
    """`rows` are mappings or dataclasses."""
    return EncodedInput(msgspec.json.encode([schema]).decode(), msgspec.json.encode(list(rows)).decode())


def create_encoded(connection: Connection, name: str, encoded: EncodedInput, kind: str = "table") -> None:
    connection.execute(f"create {kind} {name} as {_decoded('?', encoded.structure)}", [encoded.rows])


def encoded_select(encoded: EncodedInput) -> str:
    return _decoded(sql_text(encoded.rows), encoded.structure)


def _decoded(rows_sql: str, structure: str) -> str:
    return f"select unnest(row) from (select unnest(from_json({rows_sql}, {sql_text(structure)})) as row)"


def no_rows_select(schema: Schema) -> str:
    nulls = ", ".join(f"null::{_type_text(kind)} as {sql_name(column)}" for column, kind in schema.items())
    return f"select {nulls} where false"


def create_table(
    connection: Connection, name: str, schema: Schema, rows: Iterable[Any], kind: str = "table"
) -> None:
    create_encoded(connection, name, encode(schema, rows), kind)


def column_types(connection: Connection, name: str) -> dict[str, str]:
    return {column: sql_type for column, sql_type, *_ in connection.execute(f"describe {name}").fetchall()}


def describe(connection: Connection, kind: str, name: str, description: str) -> dict[str, str]:
    """Store the comments of a table or view, and of its columns. Returns the columns' types."""
    types = column_types(connection, name)
    comments = [f"comment on {kind} {name} is {sql_text(description)}"] + [
        f"comment on column {name}.{sql_name(column)} is {sql_text(meaning)}"
        for column in types
        if (meaning := column_meaning(name.rpartition(".")[2], column))
    ]
    connection.execute(";".join(comments))
    return types


def parquet_select(
    warehouse: Warehouse,
    parts: Iterable[Part],
    schema: Schema,
    *,
    row_filters: Mapping[Part, str] | None = None,
    with_row_numbers: bool = False,
) -> str:
    """A select over the parts that has at least these columns, even if the parts do not."""
    root = f"coalesce(getvariable({sql_text(ROOT_VARIABLE)}), {sql_text(glob.escape(str(warehouse.root)))})"

    def scan(some: Iterable[Part]) -> str:
        files = ", ".join(f"{root} || {sql_text(f'/raw/{part.table}/{part.name}')}" for part in some)
        columns = "*, file_row_number" if with_row_numbers else "*"
        return (
            f"select {columns} from read_parquet([{files}], union_by_name = true, hive_partitioning = false)"
        )

    filters = row_filters or {}
    selects = [no_rows_select(schema)]
    if whole := [part for part in parts if part not in filters]:
        selects.append(scan(whole))
    selects += [f"{scan([part])} where {condition}" for part, condition in filters.items()]
    return " union all by name ".join(selects)


def files_select(paths: Iterable[Path], *, with_file_name: bool = False, by_name: bool = False) -> str:
    """Of Parquet files with the same columns, unless they are joined `by_name`."""
    files = ", ".join(sql_text(glob.escape(str(path))) for path in paths)
    options = f"hive_partitioning = false, filename = {with_file_name}, union_by_name = {by_name}"
    return f"from read_parquet([{files}], {options})"


def _type_text(sql_type: Any) -> str:
    if isinstance(sql_type, dict):
        return f"struct({', '.join(f'{name} {_type_text(each)}' for name, each in sql_type.items())})"
    return f"{_type_text(sql_type[0])}[]" if isinstance(sql_type, list) else str(sql_type)
