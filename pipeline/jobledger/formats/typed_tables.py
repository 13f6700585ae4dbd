"""Parquet files and Excel workbooks as rows of text. Their libraries are imported only for such a file."""

import csv
import io
import itertools
import warnings
import zipfile
from collections.abc import Generator, Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from jobledger.errors import UnreadableFileError, cause_of
from jobledger.formats.slurm import format_duration

BLOCK_ROWS = 20_000
MAX_WORKBOOK_RATIO = 500


class Rows(NamedTuple):
    """Some rows of one sheet. Their lines go on through all the sheets."""

    sheet: str
    # What stood between the cells, if they were text.
    separator: str
    lines: list[int]
    cells: list[list[str]]


def is_typed_table(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            if (start := file.read(5)) == b"PAR1\x15" or not start.startswith(b"PK\x03\x04"):
                return start == b"PAR1\x15"
            return "xl/workbook.xml" in zipfile.ZipFile(file).namelist()
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return False


def typed_rows(path: Path, block_rows: int = BLOCK_ROWS) -> Generator[Rows]:
    """Times are ISO, durations are Slurm's, and a whole number has no decimals."""
    line = 1
    try:
        with path.open("rb") as file:
            read = _parquet_sheets if file.peek().startswith(b"PAR1") else _workbook_sheets
            for sheet, rows in read(file, block_rows):
                while block := list(itertools.islice(rows, block_rows)):
                    yield Rows(sheet, "", list(range(line, line + len(block))), block)
                    line += len(block)
    except (MemoryError, UnreadableFileError):
        raise
    # Zip, XML and Arrow each have errors of their own.
    except Exception as error:
        raise UnreadableFileError(f"it is cut short or damaged ({cause_of(error)})") from None


def as_text(blocks: Iterable[Rows]) -> Generator[bytes]:
    """As CSV. But lines that a spreadsheet has not split at their own separator are put together again."""
    for _, of_sheet in itertools.groupby(blocks, lambda rows: rows.sheet):
        is_split = None
        for rows in of_sheet:
            is_split = _is_split(rows.cells[:200]) if is_split is None else is_split
            text = io.StringIO()
            if is_split:
                csv.writer(text, lineterminator="\n").writerows(row * any(row) for row in rows.cells)
            else:
                text.writelines(",".join(row).rstrip(",") + "\n" for row in rows.cells)
            yield text.getvalue().encode(errors="replace")


def _is_split(rows: Sequence[Sequence[str]]) -> bool:
    filled = [row for row in rows if any(row)]
    unsplit = [row for row in filled if not any(row[1:]) or max(map(row[0].count, "|;")) > 1]
    return len(unsplit) < len(filled) and sum(row[0].count("|") > 1 for row in unsplit) * 2 <= len(filled)


def _parquet_sheets(file: io.BufferedReader, block_rows: int) -> Iterator[tuple[str, Iterator[list[str]]]]:
    import pyarrow.parquet as pq

    parquet = pq.ParquetFile(file)
    rows = (
        list(row)
        for batch in parquet.iter_batches(block_rows, use_threads=False)
        for row in zip(*map(_column_texts, batch.columns), strict=True)
    )
    yield "", itertools.chain([parquet.schema_arrow.names], rows)


def _column_texts(column: Any) -> list[str]:
    import pyarrow as pa

    kind = column.type
    if pa.types.is_integer(kind) or pa.types.is_string(kind):
        return list(column.cast(pa.string()).fill_null("").to_pylist())
    # Python has no nanoseconds.
    if pa.types.is_timestamp(kind):
        times = column.cast(pa.timestamp("us"), safe=False).to_pylist()
        return [_text(each.replace(tzinfo=UTC) if each and kind.tz else each) for each in times]
    if pa.types.is_duration(kind):
        column = column.cast(pa.duration("us"), safe=False)
    return list(map(_text, column.to_pylist()))


def _workbook_sheets(file: io.BufferedReader, block_rows: int) -> Iterator[tuple[str, Iterator[list[str]]]]:
    import openpyxl

    members = zipfile.ZipFile(file).infolist()
    if sum(each.file_size for each in members) > MAX_WORKBOOK_RATIO * sum(
        each.compress_size for each in members
    ):
        raise UnreadableFileError(f"it unpacks to over {MAX_WORKBOOK_RATIO} times its size; save it as CSV")
    # It warns of every style and extension that it would not write back.
    warnings.filterwarnings("ignore", module="openpyxl")
    for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False).worksheets:
        # Some programs state them wrongly, and the rows beyond would be lost.
        sheet.reset_dimensions()
        yield sheet.title, _padded([_cell_text(cell) for cell in row] for row in sheet.iter_rows())


def _padded(rows: Iterable[list[str]]) -> Iterator[list[str]]:
    """A workbook does not store the empty cells at the end of a row."""
    width = 0
    for row in rows:
        while row and not row[-1]:
            row.pop()
        width = max(width, len(row))
        yield row + [""] * (width - len(row))


def _cell_text(cell: Any) -> str:
    value = cell.value
    if type(value) in (int, float) and cell.number_format.endswith("%"):
        return f"{_text(round(value * 100, 10))} %"
    # A duration of over a day, in the format of a time of day. Excel counts from the last day of 1899.
    if isinstance(value, datetime) and value < datetime(1900, 3, 1):
        return _text(value - datetime(1899, 12, 31))
    if isinstance(value, datetime) and value.time() == time() and "h" not in cell.number_format.lower():
        return _text(value.date())
    return _text(value)


def _text(value: object) -> str:
    match value:
        case str():
            return value
        case None:
            return ""
        case float():
            return "" if value != value else repr(value).removesuffix(".0")
        case datetime():
            return value.isoformat(timespec="milliseconds" if value.microsecond else "seconds")
        case date():
            return value.isoformat()
        case time():
            return _text(datetime.combine(date.min, value, None) - datetime.min)
        case timedelta():
            seconds, milliseconds = divmod(abs(round(value / timedelta(milliseconds=1))), 1000)
            fraction = f".{milliseconds:03d}" if milliseconds else ""
            return "-" * (value < timedelta()) + format_duration(seconds) + fraction
        case bytes():
            return value.decode(errors="replace")
        case list():
            return ",".join(map(_text, value))
    return str(value)
