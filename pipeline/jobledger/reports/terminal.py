"""Tables for people to read."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any, TextIO

from rich import box
from rich.bar import Bar
from rich.console import Console
from rich.table import Table
from rich.text import Text

from jobledger.reports.safe_text import for_terminal

_BAR_WIDTH = 20


def console_for(file: TextIO) -> Console:
    """Nothing is wrapped unless it has to fit a terminal."""
    width = None if file.isatty() else 100_000
    return Console(file=file, width=width, markup=False, emoji=False, highlight=False)


def cell_text(column: str, value: Any) -> Text:
    if value is None:
        return Text("NULL", style="dim")
    if isinstance(value, float) and column.endswith("_hours"):
        return Text(format_hours(value))
    if isinstance(value, float):
        return Text(str(round(value, 6)) if abs(value) >= 1e-3 else f"{value:.4g}")
    return Text(for_terminal(str(value)))


def format_hours(hours: float | None) -> str:
    if hours is None:
        return "unknown"
    return f"{hours:.2g}" if 0 < abs(hours) < 0.1 else f"{hours:,.1f}"


def plain_table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> Table:
    rows = list(rows)
    table = _empty_table(columns, rows)
    for row in rows:
        table.add_row(*map(cell_text, columns, row))
    return table


def share_table(
    columns: Sequence[str], rows: Sequence[Sequence[Any]], total: Sequence[Any], of: str, *, bars: bool
) -> Table:
    """With a total, and each row's share of the column `of`."""
    index = columns.index(of)
    table = _empty_table(columns, rows)
    table.add_column("share", justify="right", no_wrap=True)
    if bars:
        table.add_column(max_width=_BAR_WIDTH)
    largest = max((row[index] or 0 for row in rows), default=0)
    for row in rows:
        share = "" if row[index] is None or not total[index] else f"{row[index] / total[index]:.1%}"
        bar = [Bar(largest or 1, 0, row[index] or 0, color="cyan")] if bars else []
        table.add_row(*map(cell_text, columns, row), share, *bar)
    table.add_section()
    table.add_row(*map(cell_text, columns, total), style="bold")
    return table


def _empty_table(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, column in enumerate(columns):
        is_number = column.endswith("_hours") or any(
            isinstance(row[index], int | float | Decimal) for row in rows
        )
        # Folded, never cut: a number that has lost its last digits looks right.
        table.add_column(
            Text(for_terminal(column)), justify="right" if is_number else "left", overflow="fold"
        )
    return table
