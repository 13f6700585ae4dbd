"""From a file as it was saved to blocks of whole lines: unpacked, with LF line ends, never UTF-16."""

import codecs
import io
import itertools
import json
import re
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from xopen import xopen

from jobledger.errors import UnreadableFileError, cause_of
from jobledger.formats.typed_tables import BLOCK_ROWS, as_text, is_typed_table, typed_rows

BLOCK_BYTES = 8 << 20
MAX_LINE_BYTES = 64 << 20
# Real exports and samples unpack to well under a hundred times their size. A log may repeat one line for long.
MAX_UNPACKED_RATIO = 500
MAX_REPETITIVE_LOG_BYTES = 1 << 30

_FIRST_TABLE_BYTES = 16 << 10
_PACKED_READ_BYTES = 16 << 10
_TEXT_BYTES = bytes([0, *range(7, 14), *range(27, 256)])


class Reject(NamedTuple):
    """Something that a reader left out."""

    line: int | None
    reason: str
    text: str


class _SmallReads(io.FileIO):
    """An unpacker that read far ahead would hide how few bytes it has needed."""

    def read(self, size: int | None = -1) -> bytes:
        return super().read(min(size or 0, _PACKED_READ_BYTES))

    def readinto(self, buffer: Any) -> int:
        return super().readinto(memoryview(buffer)[:_PACKED_READ_BYTES]) or 0


def mend_utf8(data: bytes) -> bytes:
    """Replace bytes that are not UTF-8, and drop the byte-order marks that `cat` leaves inside a file."""
    if data.isascii():
        return data
    return data.decode(errors="replace").replace("\ufeff", "").encode()


def is_plain_text(start: bytes) -> bool:
    """Whether a file that starts so can be read at any offset, without `decoded_blocks`."""
    is_packed = xopen(stream := io.BytesIO(start), "rb", threads=0) is not stream
    return not (is_packed or _is_binary(start)) and json.detect_encoding(start).startswith("utf-8")


def _is_binary(start: bytes) -> bool:
    has_zeros = (
        re.match(rb"(?s)PK\x03\x04|[\x01-\x06]|.{0,15}\0", start)
        or start[:1024].partition(b"\n")[0].count(b"\0") > 3
    )
    return bool(has_zeros) or len(set(start[:1024].translate(None, _TEXT_BYTES))) >= 8


def unpacked_blocks(path: Path, unchecked_bytes: int) -> Iterator[bytes]:
    """Past `unchecked_bytes`, a file that unpacks to too many times its size is refused."""
    size_bytes = 0
    try:
        # By its descriptor, so that the content alone says how it is packed, and not the name.
        with path.open("rb") as file, _SmallReads(file.fileno(), closefd=False) as packed:
            stream = file if (unpacking := xopen(packed, "rb", threads=0)) is packed else unpacking
            while block := stream.read(BLOCK_BYTES):
                if (size_bytes := size_bytes + len(block)) >= max(
                    unchecked_bytes, MAX_UNPACKED_RATIO * packed.tell()
                ):
                    break
                yield block
    except MemoryError:
        raise
    # Each unpacker has an error of its own.
    except Exception as error:
        cause = getattr(error, "strerror", None) or f"it is cut short or damaged ({cause_of(error)})"
        raise UnreadableFileError(cause) from None
    if block:
        raise UnreadableFileError(
            f"it unpacks to over {MAX_UNPACKED_RATIO} times its size; if that is right, unpack it first"
        )


def decoded_blocks(path: Path, *, is_log: bool = False, table_rows: int = BLOCK_ROWS) -> Generator[bytes]:
    """The file's text in blocks of any length. Invalid UTF-8 is left in, since fixed widths count bytes.

    A log that was emptied while its job still wrote to it begins with a hole of zeros.
    A Parquet file or a workbook comes as CSV, in blocks of `table_rows`.
    """
    if not is_log and is_typed_table(path):
        texts, first = as_text(typed_rows(path, table_rows)), b""
        # Readers look for the header in the first block, and a sheet of notes may come before it.
        while len(first) < _FIRST_TABLE_BYTES and (text := next(texts, b"")):
            first += text
        yield first
        yield from texts
        return
    blocks = unpacked_blocks(path, MAX_REPETITIVE_LOG_BYTES if is_log else BLOCK_BYTES)
    first = next(blocks, b"")
    if not (first.startswith(b"\0\0") or (encoding := json.detect_encoding(first)).startswith("utf-8")):
        blocks = map(str.encode, codecs.iterdecode(itertools.chain([first], blocks), encoding, "replace"))
        first = next(blocks, b"")
    if _is_binary(first.lstrip(b"\0") if is_log else first):
        raise UnreadableFileError(
            "it is a binary file, not text; unpack a zip file, and save a spreadsheet as CSV or .xlsx"
        )
    yield first.removeprefix(codecs.BOM_UTF8)
    yield from blocks


def whole_text(path: Path) -> str:
    """For the small files that are read at once. Pasting may have turned their blanks into no-break spaces."""
    return mend_utf8(joined(line_blocks(decoded_blocks(path)), MAX_LINE_BYTES)).decode().replace("\xa0", " ")


def joined(blocks: Iterator[bytes], max_bytes: int) -> bytes:
    kept, size_bytes = [], 0
    for block in blocks:
        if (size_bytes := size_bytes + len(block)) > max_bytes:
            raise UnreadableFileError(f"it has more than {max_bytes >> 20:,} MiB")
        kept.append(block)
    return b"".join(kept)


def line_blocks(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """The same text in blocks that end with a line."""
    rest = b""
    line_end = None
    for block in blocks:
        line_end = line_end or (b"\r" if b"\r" in block and b"\n" not in block else b"\n")
        cut = block.rfind(line_end) + 1
        if cut:
            yield _with_lf(b"".join([rest, memoryview(block)[:cut]]), line_end)
            rest = b""
        rest += block[cut:]
        if len(rest) > MAX_LINE_BYTES:
            raise UnreadableFileError(f"it has a line of more than {MAX_LINE_BYTES >> 20} MiB")
    if rest:
        yield _with_lf(rest + b"\n", line_end or b"\n")


def _with_lf(lines: bytes, line_end: bytes) -> bytes:
    if b"\r" not in lines:
        return lines
    return lines.replace(b"\r\n" if line_end == b"\n" else b"\r", b"\n")
