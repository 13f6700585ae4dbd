"""From a file as it was saved to blocks of whole lines: unpacked, with LF line ends, never UTF-16."""

import codecs
import io
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from isal import igzip, isal_zlib

from jobledger.errors import UnreadableFileError, cause_of

BLOCK_BYTES = 8 << 20
MAX_LINE_BYTES = 64 << 20
# Real exports and samples unpack to well under a hundred times their size. A log may repeat one line for long.
MAX_UNPACKED_RATIO = 500
MAX_REPETITIVE_LOG_BYTES = 1 << 30

_SIP_BYTES = 4096
_GZIP_MAGIC = b"\x1f\x8b"
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_TEXT_BYTES = bytes([0, *range(7, 14), *range(27, 256)])
_REFUSED_FORMATS = {
    b"PK\x03\x04": "a zip file or a spreadsheet; unpack it, or save it as CSV",
    b"\xfd7zXZ": "packed with xz; unpack it, or use gzip or zstd",
    b"BZh91AY": "packed with bzip2; unpack it, or use gzip or zstd",
}


class Reject(NamedTuple):
    """Something that a reader left out."""

    line: int | None
    reason: str
    text: str


def mend_utf8(data: bytes) -> bytes:
    """Replace bytes that are not UTF-8, and drop the byte-order marks that `cat` leaves inside a file."""
    if data.isascii():
        return data
    return data.decode(errors="replace").replace("\ufeff", "").encode()


def is_plain_text(start: bytes) -> bool:
    """Whether a file that starts so can be read at any offset, without `decoded_blocks`."""
    needs_decoding = start.startswith((_GZIP_MAGIC, _ZSTD_MAGIC, *_REFUSED_FORMATS)) or _utf16_encoding(start)
    return not (needs_decoding or _is_binary(start))


def _is_binary(start: bytes) -> bool:
    has_zeros = b"\0" in start[:16] or start[:1024].partition(b"\n")[0].count(b"\0") > 3
    return has_zeros or len(set(start[:1024].translate(None, _TEXT_BYTES))) >= 8


def decoded_blocks(path: Path, *, is_log: bool = False) -> Iterator[bytes]:
    """The file's text in blocks of any length. Invalid UTF-8 is left in, since fixed widths count bytes.

    A log that was emptied while its job still wrote to it begins with a hole of zeros.
    """
    blocks = _unpacked_blocks(path, MAX_REPETITIVE_LOG_BYTES if is_log else BLOCK_BYTES)
    first = next(blocks, b"")
    for magic, description in _REFUSED_FORMATS.items():
        if first.startswith(magic):
            raise UnreadableFileError(f"it is {description}")
    if encoding := _utf16_encoding(first):
        for text in codecs.iterdecode(itertools.chain([first], blocks), encoding, errors="replace"):
            yield text.encode()
    elif _is_binary(first.lstrip(b"\0") if is_log else first):
        raise UnreadableFileError("it is a binary file, not text")
    else:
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


def _utf16_encoding(start: bytes) -> str | None:
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    even, odd = start[:16:2], start[1:16:2]
    if len(odd) == 8 and all(even) and not any(odd):
        return "utf-16-le"
    if len(odd) == 8 and all(odd) and not any(even):
        return "utf-16-be"
    return None


class _Sips(io.FileIO):
    """Gives an unpacker little at a time, so that the position tells how much it has needed."""

    def read(self, size: int | None = -1) -> bytes:
        return super().read(size if size is not None and 0 <= size < _SIP_BYTES else _SIP_BYTES)

    def readinto(self, buffer: Any) -> int:
        return super().readinto(memoryview(buffer)[:_SIP_BYTES]) or 0


def _unpacked_blocks(path: Path, unchecked_bytes: int) -> Iterator[bytes]:
    try:
        with path.open("rb") as file, _Sips(file.fileno(), closefd=False) as packed:
            magic = packed.read(4)
            packed.seek(0)
            stream: Any = file
            if magic.startswith(_GZIP_MAGIC):
                stream = igzip.open(packed)  # type: ignore[no-untyped-call]
            elif magic == _ZSTD_MAGIC:
                # Imported here, because workers that read logs have no other use for it.
                import pyarrow as pa

                stream = pa.CompressedInputStream(packed, "zstd")
            size_bytes = 0
            while block := stream.read(BLOCK_BYTES):
                if (size_bytes := size_bytes + len(block)) >= max(
                    unchecked_bytes, MAX_UNPACKED_RATIO * packed.tell()
                ):
                    raise UnreadableFileError(
                        f"it unpacks to over {MAX_UNPACKED_RATIO} times its size; if that is right, unpack it first"
                    )
                yield block
    except (EOFError, isal_zlib.error) as error:  # type: ignore[misc]
        raise UnreadableFileError(f"it is cut short or damaged ({cause_of(error)})") from None
    except OSError as error:
        raise UnreadableFileError(cause_of(error)) from None
