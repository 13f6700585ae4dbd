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
    def __init__(self, connection: Connection, selection: Selection) -> None:
        self.connection = connection
        # An older release may have built the database.
        self.has_demand = has_table(connection, "job_requests")
        any_day = replace(selection, first_day=None, last_day=None)
        self._parts = {
            "days": _written_out(*selection.where()),
            "any_day": _written_out(*any_day.where()),
            "with_department": WITH_DEPARTMENT,
            "runs": f"{_near(selection, 'counted_at', 'counted_at')}{_written_out(*selection.where_counted())}",
            "is_near": _near(selection, "began_at", "counted_at") + "true",
            "names": _written_out(*any_day.where_counted()),
            "names_but_department": _written_out(*replace(any_day, departments=()).where()),
            "first_day": _day(selection.first_day),
            "last_day": _day(selection.last_day),
            "clusters": _written_out(*Selection(clusters=selection.clusters).where()),
            "cluster_days": _written_out(
                *Selection(selection.first_day, selection.last_day, selection.clusters).where()
            ),
        }

    def text(self, file: str, **parts: str) -> str:
        return Template(read_sql(f"report/{file}.sql")).substitute(self._parts | parts).strip()

    def run(self, file: str, **parts: str) -> Result:
        result = self.connection.execute(sql := self.text(file, **parts))
        return Result(sql, columns_of(result), result.fetchall())


def _near(selection: Selection, begin: str, end: str) -> str:
    """A rough test, in any zone, that spares a report on a month the work of ten years."""
    tests = [
        (selection.first_day, f"{end} >= {{}} - 2 and "),
        (selection.last_day, f"{begin} < {{}} + 3 and "),
    ]
    return "".join(test.format(_day(day)) for day, test in tests if day)


def _day(day: date | None) -> str:
    return f"date '{day}'" if day else "null::date"


def _written_out(condition: str, parameters: list[Any]) -> str:
    literals = (
        f"date '{value}'" if isinstance(value, date) else f"[{', '.join(map(sql_text, value))}]"
        for value in parameters
    )
    return re.sub(r"\?", lambda _: next(literals), condition.removeprefix("true and "))
