"""Asks sacctmgr when nodes were down or drained."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Any

import pyarrow.parquet as pq

from jobledger.errors import UnreadableFileError
from jobledger.sources.sacct.commands import Slurm, SlurmError
from jobledger.sources.sacct.events.listing import read_listing
from jobledger.sources.sacct.events.source import EVENT_FIELDS, EVENT_TABLE
from jobledger.store.damage import damage_of
from jobledger.store.manifest import Manifest, part_path
from jobledger.store.warehouse import Warehouse

_PURGE = re.compile(r"PurgeEventAfter\s*=\s*(\d+) *(hour|day|month)", re.IGNORECASE)
_PURGE_HOURS = {"hour": 1, "day": 24, "month": 28 * 24}


def days_with_events(warehouse: Warehouse, manifest: Manifest, reading_id: int) -> set[date]:
    """The whole days that earlier pulls have the events of."""
    periods = {
        (datetime.fromisoformat(start), datetime.fromisoformat(end))
        for part in manifest.parts
        if part.table == EVENT_TABLE and reading_id in part.reading_ids and not damage_of(warehouse, part)
        for own_id, start, end in zip(
            *pq.ParquetFile(part_path(warehouse, part))
            .read(["reading_id", "known_from", "known_to"])
            .to_pydict()
            .values(),
            strict=True,
        )
        if own_id == reading_id
    }
    return {
        start.date() + timedelta(day)
        for start, end in periods
        for day in range((end.date() - start.date()).days)
    }


def ask_events(slurm: Slurm, clusters: Sequence[str], days: set[date], now: datetime) -> list[dict[str, Any]]:
    """The events from the first of the days to the last, as far as Slurm keeps them. `now` is in the cluster's zone."""
    kept_from = _first_kept_day(slurm, now)
    if not (days := {day for day in days if day >= kept_from}):
        return []
    start, end = (datetime.combine(day, time(), now.tzinfo) for day in (min(days), max(days) + timedelta(1)))
    answer = slurm.ask(
        "sacctmgr",
        *("-P", "show", "event", f"start={start:%FT%T}", f"end={end:%FT%T}", f"format={EVENT_FIELDS}"),
        *([f"clusters={','.join(clusters)}"] if clusters else []),
    )
    try:
        # What is rejected is the rest of a reason with a line break in it.
        events = read_listing(answer).events
    except UnreadableFileError:
        raise SlurmError("sacctmgr's answer has no header") from None
    period = {"known_from": start.isoformat(), "known_to": min(end, now).isoformat(timespec="seconds")}
    return [event | period for event in events]


def _first_kept_day(slurm: Slurm, now: datetime) -> date:
    """Days whose events are purged would look as if nothing had been down."""
    with suppress(SlurmError):
        if found := _PURGE.search(slurm.ask("sacctmgr", "show", "configuration")):
            kept = timedelta(hours=int(found[1]) * _PURGE_HOURS[found[2].lower()])
            return (now - kept).date() + timedelta(1)
    return date.min
