"""Reads one of the archive's JSON files, packed or not, up to a limit."""

import codecs
import io
import re
import stat
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec
from xopen import xopen

from jobledger.errors import UnreadableFileError, cause_of
from jobledger.formats.text import BLOCK_BYTES, unpacked_blocks

_NOT_A_NUMBER = re.compile(rb"(?<=[\[,: ])(?:NaN|-?Infinity)(?=\s*[,\]}])")

_OPENING = re.compile(rb"\s*:\s*\{")
_MEMBER = re.compile(rb'[\s,]*"(\w+)"\s*:\s*\{')

Shape = TypeVar("Shape")
Text = bytes | bytearray


class Blob(NamedTuple):
    """A file that comes from a database, a table or a bucket. Its content is None if it is not there."""

    name: str
    content: bytes | None

    def exists(self) -> bool:
        return self.content is not None


Stored = Path | Blob


def read_json(path: Stored, shape: type[Shape], max_unpacked_bytes: int) -> Shape:
    return decode_json(unpacked(path, max_unpacked_bytes), shape, path.name)


def decode_json(text: Text, shape: type[Shape], file_name: str) -> Shape:
    try:
        try:
            return msgspec.json.decode(text, type=shape, strict=False)
        except msgspec.DecodeError:
            # Python's json module writes these, although JSON has no such words.
            mended = _NOT_A_NUMBER.sub(b"null", text.removeprefix(codecs.BOM_UTF8))
            return msgspec.json.decode(mended, type=shape, strict=False)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise UnreadableFileError(f"{file_name} is not valid: {error}") from None


def object_under(text: Text, key: str, inner_key: str) -> slice | None:
    """Where the object `key`.`inner_key` lies, found without parsing. Only objects may precede it under `key`.

    A brace inside a string would mislead it, so the caller must be ready for a slice that is not valid.
    """
    quoted = msgspec.json.encode(key)
    position = text.find(quoted)
    if position < 0 or not (opening := _OPENING.match(text, position + len(quoted))):
        return None
    end: int | None = opening.end()
    while end and (member := _MEMBER.match(text, end)):
        end = _end_of_object(text, member.end())
        if end and member[1] == inner_key.encode():
            return slice(member.end() - 1, end)
    return None


def _end_of_object(text: Text, position: int) -> int | None:
    """`position` is just inside it."""
    depth, opening = 1, text.find(b"{", position)
    while depth and (position := text.find(b"}", position) + 1):
        while 0 <= opening < position:
            depth, opening = depth + 1, text.find(b"{", opening + 1)
        depth -= 1
    return None if depth else position


def too_large(max_bytes: int) -> str:
    return (
        f"it unpacks to more than {max_bytes >> 20:,} MiB; the limit is the setting archive.max_unpacked_mib"
    )


def unpacked(path: Stored, max_bytes: int) -> Text:
    text: Text = b""
    try:
        for block in _file_blocks(path) if isinstance(path, Path) else _blob_blocks(path):
            # Most files are one block, which then needs no copy.
            if text and isinstance(text, bytes):
                text = bytearray(text)
            text += block
            if len(text) > max_bytes:
                raise UnreadableFileError(too_large(max_bytes))
    except FileNotFoundError:
        raise UnreadableFileError(f"{path.name} is missing") from None
    except (OSError, UnreadableFileError) as error:
        raise UnreadableFileError(f"{path.name}: {cause_of(error)}") from None
    return text


def _file_blocks(path: Path) -> Iterator[bytes]:
    # Opening a pipe would wait for ever.
    if not stat.S_ISREG(path.stat().st_mode):
        raise UnreadableFileError("it is not a regular file")
    return unpacked_blocks(path, unchecked_bytes=sys.maxsize)


def _blob_blocks(blob: Blob) -> Iterator[bytes]:
    if blob.content is None:
        raise FileNotFoundError
    try:
        with xopen(io.BytesIO(blob.content), "rb", threads=0) as stream:
            while block := stream.read(BLOCK_BYTES):
                yield block
    except MemoryError:
        raise
    # Each unpacker has an error of its own.
    except Exception as error:
        raise UnreadableFileError(f"it is cut short or damaged ({cause_of(error)})") from None
