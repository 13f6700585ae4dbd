"""Which days a page is about, which it holds, and how finely."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

from jobledger.day_ranges import days_in
from jobledger.reports.overview.periods import DAY, days_with_usage, period_before, period_text
from jobledger.reports.overview.queries import Queries
from jobledger.reports.usage import Selection
from jobledger.store.database import Connection

# These keep a year of a million jobs under 10 MB. Days that do not fit are summed by month.
MAX_DAILY_SUMS = 90_000
MIN_SINGLE_DAYS = 31
MAX_HOURLY_DAYS = 2

Days = tuple[date, date]


@dataclass(frozen=True)
class Scope:
    connection: Connection
    selection: Selection

    @property
    def is_private(self) -> bool:
        """Whether it is for some people, and must say nothing of the others."""
        return bool(self.selection.departments or self.selection.names().keys() - {"cluster"})

    @cached_property
    def known(self) -> Days | None:
        return days_with_usage(self.connection, self.selection)

    @cached_property
    def period(self) -> Days | None:
        first, last = self.selection.first_day, self.selection.last_day
        if not self.known:
            return (first, last) if first and last else None
        first = first or min(self.known[0], last or date.max)
        return first, last or max(self.known[1], first)

    @property
    def period_text(self) -> str:
        return period_text(*self.period) if self.period else "No dated usage"

    @property
    def is_hourly(self) -> bool:
        return self.period is not None and (self.period[1] - self.period[0]).days < MAX_HOURLY_DAYS

    @cached_property
    def held(self) -> Selection:
        """The selection with the period before, as far as there is data."""
        if not (self.known and self.period and self.known[0] < self.period[0]):
            return self.selection
        return replace(self.selection, first_day=max(period_before(*self.period)[0], self.known[0]))

    @cached_property
    def slices(self) -> list[Days]:
        """The stretches of days that are summed apart. None lies across the start of a month or of the period."""
        if not (self.known and self.period):
            return []
        # A run that stops at midnight ends on the day after its last hour.
        first, last = (
            max(self.held.first_day or date.min, self.known[0]),
            min(self.period[1], self.known[1] + DAY),
        )
        if first > last:
            return []
        singles_from = min(self._first_day_that_fits(), last - (MIN_SINGLE_DAYS - 1) * DAY)
        starts = [
            day
            for day in sorted(days_in([(first, last)]))
            if day >= singles_from or day.day == 1 or day in (first, self.period[0])
        ]
        return [(start, after - DAY) for start, after in zip(starts, [*starts[1:], last + DAY], strict=False)]

    def _first_day_that_fits(self) -> date:
        total = 0
        for day, count in Queries(self.connection, self.held).run("sums/cells_per_day").rows:
            if (total := total + count) > MAX_DAILY_SUMS:
                return date.fromordinal(day.toordinal() + 1)
        return date.min

    def covered_days(self, gaps: dict[str, set[date]]) -> Iterator[tuple[str, list[int]]]:
        """For each cluster, how many days of each slice its data covers. `gaps` has those that seem to be missing."""
        condition, parameters = Selection(clusters=self.selection.clusters).where()
        rows = self.connection.execute(
            f"select cluster, list(distinct usage_date) from usage_daily where usage_date is not null and {condition} "
            "group by cluster order by cluster",
            parameters,
        ).fetchall()
        for cluster, used in rows:
            covered = days_in([(min(used), max(used))]) - gaps.get(cluster, set())
            yield cluster, [len(days_in([days]) & covered) for days in self.slices]
