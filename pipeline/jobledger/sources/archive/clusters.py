"""The cluster folders that a source names, each with what its cluster.json says."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec

from jobledger.config import Settings
from jobledger.errors import UnreadableFileError
from jobledger.ingest.discover import path_text
from jobledger.sources.archive.backends.backend import Backend
from jobledger.sources.archive.backends.find import backends_of
from jobledger.sources.archive.batch import READER_VERSION, FolderContext
from jobledger.sources.archive.reader.cluster_file import ClusterFile, read_cluster_file
from jobledger.sources.archive.reader.folders import JobFolder
from jobledger.sources.archive.reader.json_file import unpacked
from jobledger.sources.archive.source import SOURCE, access_of
from jobledger.store.manifest import FileOptions, Manifest, SourceFile
from jobledger.store.warehouse import Warehouse

NEWEST_VERSION = 3


@dataclass(frozen=True)
class ClusterFolder:
    backend: Backend
    description: ClusterFile
    warnings: list[str]
    # What the latest walk could not list, as far as it has come.
    problems: list[str] = field(default_factory=list)

    @property
    def path(self) -> str:
        return self.backend.path

    @property
    def name(self) -> str:
        return self.description.name or path_text(self.backend.name)

    def jobs(self) -> Iterator[JobFolder]:
        self.problems.clear()
        return self.backend.jobs(self.problems)

    def entry(self, manifest: Manifest, options: FileOptions) -> SourceFile:
        """The folder's entry in the manifest, brought up to date. A new one has the id 0."""
        name = path_text(self.path)
        new = SourceFile(reading_id=0, kind=SOURCE.name, path=name, reader_version=READER_VERSION)
        known = next((file for file in manifest.loaded(SOURCE.name) if file.path == name), new)
        subclusters = self.description.subclusters()
        # Old jobs still need the roof of hardware that cluster.json no longer lists.
        names = {subcluster.name for subcluster in subclusters}
        subclusters += [subcluster for subcluster in known.subclusters if subcluster.name not in names]
        options = FileOptions(options.timezone).over(known.options)
        return msgspec.structs.replace(
            known, options=options, subclusters=subclusters, messages=self.warnings + self.problems
        )

    def context(self, warehouse: Warehouse, reading_id: int, settings: Settings) -> FolderContext:
        max_bytes = access_of(settings).max_unpacked_bytes
        return FolderContext(
            warehouse,
            reading_id,
            self.backend,
            self.name,
            self.description.metrics(),
            self.description.accelerator_ids(),
            max_bytes,
        )


def find_clusters(source: str, settings: Settings) -> list[ClusterFolder]:
    backends = {backend.path: backend for backend in backends_of(source, access_of(settings))}
    return [_describe(backend) for backend in backends.values()]


def _describe(backend: Backend) -> ClusterFolder:
    description, warnings, version = ClusterFile(), [], b""
    try:
        description = read_cluster_file(backend.cluster_file())
    except UnreadableFileError as error:
        warnings.append(f"{error}, so it gives no roofs")
    with suppress(UnreadableFileError):
        version = bytes(unpacked(backend.version_file(), 1 << 20)).strip()
    if version.isdigit() and int(version[:9]) > NEWEST_VERSION:
        warnings.append(
            f"the archive has version {int(version[:9])}, and is read as version {NEWEST_VERSION}"
        )
    return ClusterFolder(backend, description, warnings)
