"""What became of the sources that a run was given."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from jobledger.ingest.archive.clusters import find_clusters
from jobledger.ingest.discover import find_files, matching_paths, path_text
from jobledger.ingest.forget import readings_under
from jobledger.store.manifest import Manifest, Reading
from jobledger.store.warehouse import Warehouse


class Outcome:
    def __init__(self, warehouse: Warehouse, manifest: Manifest) -> None:
        self._warehouse, self._manifest = warehouse, manifest
        self._latest = {(reading.kind, reading.path): reading for reading in manifest.readings}
        self.read: list[Reading] = []
        self.unchanged: list[Reading] = []
        self.failed: list[Reading] = []
        self.archives: list[Reading] = []
        self.pulls: list[Reading] = []
        self.has_broken_sql = False
        self._pulled_reject_count = 0
        # Sources that match nothing: those that were read before, and the others with the cause.
        self.gone: list[str] = []
        self.missing: dict[str, str] = {}
        self._has_unreadable_source = False

    @property
    def files(self) -> list[Reading]:
        return self.read + self.unchanged + self.failed

    @property
    def rejected_lines(self) -> int:
        return sum(reading.reject_count for reading in self.files)

    def succeeded(self, *, strict: bool) -> bool:
        has_rejects = self.failed or any(reading.reject_count for reading in self.files + self.archives)
        has_rejects = has_rejects or self.has_broken_sql or self._pulled_reject_count > 0
        return not (self.missing or self._has_unreadable_source or (strict and has_rejects))

    def add_files(
        self,
        kind: str,
        sources: Sequence[str],
        opened: Collection[Path],
        name_pattern: re.Pattern[str] | None = None,
    ) -> None:
        opened_names = set(map(path_text, opened))
        readings: dict[str, Reading] = {}
        for source in sources:
            paths = find_files(source, self._warehouse, name_pattern)
            found = self._readings(kind, source, paths, f"it holds no file that --{kind} reads")
            self._has_unreadable_source |= bool(found) and all(
                each.status == "failed" for each in found.values()
            )
            readings |= found
        for reading in readings.values():
            if reading.status == "failed":
                self.failed.append(reading)
            elif reading.status == "loaded" and reading.path in opened_names:
                self.read.append(reading)
            else:
                self.unchanged.append(reading)

    def add_pulls(self, tally: Mapping[str, int]) -> None:
        if tally.get("days"):
            self.pulls = [
                reading for reading in self._manifest.readings if reading.path in self._manifest.pulls
            ]
            self._pulled_reject_count = tally["rejected_rows"]

    def add_archives(self, sources: Sequence[str]) -> None:
        readings: dict[str, Reading] = {}
        for source in sources:
            folders = [folder.path for folder in find_clusters([source])]
            found = self._readings(
                "archive", source, folders, "it is neither a job archive nor a cluster's folder in one"
            )
            jobs = sum(each.record_count for each in found.values())
            self._has_unreadable_source |= 0 < jobs == sum(each.reject_count for each in found.values())
            readings |= found
        self.archives += readings.values()

    def _readings(self, kind: str, source: str, paths: list[Path], cause_if_none: str) -> dict[str, Reading]:
        found = {
            name: self._latest[kind, name] for name in map(path_text, paths) if (kind, name) in self._latest
        }
        if found:
            return found
        if any(reading.status != "failed" for reading in readings_under(self._manifest, source)):
            self.gone.append(source)
        else:
            self.missing[source] = (
                cause_if_none if matching_paths(source) else "there is no such file or folder"
            )
        return {}
