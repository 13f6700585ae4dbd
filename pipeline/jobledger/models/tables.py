"""Hands Python's values and Parquet files to SQL as tables."""

import glob
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from jobledger.store.database import Connection, sql_name, sql_text

# Column names and their SQL types.
Schema = Mapping[str, str]


def create_table(connection: Connection, name: str, schema: Schema, rows: Iterable[Any]) -> None:
    """`rows` are mappings or dataclasses. They travel as one JSON parameter."""
    structure = msgspec.json.encode([schema]).decode()
    connection.execute(
        f"create table {name} as select unnest(row) "
        f"from (select unnest(from_json(?, {sql_text(structure)})) as row)",
        [msgspec.json.encode(list(rows)).decode()],
    )


def parquet_select(paths: Iterable[Path], schema: Schema) -> str:
    """A select over the files that has at least these columns, even if the files do not."""
    no_rows = ", ".join(f"null::{kind} as {sql_name(column)}" for column, kind in schema.items())
    select = f"select {no_rows} where false"
    if files := ", ".join(sql_text(glob.escape(str(path))) for path in paths):
        select += (
            f" union all by name select * from read_parquet([{files}], union_by_name = true, "
            "hive_partitioning = false)"
        )
    return select
