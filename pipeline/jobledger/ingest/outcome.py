"""What became of the sources that a run was given."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from jobledger.ingest.discover import find_files, path_text
from jobledger.ingest.forget import readings_under
from jobledger.store.manifest import Manifest, Reading
from jobledger.store.warehouse import Warehouse


@dataclass
class Outcome:
    read: list[Reading] = field(default_factory=list)
    unchanged: list[Reading] = field(default_factory=list)
    failed: list[Reading] = field(default_factory=list)
    # Sources that match no file: read before, or never.
    gone: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    # Sources whose files all failed.
    unreadable: list[str] = field(default_factory=list)

    @property
    def rejected_lines(self) -> int:
        return sum(reading.reject_count for reading in [*self.read, *self.unchanged, *self.failed])

    def succeeded(self, *, strict: bool) -> bool:
        return not (self.missing or self.unreadable or (strict and (self.failed or self.rejected_lines)))


def outcome_of(
    warehouse: Warehouse, manifest: Manifest, sources: Sequence[str], opened: Collection[Path]
) -> Outcome:
    latest = {reading.path: reading for reading in manifest.readings}
    opened_names = set(map(path_text, opened))
    outcome = Outcome()
    readings: dict[str, Reading] = {}
    for source in sources:
        found = [latest[name] for name in map(path_text, find_files(source, warehouse)) if name in latest]
        readings |= {reading.path: reading for reading in found}
        if not found:
            was_read = any(reading.status != "failed" for reading in readings_under(manifest, source))
            (outcome.gone if was_read else outcome.missing).append(source)
        elif all(reading.status == "failed" for reading in found):
            outcome.unreadable.append(source)
    for reading in readings.values():
        if reading.status == "failed":
            outcome.failed.append(reading)
        elif reading.status == "loaded" and reading.path in opened_names:
            outcome.read.append(reading)
        else:
            outcome.unchanged.append(reading)
    return outcome
