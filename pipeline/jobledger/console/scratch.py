"""For commands that use no warehouse: their files go through the same readers and models, in a temporary one."""

import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, cast

from jobledger.config import Settings
from jobledger.console.output import progress, warn
from jobledger.errors import JobledgerError
from jobledger.formats.numbers import counted
from jobledger.ingest.discover import matching_paths
from jobledger.ingest.file_load import FileLoad
from jobledger.ingest.remarks import FAILURE, WARNING, Remark, said_once
from jobledger.ingest.signs import right_flag
from jobledger.ingest.source import Request
from jobledger.models.build import model_inputs, run_models
from jobledger.sources.registry import SOURCES
from jobledger.store.database import Connection
from jobledger.store.manifest import SourceFile, load_manifest
from jobledger.store.warehouse import Warehouse

_WHERE_ALL_ARE = "To see them all: load them with `jobledger run`, then `jobledger status --files`."


class Scratch(ExitStack):
    """`flags` are those of `jobledger run`."""

    def __init__(self, settings: Settings, **flags: Any) -> None:
        super().__init__()
        self.enter_context(progress())
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="jobledger-")))
        self._warehouse = Warehouse(self.folder / "warehouse", is_temporary=True)
        self._settings, self._flags = settings, flags
        self._remarks: list[Remark] = []

    def load(self, source: str, path: str | Path) -> list[SourceFile]:
        request = Request(self._warehouse, self._settings, [str(path)], **self._flags)
        load = next(each for each in SOURCES if each.name == source).load(request)
        return cast(FileLoad, load.plan_and_run()).opened

    def load_whole(self, source: str, path: str | Path, *, with_warnings: bool = True) -> None:
        """A file that cannot be read is an error."""
        for file in self._load_existing(source, path):
            if file.status == "failed":
                raise JobledgerError(f"Cannot read {file.path}: {file.messages[0]}")
            self._note(file, with_messages=with_warnings)

    def load_project(self, path: str | Path) -> None:
        """Files that cannot be read are named, and stop nothing."""
        for file in self._load_existing("logs", path):
            self._note(file, with_messages=True)
        # The shell makes projects of all but the first file of `--sacct night-*.txt`.
        advice = Path(path).is_file() and right_flag(str(path), "logs", SOURCES[0].claims, is_read=True)
        if advice and advice.endswith("--sacct"):
            self._remarks.append(Remark(WARNING, str(path), f"{advice}, once for each file"))

    def _load_existing(self, source: str, path: str | Path) -> list[SourceFile]:
        if not matching_paths(str(path)):
            raise JobledgerError(f"Cannot read {path}: there is no such file or folder")
        return self.load(source, path)

    def _note(self, file: SourceFile, *, with_messages: bool) -> None:
        prefix = FAILURE if file.status == "failed" else WARNING
        if with_messages:
            self._remarks += [Remark(prefix, file.path, text) for text in file.messages]
        if file.reject_count:
            text = f"{counted(file.reject_count, 'line')} could not be read."
            self._remarks.append(Remark(WARNING, file.path, text))

    def build(self, models: Iterable[str]) -> Connection:
        """First says what is amiss with the files, now that all are known."""
        for line in said_once(self._remarks, where_all_are=_WHERE_ALL_ARE):
            warn(line)
        manifest = load_manifest(self._warehouse)
        connection = self.enter_context(model_inputs(self._warehouse, manifest, self._settings, SOURCES))
        run_models(connection, models, {part.table for part in manifest.parts})
        return connection
