"""What the loads of exports and of job files share. Safe to repeat: what is known already changes nothing."""

import dataclasses
from abc import abstractmethod
from collections import Counter
from collections.abc import Container, Mapping
from contextlib import suppress
from pathlib import Path

from jobledger.ingest.changes import Change, Landed, changed_files, is_unchanged, with_files
from jobledger.ingest.clusters import commit_settled
from jobledger.ingest.discover import find_files, path_text
from jobledger.ingest.file_reader import FileReader as FileReader
from jobledger.ingest.outcome import Outcome
from jobledger.ingest.signs import owner_of, right_flag, right_flag_of_all, unknown_kind
from jobledger.ingest.source import Load, Request
from jobledger.store.database import Connection
from jobledger.store.manifest import Manifest, Part, SourceFile, started_manifest

# Telling which flag a file is for opens it again.
MAX_FILES_ADVISED = 1000


class FileLoad(Load):
    def __init__(self, request: Request, reader: FileReader) -> None:
        super().__init__(request)
        self.reader = reader
        # The entries of the files that had to be opened.
        self.opened: list[SourceFile] = []
        self._flag = request.flag_of(reader.kind)
        # With this one.
        self._siblings = {
            reader.kind,
            *(claim.source for claim in request.claims if claim.flag == self._flag),
        }
        # All the files of its flag, by the path that was given.
        self._found: dict[str, list[str]] = {}
        self._changes: list[Change] = []

    @abstractmethod
    def roots(self, found: dict[str, list[str]]) -> Mapping[str, str | None]:
        """The files under the given paths, each with its `root` in the manifest."""

    def is_left_out(self, path: str, others: Container[str]) -> bool:
        """Asked only of what is new or has changed."""
        return False

    @abstractmethod
    def land(self, manifest: Manifest, changes: list[Change]) -> Landed: ...

    @abstractmethod
    def begins_with(self, path: str, file: SourceFile) -> bool:
        """Whether what is at the path is that content, perhaps with more after it."""

    def read_again(self, files: list[SourceFile], damaged: list[Part]) -> None:
        manifest = started_manifest(self.warehouse)
        ids = {
            file.reading_id
            for file in files
            if file.kind == self.reader.kind and file.path not in manifest.pulls
        }
        if not ids:
            return
        # A file that failed has stored only its rejects.
        manifest.files = [
            file for file in manifest.files if file.reading_id not in ids or file.status != "failed"
        ]
        whole = [
            file for file in list(manifest.files) if file.reading_id in ids and self._is_found(manifest, file)
        ]
        paths = {file.path for file in whole}
        for file in manifest.files:
            # No reader has this version, so the file is read, and all of it is stored.
            file.reader_version = -1 if file.path in paths else file.reader_version
        commit_settled(self.warehouse, manifest, self.settings)
        self.request = dataclasses.replace(self.request, paths=sorted(paths))
        read = {file.path for file in self.plan_and_run().opened if file.status == "loaded"}
        outdated = {file.reading_id for file in whole if file.path in read}
        manifest = started_manifest(self.warehouse)
        manifest.files = [
            file for file in manifest.files if outdated.isdisjoint([file.reading_id, file.copy_of])
        ]
        commit_settled(self.warehouse, manifest, self.settings)

    def _is_found(self, manifest: Manifest, file: SourceFile) -> bool:
        """If only a copy is left, the entry takes its place."""
        for other in [file, *(other for other in manifest.files if other.copy_of == file.reading_id)]:
            with suppress(OSError):
                if self.begins_with(other.path, file):
                    if other is not file:
                        manifest.files.remove(other)
                        file.path = other.path
                    return True
        return False

    def plan(self, manifest: Manifest) -> bool:
        kind = self.reader.kind
        self._found = {
            asked_path: find_files(asked_path, self.warehouse, self.reader.choose)
            for asked_path in self.request.paths_of(kind)
        }
        roots = self._own(self.roots(self._found), manifest)
        changes = changed_files(manifest, kind, roots, self.options, self.reader.version)
        self._changes = [change for change in changes if not self.is_left_out(change.path, roots)]
        return bool(self._changes)

    def _own(self, roots: Mapping[str, str | None], manifest: Manifest) -> Mapping[str, str | None]:
        """Of files that several sources share, only those that are new or have changed are opened to tell."""
        if len(self._siblings) == 1 or not roots:
            return roots
        known = {file.path: file for file in manifest.files if file.kind in self._siblings}

        def owner(path: str) -> str:
            file = known.get(path_text(path))
            return (
                file.kind
                if file and is_unchanged(path, file)
                else owner_of(path, self._flag, self.request.claims)
            )

        return {path: root for path, root in roots.items() if owner(path) == self.reader.kind}

    def run(self) -> None:
        manifest = started_manifest(self.warehouse)
        for change in self._changes:
            change.file.reading_id = manifest.take_reading_id()
        landed = self.land(manifest, self._changes)
        commit_settled(self.warehouse, with_files(manifest, self.reader.kind, landed), self.settings)
        self.opened, statuses = landed.files, Counter(file.status for file in landed.files)
        self.tally = {
            "files_read": statuses["loaded"],
            "files_copied": statuses["copy"],
            "files_failed": statuses["failed"],
            "records": sum(file.record_count for file in landed.files),
            "rejected_rows": sum(file.reject_count for file in landed.files),
        }

    def is_given(self, path: str) -> bool:
        return any(path == path_text(each) for found in self._found.values() for each in found)

    def report(self, outcome: Outcome, connection: Connection) -> None:
        entries, advised = dict[str, SourceFile](), set[str]()
        for asked_path, found in self._found.items():
            of_flag = outcome.entries(self._siblings, found)
            entries |= {path: file for path, file in of_flag.items() if file.kind == self.reader.kind}
            has_failed = {file.status for file in of_flag.values()} == {"failed"}
            outcome.has_failed |= has_failed
            if self._advise(outcome, asked_path, list(of_flag), has_failed):
                advised.update(of_flag)
        read = [file for file in self.opened if file.status == "loaded"]
        failed = [file for file in entries.values() if file.status == "failed"]
        line_count = sum(file.reject_count for file in entries.values())
        unchanged = len(entries) - len(read) - len(failed)
        outcome.file_counts.update(
            read=len(read), unchanged=unchanged, rejected=len(failed), lines=line_count
        )
        outcome.has_rejects |= bool(failed or line_count)
        for number, file in enumerate(file for file in failed if file.path not in advised):
            prefix = self._prefix(file.path) if number < MAX_FILES_ADVISED else ""
            outcome.failures += [(file.path, prefix + text) for text in file.messages]
        outcome.warn_of(file for file in read if file.path not in advised)

    def _advise(self, outcome: Outcome, asked_path: str, paths: list[str], has_failed: bool) -> bool:
        """Says once if a given path is for another flag. Returns whether that stands for its files' messages."""
        flag, claims, speaks = self._flag, self.request.claims, self.reader.kind == self._flag
        is_one_file = not Path(asked_path).is_dir() and len(paths) == 1
        if not paths:
            if speaks:
                advice = right_flag(asked_path, flag, claims)
                outcome.complain_of(
                    asked_path, self._siblings, advice or f"it holds no file that --{flag} reads"
                )
            return False
        if has_failed:
            advice = None if is_one_file else right_flag_of_all(asked_path, paths, flag, claims)
            outcome.failures += [(asked_path, advice)] if advice and speaks else []
            return bool(advice)
        if {file.path for file in self.opened if file.status == "loaded"}.intersection(paths):
            if is_one_file:
                advice = right_flag(paths[0], flag, claims, is_read=True)
            else:
                advice = right_flag_of_all(asked_path, paths, flag, claims, is_read=True)
            outcome.warnings += [(asked_path, advice)] if advice else []
        return False

    def _prefix(self, path: str) -> str:
        claims = self.request.claims
        if advice := right_flag(path, self._flag, claims):
            return f"{advice}. As --{self._flag}: "
        if advice := unknown_kind(path, self._flag, claims):
            return f"{advice}. As the first: "
        return ""
