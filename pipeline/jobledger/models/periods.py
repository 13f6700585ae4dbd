"""The periods of days by which sums are built, and the rows of the ranges that fall in each."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import date

from jobledger.models.cache import Piece
from jobledger.models.spans import END, Span, span_starts, spans_from

_DAY_ZERO = "date '0001-01-01'"
DAY_NUMBER = f"greatest(usage_date - {_DAY_ZERO}, 0)"


def day_number(day: date) -> int:
    return day.toordinal() - 1


def days_span(first: date, after: date) -> Span:
    return Span(day_number(first), day_number(after))


def day_filter(span: Span) -> str:
    after = f"usage_date >= {_DAY_ZERO} + {span.low}" if span.low else "true"
    before = f"usage_date < {_DAY_ZERO} + {span.high}" if span.high < END else "true"
    return f"{after} and {before}" if span.low else f"usage_date is null or {before}"


class Periods:
    def __init__(self, tables: Mapping[str, Sequence[Piece]], max_rows: int) -> None:
        row_counts: Counter[int] = Counter()
        for pieces in tables.values():
            for piece in pieces:
                for day, (count, _) in piece.contents.items():
                    row_counts[day] += count
        starts = span_starts(row_counts, max_rows)
        self.spans = spans_from(starts)
        # By table and the period's first day.
        self._pieces: dict[tuple[str, int], dict[str, Piece]] = defaultdict(dict)
        self._hashes: Counter[tuple[str, int]] = Counter()
        for table, pieces in tables.items():
            for piece in pieces:
                for day, (_, total) in piece.contents.items():
                    key = table, starts[bisect_right(starts, day) - 1]
                    self._pieces[key][piece.file_name] = piece
                    self._hashes[key] += total

    def pieces(self, table: str, span: Span) -> list[Piece]:
        return list(self._pieces[table, span.low].values())

    def state(self, table: str, span: Span) -> int:
        """Differs whenever the period's rows of the table do, whichever ranges they are in."""
        return self._hashes[table, span.low] % END
