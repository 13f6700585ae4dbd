"""Sets of days, as inclusive ranges."""

from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, time, timedelta, tzinfo

DayRange = tuple[date, date]


def days_in(ranges: Iterable[DayRange]) -> set[date]:
    return {first + timedelta(days) for first, last in ranges for days in range((last - first).days + 1)}


def as_ranges(days: Iterable[date], max_days: int | None = None) -> Iterator[DayRange]:
    first = last = None
    for day in sorted(days):
        if first and last and (day - last > timedelta(1) or (day - first).days == max_days):
            yield first, last
            first = None
        first, last = first or day, day
    if first and last:
        yield first, last


def utc_days(days: DayRange, zone: tzinfo) -> DayRange:
    """Those that the zone's days overlap."""
    first, last = datetime.combine(days[0], time.min, zone), datetime.combine(days[1], time.max, zone)
    return first.astimezone(UTC).date(), last.astimezone(UTC).date()


def range_text(days: DayRange) -> str:
    return " to ".join(dict.fromkeys(map(str, days)))


def next_month(day: date) -> date:
    """Its first day."""
    return (day.replace(day=1) + timedelta(31)).replace(day=1)
