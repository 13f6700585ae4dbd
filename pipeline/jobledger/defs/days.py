"""Which assets have days, and which of those days Dagster shows as done.

The warehouse knows them. Dagster's history does not: old runs are deleted from it, and `forget` makes none.
"""

from contextlib import suppress
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import dagster as dg

from jobledger.config import Settings
from jobledger.day_ranges import days_in, utc_days
from jobledger.errors import JobledgerError
from jobledger.ingest.clusters import site_zone
from jobledger.ingest.source import Source
from jobledger.sources.registry import SOURCES
from jobledger.sources.sacct.pull.source import SOURCE as PULL
from jobledger.store.database import open_published
from jobledger.store.manifest import Manifest, load_manifest
from jobledger.store.warehouse import Warehouse


def daily_sources(settings: Settings, manifest: Manifest) -> list[str]:
    """Those in use, if any is: the job counts a day as missing while one of its assets lacks it."""
    daily = [source for source in SOURCES if source.is_daily]
    used = [
        source
        for source in daily
        if source.is_configured(settings)
        or (manifest.pulls if source.name == PULL.name else manifest.loaded(source.name))
    ]
    return [source.name for source in used or daily]


def pulled_days(manifest: Manifest) -> set[date]:
    """The whole days that no cluster lacks, each from its own first day on."""
    owns = [(days_in(state.whole_days), state.catch_up_from) for state in manifest.pulls.values()]
    days = {day for own, _ in owns for day in own}
    for own, catch_up_from in owns:
        first = min(filter(None, [*own, catch_up_from]), default=date.min)
        days = {day for day in days if day < first or day in own}
    return days


def _archived_days(warehouse: Warehouse, manifest: Manifest) -> set[date]:
    """An archive is read whole, so it has no gaps up to its latest job."""
    query = (
        "select (select min(usage_date) from usage_daily), max(timezone(timezone, started_at)::date) "
        "from roofline_jobs inner join clusters using (cluster)"
    )
    with suppress(JobledgerError), open_published(warehouse) as connection:
        [(first, last)] = connection.execute(query).fetchall()
        return days_in([(min([first or last, *pulled_days(manifest)]), last)]) if last else set()
    return set()


def dated_days(manifest: Manifest, kind: str, zone: ZoneInfo) -> set[date]:
    """The zone's days of which the readings, which are by the days of UTC, have all."""
    reach = {
        each.day: each.read_until
        for each in manifest.loaded(kind)
        if each.day and each.read_until and each.record_count
    }

    def is_held(day: date) -> bool:
        first, last = utc_days((day, day), zone)
        return (
            first in reach
            and last in reach
            and reach[last] >= datetime.combine(day + timedelta(1), time(), zone)
        )

    return set(filter(is_held, days_in((day - timedelta(1), day + timedelta(1)) for day in reach)))


def _held_days(source: Source, warehouse: Warehouse, settings: Settings) -> set[date]:
    manifest = load_manifest(warehouse)
    if source.dated_tables:
        return dated_days(manifest, source.name, ZoneInfo(site_zone(settings, manifest)))
    return pulled_days(manifest) if source.name == PULL.name else _archived_days(warehouse, manifest)


def mark_days(instance: dg.DagsterInstance, warehouse: Warehouse, settings: Settings) -> None:
    """The latest first, since years of them take a while."""
    for source in [each for each in SOURCES if each.is_daily]:
        key = dg.AssetKey(source.asset)
        # Before the manifest is read, which then has all that a running backfill has marked.
        marked = instance.get_materialized_partitions(key)
        held = set(map(str, _held_days(source, warehouse, settings)))
        if (source.name == PULL.name or source.dated_tables) and marked - held:
            # Dagster's SQLite storage cannot take back single days.
            instance.wipe_assets([key])
            marked = set()
        for day in sorted(held - marked, reverse=True):
            instance.report_runless_asset_event(dg.AssetMaterialization(key, partition=day))
