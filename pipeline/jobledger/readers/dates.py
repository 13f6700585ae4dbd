"""Dates and times as programs, spreadsheets and people spell them."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = re.compile(
    r"(?<![\d:])(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)?(?![\d:])"
    r" ?(?P<half>[AP]M\b)? ?(?P<zone>Z|[-+]\d\d(?::?\d\d)?\b|[A-Z]{2,5}\b)?",
    re.ASCII | re.IGNORECASE,
)
_YEAR_FIRST = re.compile(r"((?:19|20)\d\d)(?:[-/.](\d\d?)[-/.](\d\d?)|(\d\d)(\d\d))", re.ASCII)
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2((?:19|20)?\d\d)", re.ASCII)
_NAMED_MONTH = re.compile(
    r"(?:[a-z]{3,9},? +)??(?:(\d\d?)[ .-]+([a-z]{3,9})|([a-z]{3,9})[ .-]+(\d\d?))[ .,-]+((?:19|20)?\d\d)",
    re.ASCII | re.IGNORECASE,
)
_SHARED_ZONE = ("Z", "UTC", "GMT")


class Moment(NamedTuple):
    """`03/11/2026` has two readings, and only other dates can tell which is meant. Most have the same one twice."""

    month_first: datetime | None
    day_first: datetime | None
    # Whether it gave its zone. The readings are then in UTC.
    is_utc: bool
    has_seconds: bool


def parse_moment(text: str) -> Moment | None:
    """A date with a time of day."""
    if len(text) > 60 or not (clock := _CLOCK.search(text)):
        return None
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"].upper() == "PM")
    time = (
        hour,
        int(clock["minute"]),
        int(clock["second"] or 0),
        int((clock["fraction"] or "").ljust(6, "0")[:6]),
    )
    zone = (clock["zone"] or "").upper()
    digits = zone[1:].replace(":", "").ljust(4, "0")
    offset = timedelta(hours=int(digits[:2]), minutes=int(digits[2:])) if digits.isdecimal() else timedelta()
    date_text = f"{text[: clock.start()].rstrip(' T_,')} {text[clock.end() :].strip()}".strip()
    readings = [
        _checked(date, time, -offset if zone.startswith("-") else offset) for date in _dates(date_text)
    ]
    if not any(readings):
        return None
    return Moment(
        readings[0], readings[-1], zone in _SHARED_ZONE or zone[:1] in ("+", "-"), clock["second"] is not None
    )


def _dates(text: str) -> list[tuple[int, int, int]]:
    if found := _YEAR_FIRST.fullmatch(text):
        return [(int(found[1]), int(found[2] or found[4]), int(found[3] or found[5]))]
    if found := _YEAR_LAST.fullmatch(text):
        first, second, year = int(found[1]), int(found[3]), _year(found[4])
        return [(year, second, first)] if found[2] == "." else [(year, first, second), (year, second, first)]
    if (found := _NAMED_MONTH.fullmatch(text)) and (month := (found[2] or found[3])[:3].lower()) in _MONTHS:
        return [(_year(found[5]), _MONTHS.index(month) + 1, int(found[1] or found[4]))]
    return []


def _year(text: str) -> int:
    return int(text) if len(text) == 4 else 2000 + int(text)


def _checked(
    date: tuple[int, int, int], time: tuple[int, int, int, int], offset: timedelta
) -> datetime | None:
    try:
        return datetime(*date, *time) - offset
    except ValueError:
        return None
