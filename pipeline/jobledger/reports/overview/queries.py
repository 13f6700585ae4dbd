"""Runs the files in sql/report. The selection is written into each, so that the page can show just what ran."""

import re
from dataclasses import dataclass, replace
from datetime import date
from string import Template
from typing import Any

from jobledger.models.graph import read_sql
from jobledger.reports.formats import columns_of
from jobledger.reports.totals import has_table
from jobledger.reports.usage import WITH_DEPARTMENT, Selection
from jobledger.store.database import Connection, sql_text


@dataclass(frozen=True)
class Result:
    sql: str
    columns: list[str]
    rows: list[tuple[Any, ...]]

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


class Queries:
    def __init__(
        self,
        connection: Connection,
        selection: Selection,
        step: str = "day",
        earlier: Selection | None = None,
    ) -> None:
        self._connection, self.has_earlier = connection, earlier is not None
        # An older release may have built the database.
        self.has_demand = has_table(connection, "job_requests")
        self._parts = {
            "days": _written_out(*selection.where()),
            "days_before": _written_out(*earlier.where()) if earlier else "false",
            "with_department": WITH_DEPARTMENT,
            "runs": _written_out(*selection.where_counted()),
            "names": _written_out(*replace(selection, first_day=None, last_day=None).where_counted()),
            "first_day": _day(selection.first_day),
            "last_day": _day(selection.last_day),
            "clusters": _written_out(*Selection(clusters=selection.clusters).where()),
            "cluster_days": _written_out(
                *Selection(selection.first_day, selection.last_day, selection.clusters).where()
            ),
            "step": "usage_date" if step == "day" else f"date_trunc('{step}', usage_date)::date",
        }

    def run(self, file: str, **parts: str) -> Result:
        sql = Template(read_sql(f"report/{file}.sql")).substitute(self._parts | parts).strip()
        result = self._connection.execute(sql)
        return Result(sql, columns_of(result), result.fetchall())


def _day(day: date | None) -> str:
    return f"date '{day}'" if day else "null::date"


def _written_out(condition: str, parameters: list[Any]) -> str:
    literals = (
        f"date '{value}'" if isinstance(value, date) else f"[{', '.join(map(sql_text, value))}]"
        for value in parameters
    )
    return re.sub(r"\?", lambda _: next(literals), condition.removeprefix("true and "))
