"""The days that a run without dates asks a server for."""

from collections.abc import Callable, Iterator, Mapping
from datetime import date, timedelta

from jobledger.day_ranges import DayRange, as_ranges, days_in
from jobledger.sources.prometheus.day import midnight
from jobledger.store.manifest import SourceFile

# No exporter of GPU metrics is older.
FIRST_DAY = date(2015, 1, 1)


def missing_days(
    stored: Mapping[date, SourceFile], days: DayRange, may_have_samples: Callable[[DayRange], bool]
) -> list[date]:
    """Every day since the last run, so that an empty one is reported; and earlier ones of which the server has any."""
    whole = {
        day
        for day, file in stored.items()
        if file.record_count and file.read_until == midnight(day + timedelta(1))
    }
    last_run_day = max((day for day, file in stored.items() if file.read_at.date() == day), default=days[1])
    missing = days_in([days]) - whole
    earlier = as_ranges(day for day in missing if day < last_run_day)
    found = [day for each in earlier for day in _search(each, may_have_samples)]
    return found + sorted(day for day in missing if day >= last_run_day)


def _search(days: DayRange, may_have_samples: Callable[[DayRange], bool]) -> Iterator[date]:
    first, last = days
    if not may_have_samples(days):
        return
    if first == last:
        yield first
    else:
        middle = first + (last - first) // 2
        yield from _search((first, middle), may_have_samples)
        yield from _search((middle + timedelta(1), last), may_have_samples)
