"""The sums that the page's script filters and adds, from sql/report/sums."""

import base64
import gzip
from dataclasses import dataclass
from datetime import date
from typing import Any

import msgspec

from jobledger.day_ranges import days_in
from jobledger.models.graph import read_sql
from jobledger.reports.overview.queries import Queries
from jobledger.reports.overview.scope import Scope
from jobledger.reports.safe_text import for_terminal
from jobledger.reports.totals import has_table
from jobledger.store.database import Connection

# All runs are listed up to this many, and about this many of the largest beyond.
MAX_RUNS = 15_000
# Capacity comes after usage, whose names it may keep.
_SUMS = ("usage", "doubts", "waste", "efficiency", "waits", "capacity")
_WITH_COUNTED_DAY = (
    "left join (select cluster as zone_of, quarter, usage_date from page_quarters) "
    "on zone_of = cluster and quarter = quarter_of(counted_at)"
)
_EPOCH = date(1970, 1, 1)


@dataclass(frozen=True)
class Sums:
    # By dimension. In `series`, each distinct combination of them has the numbers of its names.
    names: dict[str, list[str | None]]
    # By table and column. A row has the number of its series, and days are counted from 1970.
    tables: dict[str, dict[str, list[Any]]]

    def has(self, table: str, column: str) -> bool:
        return any(self.tables[table][column])

    def packed(self) -> str:
        return base64.b64encode(gzip.compress(msgspec.json.encode(self.tables), 6, mtime=0)).decode()


def day_number(day: date) -> int:
    return (day - _EPOCH).days


def sums_of(scope: Scope) -> Sums:
    connection = scope.connection
    tables = _create_tables(scope)
    every = " union ".join(f"select names from page_{table}" for table in tables)
    connection.execute(
        "create or replace temp table page_series as "
        f"select names, row_number() over (order by names) - 1 as series from ({every})"
    )
    series = _columns(connection, "select unnest(names) from page_series order by series")
    names = {dimension: list(dict.fromkeys(column)) for dimension, column in series.items()}
    numbers = {dimension: {name: at for at, name in enumerate(names[dimension])} for dimension in names}
    return Sums(
        {dimension: [name and for_terminal(name) for name in names[dimension]] for dimension in names},
        {
            "series": {each: [numbers[each][name] for name in column] for each, column in series.items()},
            **{table: _table(connection, f"page_{table}") for table in tables},
        },
    )


def _create_tables(scope: Scope) -> list[str]:
    connection, queries = scope.connection, Queries(scope.connection, scope.held)
    pairs = [(day, days[0]) for days in scope.slices for day in days_in([days])]
    connection.execute(
        "create or replace temp table page_days as select unnest(?::date[]) as usage_date, unnest(?::date[]) as day",
        [[day for day, _ in pairs], [first for _, first in pairs]],
    )
    shared = queries.text(
        "sums/shared",
        waste_by_job=read_sql("use/waste_by_job.view.sql"),
        # The hours also have runs that began in another group.
        shared_jobs="page_near_jobs" if scope.is_hourly else "page_jobs",
    )
    connection.execute(shared)
    parts = {
        "with_counted_day": _WITH_COUNTED_DAY,
        "is_private": str(scope.is_private),
        "is_hourly": str(scope.is_hourly),
    }
    tables = [*_SUMS, *["hours"] * scope.is_hourly]
    for table in tables:
        connection.execute(
            f"create or replace temp table page_{table} as {queries.text(f'sums/{table}', **parts)}"
        )
    [(user_count,)] = connection.execute(
        "select count(distinct (names.user, names.group)) from page_usage"
    ).fetchall()
    runs = queries.text(
        "sums/runs",
        max_runs=str(MAX_RUNS),
        per_user=str(max(MAX_RUNS // (3 * max(user_count, 1)), 1)),
        # The first release has no charges by run.
        run_charges="charges"
        if has_table(connection, "charges")
        else "(select *, '' as run_id from charges where false)",
    )
    connection.execute(runs)
    return [*tables, "runs", "omitted"]


def _table(connection: Connection, name: str) -> dict[str, list[Any]]:
    """In the order that packs best. Six decimals keep the sum of all rows right to three."""
    spellings = {"DOUBLE": "round({0}, 6) as {0}", "DATE": "{0} - date '1970-01-01' as {0}"}
    kinds = {column: kind for column, kind, *_ in connection.execute(f"describe {name}").fetchall()[1:]}
    selected = ", ".join(spellings.get(kind, "{0}").format(column) for column, kind in kinds.items())
    table = _columns(
        connection,
        f"select series, {selected} from {name} as sums "
        "inner join page_series on sums.names is not distinct from page_series.names order by all",
    )
    for column in (column for column, kind in kinds.items() if kind == "VARCHAR"):
        table[column] = [text and for_terminal(text) for text in table[column]]
    return table


def _columns(connection: Connection, query: str) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = connection.sql(query).to_arrow_table().to_pydict()
    return columns
