"""Cuts job ids, or days, into spans that each hold a bounded number of rows."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

END = 1 << 63


class Span(NamedTuple):
    """From `low`, up to but without `high`. Rows without an id or a date count as 0."""

    low: int = 0
    high: int = END

    def overlaps(self, other: "Span") -> bool:
        return self.low < other.high and other.low < self.high

    def within(self, other: "Span") -> "Span":
        return Span(max(self.low, other.low), min(self.high, other.high))


def span_starts(row_counts: Mapping[int, int], max_rows: int) -> list[int]:
    """Halves whatever holds too much. So the cuts depend on the rows alone, and new rows move no old cut."""
    keys = sorted(row_counts)
    totals = [0, *accumulate(row_counts[key] for key in keys)]

    def starts(low: int, width: int) -> list[int]:
        first, last = bisect_left(keys, low), bisect_left(keys, low + width)
        if last - first <= 1 or totals[last] - totals[first] <= max_rows:
            return [low] if last > first else []
        return starts(low, width // 2) + starts(low + width // 2, width // 2)

    return [0, *starts(0, END)[1:]]


def spans_from(starts: Sequence[int]) -> list[Span]:
    return [Span(low, high) for low, high in zip(starts, [*starts[1:], END], strict=True)]
