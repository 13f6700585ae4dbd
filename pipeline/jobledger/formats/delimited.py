"""Any table as rows of text: CSV with any usual separator, a Parquet file or a workbook."""

import csv
import itertools
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path

from jobledger.formats.text import decoded_blocks, line_blocks, mend_utf8
from jobledger.formats.typed_tables import BLOCK_ROWS, Rows, is_typed_table, typed_rows

SAMPLE_LINES = 200


def table_rows(path: Path) -> Generator[Rows]:
    if is_typed_table(path):
        yield from typed_rows(path)
        return
    lines = (
        line.decode()
        for block in line_blocks(decoded_blocks(path))
        for line in mend_utf8(block).splitlines(True)
    )
    sample = list(itertools.islice(lines, SAMPLE_LINES))
    separator = separator_of(sample)
    numbered = _split(itertools.chain(sample, lines), separator)
    while block := list(itertools.islice(numbered, BLOCK_ROWS)):
        yield Rows("", separator, [line for line, _ in block], [cells for _, cells in block])


def separator_of(lines: Sequence[str]) -> str:
    """The one that gives most lines the same number of cells. Decimal commas are not in the header, and so lose."""

    def evenness(separator: str) -> tuple[int, int]:
        widths = Counter(len(cells) for _, cells in _split(iter(lines), separator) if len(cells) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    return max("\t;|,", key=evenness)


def _split(lines: Iterator[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each line of a row with broken quotes is split by itself, or else is one cell."""
    taken: list[str] = []

    def watched() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    reader, number = csv.reader(watched(), delimiter=separator, strict=True, skipinitialspace=True), 1
    while True:
        try:
            yield number, next(reader)
        except StopIteration:
            return
        except csv.Error:
            for offset, line in enumerate(taken):
                yield number + offset, _alone(line.rstrip("\n"), separator)
        number += len(taken)
        taken.clear()


def _alone(line: str, separator: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return [line]
    return [line] if line.count('"') % 2 else cells
