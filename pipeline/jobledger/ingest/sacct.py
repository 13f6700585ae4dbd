"""Loads sacct exports. Safe to repeat: what is known already changes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from jobledger.config import Settings
from jobledger.ingest.changes import describe_file, fail, is_unchanged, latest_by_path
from jobledger.ingest.clusters import commit_settled, named_clusters, needs_cluster, settle_clusters
from jobledger.ingest.discover import find_files, path_text
from jobledger.ingest.pools import usable_cpus
from jobledger.ingest.sacct_file import land_export
from jobledger.ingest.zone_check import wrongly_zoned
from jobledger.readers.sacct.export import READER_VERSION
from jobledger.store.lock import locked
from jobledger.store.manifest import Given, Manifest, Part, Reading, started_manifest
from jobledger.store.warehouse import Warehouse

KIND = "sacct"


@dataclass
class _Attempt:
    reading: Reading
    parts: list[Part]
    # The earlier reading of the same content, which this one replaces if it succeeds.
    replaces: Reading | None = None


def exports_to_read(
    warehouse: Warehouse, manifest: Manifest, sources: Sequence[str], given: Given
) -> list[Path]:
    latest = latest_by_path(manifest, KIND)
    files = dict.fromkeys(file for source in sources for file in find_files(source, warehouse))
    return [
        file for file in files if not is_unchanged(file, latest.get(path_text(file)), given, READER_VERSION)
    ]


def load_exports(
    warehouse: Warehouse, settings: Settings, sources: Sequence[str], given: Given, workers: int | None = None
) -> list[Reading]:
    """Returns the readings of the files that had to be opened."""
    with locked(warehouse):
        before = started_manifest(warehouse)
        attempts: list[_Attempt] = []
        for path in exports_to_read(warehouse, before, sources, given):
            attempts.append(_attempt(warehouse, before, attempts, path, given, workers or usable_cpus()))

        after = _with_attempts(before, attempts)
        settle_clusters(after, settings)
        new_ids = {attempt.reading.reading_id for attempt in attempts if attempt.parts}
        new = [reading for reading in after.loaded(KIND) if reading.reading_id in new_ids]
        refused = wrongly_zoned(warehouse, after, settings, {reading.reading_id for reading in new})
        if len(clusters := named_clusters(after.loaded())) > 1:
            cause = f"it names no cluster, and there are several ({', '.join(clusters)}); say which with --cluster"
            refused |= {reading.reading_id: cause for reading in new if needs_cluster(reading)}
        for attempt in attempts:
            if cause_of_refusal := refused.get(attempt.reading.copy_of or attempt.reading.reading_id):
                fail(attempt.reading, cause_of_refusal)
                attempt.parts, attempt.reading.reject_count = [], 0
        commit_settled(warehouse, _with_attempts(before, attempts), settings)
        return [attempt.reading for attempt in attempts]


def _attempt(
    warehouse: Warehouse, manifest: Manifest, earlier: list[_Attempt], path: Path, given: Given, workers: int
) -> _Attempt:
    name = path_text(path)
    at_path = [
        each
        for each in manifest.readings
        if (each.kind, each.path) == (KIND, name) and each.status != "failed"
    ]
    reading = describe_file(path, KIND, given.over(at_path[-1].given) if at_path else given, READER_VERSION)
    reading.reading_id = manifest.take_reading_id()
    if reading.status == "failed":
        return _Attempt(reading, [])

    replaced = [attempt.replaces for attempt in earlier if attempt.reading.status == "loaded"]
    same_content = [
        other
        for other in [*manifest.loaded(KIND), *(attempt.reading for attempt in earlier)]
        if other.digest == reading.digest and other.status == "loaded" and other not in replaced
    ]
    own = next((other for other in same_content if other.path == name), None)
    for other in [own] if own else same_content:
        if reading.given.over(other.given) == other.given and other.reader_version == READER_VERSION:
            if other is own:
                # Touched, but not changed.
                return _Attempt(msgspec.structs.replace(own, modified_ns=reading.modified_ns), [], own)
            reading.status, reading.copy_of, reading.given = "copy", other.reading_id, other.given
            return _Attempt(reading, [])
    if at_path:
        reading.joined_cluster = at_path[-1].joined_cluster
    return _Attempt(reading, land_export(warehouse, path, reading, workers), own)


def _with_attempts(before: Manifest, attempts: list[_Attempt]) -> Manifest:
    """The manifest as it would be. `before` is left as it is."""
    after = msgspec.json.decode(msgspec.json.encode(before), type=Manifest)
    for attempt in attempts:
        reading = msgspec.structs.replace(attempt.reading)
        if reading.status == "failed" and _has_failed_alike(after, reading):
            continue
        after.readings = [
            other
            for other in after.readings
            if (other.kind, other.path) != (KIND, reading.path) or other.status == "loaded"
        ]
        if attempt.replaces and reading.status == "loaded":
            after.hand_over(attempt.replaces.reading_id, reading.reading_id)
        after.readings.append(reading)
        after.parts += attempt.parts
    return after


def _has_failed_alike(manifest: Manifest, reading: Reading) -> bool:
    """The same failure every night is no reason to build the tables again."""
    return any(
        (other.path, other.status, other.digest, other.messages)
        == (reading.path, "failed", reading.digest, reading.messages)
        for other in manifest.readings
    )
