"""Runs the queries of sql/report/job."""

from typing import Any

from jobledger.models.graph import read_sql
from jobledger.reports.formats import records_of
from jobledger.store.database import Connection

Record = dict[str, Any]


def ask(connection: Connection, name: str, **parameters: Any) -> list[Record]:
    return records_of(connection.execute(read_sql(f"report/job/{name}.sql"), parameters))
