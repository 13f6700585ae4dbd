"""One server's day of UTC, as raw rows."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import xxhash

from jobledger.day_ranges import DayRange
from jobledger.sources.prometheus.client import Client
from jobledger.sources.prometheus.exporters import EXPORTERS
from jobledger.sources.prometheus.steps import ask_steps

# The newest samples may still be on their way to a remote store.
SETTLING = timedelta(minutes=2)
MAX_QUIET_HOURS = 1


@dataclass
class Day:
    # Up to here it was asked for.
    until: datetime
    series: list[dict[str, Any]] = field(default_factory=list)
    samples: list[pa.Table] = field(default_factory=list)
    # Why the answer was incomplete, if the server said so.
    partial_cause: str | None = None
    quiet_hours: float = 0

    @property
    def step_count(self) -> int:
        return sum(map(len, self.samples))

    def digest(self) -> str:
        digest = xxhash.xxh3_128(msgspec.json.encode(self.series))
        for column in (column for table in self.samples for column in table.columns):
            digest.update(column.to_numpy().tobytes())
        return digest.hexdigest()


def midnight(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)


def may_have_samples(client: Client, days: DayRange) -> bool:
    """By the server's index, which is quick to search and knows times only roughly."""
    names = "|".join(name for exporter in EXPORTERS for name in exporter.main_metrics())
    from_epoch, to_epoch = (int(midnight(day).timestamp()) for day in (days[0], days[1] + timedelta(1)))
    return client.has_series(
        f'{{__name__=~"{names}",{client.server.selector}}}', from_epoch + 1, to_epoch - 1
    )


def ask_day(client: Client, day: date, now: datetime) -> Day:
    step = client.server.step_seconds
    from_epoch = int(midnight(day).timestamp())
    to_epoch = int(min(midnight(day + timedelta(1)), now - SETTLING).timestamp()) // step * step
    found, watched = Day(datetime.fromtimestamp(to_epoch, UTC)), []
    client.warnings.clear()
    for rank, exporter in enumerate(EXPORTERS if to_epoch > from_epoch else ()):
        first_number = max((each["series_number"] for each in found.series), default=-1) + 1
        if steps := ask_steps(client, exporter, from_epoch, to_epoch, first_number):
            found.series += [each | {"exporter_rank": rank} for each in steps.series]
            found.samples.append(steps.samples)
            watched += [steps.samples["to_epoch"].to_numpy()] * exporter.watches_nodes
    if watched:
        quiet_hours = (to_epoch - from_epoch - step * len(np.unique(np.concatenate(watched)))) / 3600
        found.quiet_hours = quiet_hours if quiet_hours > MAX_QUIET_HOURS else 0
    found.partial_cause = min(client.warnings, default=None)
    return found
