"""Tables for people to read."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any, TextIO

from rich import box
from rich.bar import Bar
from rich.cells import cell_len
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from jobledger.formats.numbers import format_amount, format_hours
from jobledger.reports.safe_text import for_terminal

_BAR_WIDTH = 20
_FOLDED_WIDTH = 28
# About what the four kinds of hours and the share take.
_FIGURES_WIDTH = 56


def console_for(file: TextIO) -> Console:
    """Nothing is wrapped unless it has to fit a terminal."""
    width = None if file.isatty() else 100_000
    return Console(file=file, width=width, markup=False, emoji=False, highlight=False)


def is_charge_column(column: str) -> bool:
    return column == "cost" or column.startswith("charge_")


def cell_text(column: str, value: Any) -> Text:
    if value is None:
        return Text("NULL", style="dim")
    if isinstance(value, float) and column.endswith("_hours"):
        return Text(format_hours(value))
    if isinstance(value, float) and is_charge_column(column):
        return Text(format_amount(value))
    if isinstance(value, float):
        return Text(str(round(value, 6)) if abs(value) >= 1e-3 else f"{value:.4g}")
    return Text(f"{value:f}" if isinstance(value, Decimal) else for_terminal(str(value)))


def print_table(
    file: TextIO, columns: Sequence[str], rows: Sequence[Sequence[Any]], *, amounts: Sequence[str] = ()
) -> None:
    """Rows side by side if they can be read so, else one below the other. `amounts` are written as on an invoice."""

    def text(column: str, value: Any) -> Text:
        return Text(format_amount(value)) if column in amounts else cell_text(column, value)

    console = console_for(file)
    cells = [list(map(text, columns, row)) for row in rows]
    widths = [max([len(name), *(row[index].cell_len for row in cells)]) for index, name in enumerate(columns)]
    if sum(min(width, _FOLDED_WIDTH) + 2 for width in widths) <= console.width or not rows:
        table = _empty_table(columns, rows)
        for row in cells:
            table.add_row(*row)
        console.print(table)
        return
    for number, row in enumerate(cells, start=1):
        record = Table.grid(Column(style="bold", no_wrap=True), Column(overflow="fold"), padding=(0, 2))
        for name, cell in zip(columns, row, strict=True):
            record.add_row(Text(for_terminal(name)), cell)
        console.rule(f"row {number}", align="left", style="dim")
        console.print(record)


def print_shares(
    file: TextIO, columns: Sequence[str], rows: Sequence[Sequence[Any]], total: Sequence[Any], of: str
) -> None:
    """With a total, and each row's share of the column `of`: on a terminal, as a bar too."""
    console, bars = console_for(file), file.isatty()
    index = columns.index(of)
    table = _empty_table(columns, rows)
    table.add_column("share", justify="right", no_wrap=True)
    if bars:
        table.columns[columns.index("weighted_gpu_hours")].header = "weighted"
        names = [
            column for column in columns if not column.endswith("_hours") and not is_charge_column(column)
        ]
        charge_width = sum(
            max(len(name), cell_text(name, value).cell_len) + 2
            for name, value in zip(columns, total, strict=True)
            if is_charge_column(name)
        )
        name_width = max(
            sum(cell.cell_len + 1 for cell in map(cell_text, names, row)) - 1 for row in [*rows, total]
        )
        table.add_column(
            width=max(4, min(_BAR_WIDTH, console.width - name_width - charge_width - _FIGURES_WIDTH))
        )
    largest = max((row[index] or 0 for row in rows), default=0)
    for row in rows:
        share = "" if row[index] is None or not total[index] else f"{row[index] / total[index]:.1%}"
        bar = [Bar(largest or 1, 0, row[index] or 0, color="cyan")] if bars else []
        table.add_row(*map(cell_text, columns, row), Text(share), *bar)
    table.add_section()
    table.add_row(*map(cell_text, columns, total), Text(), style="bold")
    if bars or console.is_terminal or console.options.ascii_only or not rows:
        console.print(table)
    else:
        file.writelines(f"{line}\n" for line in _plain_lines(table))


def _plain_lines(table: Table) -> list[str]:
    """As rich lays out a table whose last row is its total. For 400 rows, rich takes as long as importing DuckDB."""
    columns = []
    for column in table.columns:
        texts = [str(cell) for cell in (column.header, *column.cells)]
        width = max(map(cell_len, texts))
        gaps = [" " * (width - cell_len(text)) for text in texts]
        pairs = zip(gaps, texts, strict=True) if column.justify == "right" else zip(texts, gaps, strict=True)
        columns.append(map("".join, pairs))
    header, *rows, total = map("  ".join, zip(*columns, strict=True))
    return [header, "─" * cell_len(header), *rows, " " * cell_len(header), total]


def _empty_table(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, column in enumerate(columns):
        is_number = (
            column.endswith("_hours")
            or is_charge_column(column)
            or any(isinstance(row[index], int | float | Decimal) for row in rows)
        )
        # Folded, never cut: a number that has lost its last digits looks right.
        table.add_column(
            Text(for_terminal(column)), justify="right" if is_number else "left", overflow="fold"
        )
    return table
