"""Finds files that were given the wrong time zone: they hold known runs, shifted by a zone offset."""

from collections.abc import Collection

import msgspec

from jobledger.config import Settings
from jobledger.ingest.shared_ids import parts_near
from jobledger.models.build import model_inputs, run_models
from jobledger.models.graph import read_sql
from jobledger.models.tables import parquet_select
from jobledger.sources.sacct.source import SOURCE
from jobledger.store.damage import damage_of
from jobledger.store.database import scratch_connection
from jobledger.store.manifest import Manifest, Part
from jobledger.store.warehouse import Warehouse

# Only job ids that a new file shares with another can tell, and typing just those rows is quick. Looking at blocks
# of ids first keeps the memory small where large files share few.
_SHARED_IDS = """
    with ids as not materialized (
        select reading_id, coalesce(JobID, JobIDRaw) as job_id, left(split_part(job_id, '_', 1), -3) as block
        from raw_sacct_jobs
    )
    select job_id from ids
    where block in (select block from ids group by block having min(reading_id) < max(reading_id))
    group by job_id having min(reading_id) < max(reading_id) and bool_or(reading_id in (select unnest($new)))
"""
_KEEP_SHARED_IDS = (
    f"create table shared_rows as from raw_sacct_jobs where coalesce(JobID, JobIDRaw) in ({_SHARED_IDS})"
)


def wrongly_zoned(
    warehouse: Warehouse, manifest: Manifest, settings: Settings, new_ids: Collection[int]
) -> dict[int, str]:
    """The new files to refuse, each with the cause."""
    loaded = {file.reading_id: file for file in manifest.loaded("sacct")}
    if len(loaded) < 2 or not new_ids:
        return {}
    if not (parts := _parts_to_compare(warehouse, manifest, settings, new_ids)):
        return {}
    with model_inputs(
        warehouse, msgspec.structs.replace(manifest, parts=parts), settings, [SOURCE]
    ) as connection:
        connection.execute(_KEEP_SHARED_IDS, {"new": list(new_ids)})
        connection.execute("create or replace view raw_sacct_jobs as from shared_rows")
        run_models(connection, ["_sacct_records"])
        shifted = connection.execute(read_sql("sources/sacct/queries/shifted_exports.sql")).fetchall()

    refused: dict[int, str] = {}
    accepted = loaded.keys() - set(new_ids)
    for reading_id in sorted(new_ids):
        for one, other, zone, other_zone, run_count, shift_seconds in shifted:
            if one == reading_id and other in accepted:
                refused[reading_id] = (
                    f"{run_count:,} of its runs are those of {loaded[other].path}, shifted by "
                    f"{shift_seconds / 3600:+g} hours, so one of the two has the wrong time zone. This one was "
                    f"read as {zone} and that one as {other_zone}. Give the wrong one again with its own --timezone, "
                    "or `jobledger forget` it if it is gone or overwritten (for scrontab runs, export DBIndex)"
                )
                break
        else:
            accepted.add(reading_id)
    return refused


def _parts_to_compare(
    warehouse: Warehouse, manifest: Manifest, settings: Settings, new_ids: Collection[int]
) -> list[Part]:
    """The sound parts that may have the new files' job ids. None, if no other file has one of those."""
    schema, ids = SOURCE.raw_tables["sacct_jobs"], set(new_ids)
    parts = [part for part in manifest.parts if part.table == "sacct_jobs"]
    new = [part for part in parts if not ids.isdisjoint(part.reading_ids)]
    stored = [part for part in parts if ids.isdisjoint(part.reading_ids)]
    with scratch_connection(warehouse, settings.memory_limit) as connection:
        near = parts_near(connection, warehouse, schema, new, stored)
        sound = new + [part for part in near if not damage_of(warehouse, part)]
        connection.execute(f"create view raw_sacct_jobs as {parquet_select(warehouse, sound, schema)}")
        return sound if connection.execute(f"{_SHARED_IDS} limit 1", {"new": list(ids)}).fetchall() else []
