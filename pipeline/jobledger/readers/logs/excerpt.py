"""A stretch of a log's bytes, as lines. Only the lines that are asked for are ever decoded."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# One line of `scontrol show job -o` fits; a progress bar without line ends is never looked at whole.
MAX_LINE_BYTES = 4096

_COLOUR_CODE = re.compile(rb"\x1b\[[0-9;?]*[A-Za-z]")


class Line(NamedTuple):
    text: str
    offset: int
    end_offset: int


class Excerpt:
    """`offset` is where it lies in the file. A carriage return ends a line, as it does in a progress bar."""

    def __init__(self, data: bytes, offset: int = 0) -> None:
        if b"\x1b" in data:
            data = _COLOUR_CODE.sub(b"", data)
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        self.data, self.offset = data.replace(b"\0", b"\n"), offset

    @property
    def end_offset(self) -> int:
        return self.offset + len(self.data)

    def line_at(self, offset: int) -> Line:
        position = offset - self.offset
        earliest, latest = max(position - MAX_LINE_BYTES, 0), min(position + MAX_LINE_BYTES, len(self.data))
        start = max(self.data.rfind(b"\n", earliest, position) + 1, earliest)
        end = self.data.find(b"\n", position, latest)
        end = latest if end < 0 else end
        text = self.data[start:end].decode(errors="replace").strip("\ufeff")
        return Line(text, self.offset + start, self.offset + end + 1)

    def lines_after(self, line: Line, limit: int) -> Iterator[Line]:
        for _ in range(limit):
            if line.end_offset >= self.end_offset:
                return
            yield (line := self.line_at(line.end_offset))

    def lines_before(self, line: Line, limit: int) -> Iterator[Line]:
        """The nearest first."""
        for _ in range(limit):
            if line.offset <= self.offset:
                return
            yield (line := self.line_at(line.offset - 1))
