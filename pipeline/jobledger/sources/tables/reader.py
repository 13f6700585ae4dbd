"""Finds each sheet's header and mapping, and writes its cells, its runs and its rejects."""

import itertools
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pyarrow as pa

from jobledger.errors import UnreadableFileError
from jobledger.formats.numbers import counted
from jobledger.formats.text import Reject
from jobledger.formats.typed_tables import Rows
from jobledger.sources.tables.mapping import TableMapping, plain_name
from jobledger.sources.tables.runs import RunMaker
from jobledger.store.manifest import SourceFile
from jobledger.store.raw_writer import RawWriter

NO_MAPPING = "no mapping under [tables.mappings] fits its columns"
MAX_TITLE_ROWS = 50
MAX_DOUBTS = 10

_UNDECODED = (
    "some letters are not UTF-8, so names that differ only in those count as one; save it as CSV UTF-8"
)
_TOTAL = re.compile(r"(grand |sub)?(totals?|summe|sum|gesamt):?", re.IGNORECASE)


def read_table(
    mappings: Mapping[str, TableMapping], blocks: Iterable[Rows], file: SourceFile, writer: RawWriter
) -> None:
    unmapped, hints, has_mapping = list[str](), list[str](), False
    for sheet, of_sheet in itertools.groupby(blocks, lambda rows: rows.sheet):
        stored = (_stored(rows, file, writer) for rows in of_sheet)
        first = next(stored)
        own = {name: each for name, each in mappings.items() if each.is_for(file.path, sheet)}
        if found := _header_and_mapping(own, first):
            has_mapping = True
            _Sheet(found[1], first, found[0], file, writer).read(itertools.chain([first], stored))
            continue
        hints += _near_misses(own, first)
        unmapped += [sheet] * any(map(any, first.cells))
        # A later mapping may be for this sheet.
        for _ in stored if sheet else ():
            pass
    if not has_mapping:
        raise UnreadableFileError("; ".join([NO_MAPPING, *hints[:3]]))
    if unmapped:
        file.messages.append(f"no mapping is for these sheets, which are not counted: {', '.join(unmapped)}")


def _stored(rows: Rows, file: SourceFile, writer: RawWriter) -> Rows:
    columns = {
        "line": pa.array(rows.lines, pa.int64()),
        "sheet": pa.repeat(rows.sheet, len(rows.lines)),
        "separator": pa.repeat(rows.separator, len(rows.lines)),
        "cells": pa.array(rows.cells, pa.list_(pa.string())),
    }
    writer.write("table_rows", file.reading_id, pa.table(columns))
    return rows


def _header_and_mapping(mappings: Mapping[str, TableMapping], rows: Rows) -> tuple[int, TableMapping] | None:
    """A mapping for this path or sheet goes first, and then the one that names most columns."""
    for index, row in enumerate(rows.cells[:MAX_TITLE_ROWS] if mappings else []):
        fits = {
            name: (each.path is not None, each.sheet is not None, len(each.columns))
            for name, each in mappings.items()
            if not each.lacks(row)
        }
        best = [name for name, fit in fits.items() if fit == max(fits.values())]
        if len(best) > 1:
            raise UnreadableFileError(f"the mappings {' and '.join(best)} fit it equally; give each a path")
        if best:
            return index, mappings[best[0]]
    return None


def _near_misses(mappings: Mapping[str, TableMapping], rows: Rows) -> Iterator[str]:
    for name, mapping in mappings.items():
        lacking = min(map(mapping.lacks, rows.cells[:MAX_TITLE_ROWS]), key=len)
        if mapping.path or len(lacking) * 3 <= len(mapping.columns):
            yield f"for {name} it lacks {', '.join(map(repr, lacking))}"


class _Sheet:
    def __init__(
        self, mapping: TableMapping, first: Rows, header_index: int, file: SourceFile, writer: RawWriter
    ) -> None:
        self._mapping, self._file, self._writer = mapping, file, writer
        self._separator, self._sheet, self._header_line = (
            first.separator,
            first.sheet,
            first.lines[header_index],
        )
        self._take_header(first.cells[header_index])
        self._doubts: Counter[str] = Counter()
        self._first_lines: dict[str, int] = {}
        # Of each run with an id: a hash of what names it, and one of all that it says.
        self._keys, self._contents = array("q"), array("q")

    def _take_header(self, header: list[str]) -> None:
        self._maker = RunMaker(self._mapping, header, self._separator)
        self._width = max(place for place, name in enumerate(header, start=1) if name.strip())
        wanted = plain_name(next(iter(self._mapping.columns.values())))
        self._header_mark = next(name for name in header if plain_name(name) == wanted)

    def read(self, blocks: Iterable[Rows]) -> None:
        for block in blocks:
            lines, rows = list[int](), list[list[str]]()
            for line, row in zip(block.lines, block.cells, strict=True):
                if line <= self._header_line or not (first := next(filter(str.strip, row), "")):
                    continue
                # Tables were joined, perhaps with their columns in another order.
                if self._header_mark in row and not self._mapping.lacks(row):
                    self._write(lines, rows)
                    lines, rows = [], []
                    self._take_header(row)
                elif len(row) < self._width or any(map(str.strip, row[self._width :])):
                    self._reject(line, f"it has {counted(len(row), 'cell')} for {self._width} columns", row)
                elif _TOTAL.fullmatch(first) and "" in row:
                    self._reject(line, "it is a row of totals", row)
                else:
                    lines.append(line)
                    rows.append(row)
            self._write(lines, rows)
        self._file.messages += self._warnings()

    def _reject(self, line: int, reason: str, row: list[str]) -> None:
        self._writer.reject(self._file, [Reject(line, reason, (self._separator or ",").join(row))])

    def _write(self, lines: list[int], rows: list[list[str]]) -> None:
        if not rows:
            return
        runs, file, faults = self._maker.runs(lines, rows), self._file, self._maker.faults
        for index, reason in sorted(faults.items()):
            self._reject(lines[index], reason, rows[index])
        undecoded = [index for index, row in enumerate(rows) if "\ufffd" in "".join(row)]
        for doubt, indexes in [*self._maker.doubts.items(), (_UNDECODED, undecoded)]:
            if kept := [index for index in indexes if index not in faults]:
                self._doubts[doubt] += len(kept)
                self._first_lines.setdefault(doubt, lines[kept[0]])
        self._writer.write(
            "table_runs", file.reading_id, runs.append_column("sheet", pa.repeat(self._sheet, len(runs)))
        )
        file.record_count += len(runs)
        file.named_clusters = sorted(
            {*file.named_clusters, *runs["cluster"].drop_null().unique().to_pylist()}
        )
        file.has_unnamed_rows |= runs["cluster"].null_count > 0
        named = runs.filter(runs["job_id"].is_valid())
        key = ("cluster", "job_id", "submit_seconds", "start_seconds")
        columns = [
            named[name].to_pylist() for name in (*key, "end_seconds", "duration", "cpus", "gpus", "node_list")
        ]
        self._keys.extend(map(hash, zip(*columns[: len(key)], strict=True)))
        self._contents.extend(map(hash, zip(*columns, strict=True)))

    def _warnings(self) -> Iterator[str]:
        for doubt, count in self._doubts.most_common(MAX_DOUBTS):
            yield f"{counted(count, 'row')}, first on line {self._first_lines[doubt]}: {doubt}"
        key_count, content_count = len(np.unique(self._keys)), len(np.unique(self._contents))
        if count := len(self._contents) - content_count:
            yield (
                f"{counted(count, 'row')} with the id, times and size of another, and not counted again; "
                "if the ids are rounded or shared, take job_id out of the mapping"
            )
        if count := content_count - key_count:
            yield f"{counted(count, 'row')} with the id and start of another, but another end or size; each that has ended counts"
