"""What became of the paths that a run was given."""

from collections import Counter
from collections.abc import Iterable, Set
from pathlib import Path

from jobledger.ingest.discover import files_under, matching_paths, path_text
from jobledger.ingest.remarks import FAILURE, WARNING, Remark, said_once
from jobledger.store.manifest import Manifest, SourceFile

_WHERE_ALL_ARE = (
    'To see them all: `jobledger status --files`, or for archived jobs `jobledger sql "from rejects"`.'
)


class Outcome:
    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self._latest: dict[frozenset[str], dict[str, SourceFile]] = {}
        # Of files that were read, unchanged and rejected, and of their rejected lines.
        self.file_counts: Counter[str] = Counter()
        # The summaries of sources that have no files to count.
        self.lines: list[str] = []
        self.complaints: list[str] = []
        # Lines to copy, which follow the warnings.
        self.notes: list[str] = []
        # Each with its path.
        self.failures: list[tuple[str, str]] = []
        self.warnings: list[tuple[str, str]] = []
        # Of given paths that have no entries, and so are listed nowhere else.
        self._absences: list[Remark] = []
        self.has_failed = False
        self.has_rejects = False

    def succeeded(self, *, strict: bool) -> bool:
        return not (self.has_failed or (strict and self.has_rejects))

    def warning_lines(self) -> list[str]:
        remarks = [Remark(FAILURE, *each) for each in self.failures]
        remarks += [Remark(WARNING, *each) for each in self.warnings]
        return [
            *dict.fromkeys(self.complaints),
            *said_once(self._absences),
            *said_once(remarks, where_all_are=_WHERE_ALL_ARE),
            *self.notes,
        ]

    def problems(self) -> list[str]:
        """For the UI, which has no summary to count the rejects."""
        rejects = ['Some records were rejected: jobledger sql "from rejects"'] * self.has_rejects
        return self.warning_lines() + rejects

    def warn_of(self, files: Iterable[SourceFile]) -> None:
        self.warnings += [(file.path, text) for file in files for text in file.messages]

    def entries(self, kinds: Set[str], found: Iterable[str | Path]) -> dict[str, SourceFile]:
        """The manifest's latest entries for what was found under a given path."""
        if (key := frozenset(kinds)) not in self._latest:
            self._latest[key] = {file.path: file for file in self.manifest.files if file.kind in kinds}
        latest = self._latest[key]
        return {name: latest[name] for name in map(path_text, found) if name in latest}

    def complain_of(self, asked_path: str, kinds: Set[str], cause: str) -> None:
        """Of a given path that has no entries."""
        if any(
            file.status != "failed" and file.kind in kinds for file in files_under(self.manifest, asked_path)
        ):
            self._absences.append(Remark(WARNING, asked_path, "it is gone; what was read from it stays."))
        else:
            cause = cause if matching_paths(asked_path) else "there is no such file or folder"
            self._absences.append(Remark(FAILURE, asked_path, f"{cause}."))
            self.has_failed = True
