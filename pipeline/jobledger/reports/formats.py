"""A query's result as records, CSV or JSON."""

import csv
import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date, time
from decimal import Decimal
from typing import Any, TextIO

from jobledger.reports.safe_text import for_spreadsheet
from jobledger.store.database import Connection


def columns_of(result: Connection) -> list[str]:
    return [name for name, *_ in result.description or []]


def rows_of(result: Connection) -> Iterator[tuple[Any, ...]]:
    while rows := result.fetchmany(10_000):
        yield from rows


def write_csv(result: Connection, file: TextIO, *, exact: bool) -> None:
    write_csv_rows(file, columns_of(result), rows_of(result), exact=exact)


def write_csv_rows(file: TextIO, columns: list[str], rows: Iterable[tuple[Any, ...]], *, exact: bool) -> None:
    def cell(value: Any) -> Any:
        if isinstance(value, list | dict):
            value = json.dumps(_plain(value), ensure_ascii=False)
        if isinstance(value, Decimal):
            return f"{value:f}"
        return for_spreadsheet(value) if isinstance(value, str) and not exact else value

    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(cell, columns))
    writer.writerows(map(cell, row) for row in rows)


def write_json(result: Connection, file: TextIO) -> None:
    seen: Counter[str] = Counter()
    names = []
    for name in columns_of(result):
        names.append(f"{name}_{seen[name]}" if seen[name] else name)
        seen[name] += 1
    separator = "\n"
    file.write("[")
    for row in rows_of(result):
        file.write(separator + json.dumps(_plain(dict(zip(names, row, strict=True)))))
        separator = ",\n"
    file.write("\n]\n")


def _plain(value: Any) -> Any:
    """The nearest value that JSON has."""
    match value:
        case dict():
            return {str(key): _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
        case float() | Decimal():
            return float(value) if math.isfinite(value) else None
        case date() | time():
            return value.isoformat()
        case None | int() | str():
            return value
    return str(value)


def records_of(result: Connection) -> list[dict[str, Any]]:
    names = columns_of(result)
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]
