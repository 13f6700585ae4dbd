"""Reads one export, whatever its shape."""

import itertools
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from jobledger.errors import UnreadableFileError
from jobledger.formats.text import decoded_blocks, line_blocks
from jobledger.sources.sacct.reader.batch import Batch
from jobledger.sources.sacct.reader.chunks import Chunk, cut_into_chunks
from jobledger.sources.sacct.reader.delimited import parse_delimited
from jobledger.sources.sacct.reader.fixed_width import parse_fixed_width
from jobledger.sources.sacct.reader.json_export import read_json
from jobledger.sources.sacct.reader.layout import FixedWidth

# Raise this when a change reads some file differently. Files that are still there are then read again.
READER_VERSION = 3
# One thread writes the Parquet, and it cannot keep up with more readers than this.
MAX_WORKERS = 4

_JSON_START = re.compile(rb'(?:\s*sacct: .*\n)*\s*(?=\{\s*")')
_YAML_START = re.compile(rb"\s*(?:%YAML|---\s.*\n\s*(?:!!str )?(?:meta|jobs):|(?:meta|jobs):)")
_ROW_ABOVE_HEADER = re.compile(r"^\s*\d[\d_+]*(?:\.\w+)?(?:[|,;\t]| {2})|[|,;\t][\d-]*\d:\d\d:\d\d")


def read_sacct(
    path: Path, given_columns: tuple[str, ...] | None, workers: int, lines_before: int = 0
) -> Iterator[Batch]:
    """`lines_before` is added to the line numbers of a text that continues another."""
    blocks, workers = decoded_blocks(path), min(workers, MAX_WORKERS)
    first = next(blocks, b"")
    if json_start := _JSON_START.match(first):
        yield from read_json(itertools.chain([first[json_start.end() :]], blocks), workers)
        return
    if _YAML_START.match(first):
        raise UnreadableFileError("it is YAML, which jobledger does not read; export with -P or --json")
    last_byte = b""

    def watched_blocks() -> Iterator[bytes]:
        nonlocal last_byte
        for block in itertools.chain([first], blocks):
            last_byte = block[-1:] or last_byte
            yield block

    with ThreadPoolExecutor(workers) as pool:
        parsing: deque[Future[Batch]] = deque()
        for chunk in cut_into_chunks(line_blocks(watched_blocks()), given_columns):
            parsing.append(pool.submit(_parse, chunk._replace(first_line=chunk.first_line + lines_before)))
            if len(parsing) > workers + 1:
                yield parsing.popleft().result()
        *earlier, last = (future.result() for future in parsing)
    last.lacks_line_end = last_byte not in b"\r\n"
    yield from [*earlier, last]


def only_chunk(path: Path, given_columns: tuple[str, ...] | None) -> Chunk | None:
    """All the rows of an export that is one block of text, under one header, with a line end. Else None."""
    text, *more = itertools.islice(decoded_blocks(path), 2)
    if more or not text.endswith(b"\n") or _JSON_START.match(text) or _YAML_START.match(text):
        return None
    chunk, *others = cut_into_chunks(line_blocks(iter([text])), given_columns)
    return None if others or chunk.is_preamble else chunk


def _parse(chunk: Chunk) -> Batch:
    if isinstance(chunk.layout, FixedWidth):
        batch = parse_fixed_width(chunk.text, chunk.first_line, chunk.layout)
    else:
        batch = parse_delimited(chunk.text, chunk.first_line, chunk.layout)
    if chunk.is_preamble:
        batch.rejects = [reject for reject in batch.rejects if _ROW_ABOVE_HEADER.search(reject.text)]
    return batch
