"""Hides the published tables behind temporary ones that hold a few runs, so that no query reads all history."""

from collections.abc import Iterable
from typing import Any

from jobledger.store.database import Connection, sql_text


def keep(connection: Connection, table: str, select: str, **parameters: Any) -> None:
    connection.execute(f"create or replace temp table {table} as {select}", parameters)


def narrow(
    connection: Connection, by_range: Iterable[str], by_job_id: Iterable[str] = (), kind: str = "table"
) -> None:
    """To the runs of the temporary `jobs`. Ranges and ids lie in order on disk, so these conditions skip nearly all rows."""
    [(ranges, least, most)] = connection.execute(
        "select list(distinct id_range), min(job_id), max(job_id) from jobs"
    ).fetchall()
    conditions = dict.fromkeys(by_range, in_ranges(ranges or []))
    conditions |= dict.fromkeys(
        by_job_id, f"job_id between {sql_text(least or '')} and {sql_text(most or '')}"
    )
    for table, condition in conditions.items():
        select = f"from jobledger.{table} semi join jobs using (run_id) where {condition}"
        connection.execute(f"create or replace temp {kind} {table} as {select}")


def in_ranges(ranges: Iterable[int]) -> str:
    return f"id_range in ({', '.join(map(str, set(ranges))) or 'null'})"


def narrow_view(connection: Connection, name: str) -> None:
    """Makes a published view read the temporary tables."""
    [(statement,)] = connection.execute(
        "select sql from duckdb_views() where database_name = 'jobledger' and view_name = ?", [name]
    ).fetchall()
    connection.execute(statement.replace("CREATE VIEW", "create or replace temp view", 1))
