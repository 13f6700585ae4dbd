"""The cluster folders that a source names, each with what its cluster.json says."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from jobledger.config import Settings
from jobledger.errors import UnreadableFileError
from jobledger.ingest.discover import matching_paths, path_text
from jobledger.sources.archive.batch import READER_VERSION, FolderContext
from jobledger.sources.archive.reader.cluster_file import ClusterFile, read_cluster_file
from jobledger.sources.archive.reader.folders import CLUSTER_FILE, cluster_folders
from jobledger.sources.archive.source import SOURCE, ArchiveSettings
from jobledger.store.manifest import FileOptions, Manifest, SourceFile
from jobledger.store.warehouse import Warehouse

NEWEST_VERSION = 3


@dataclass(frozen=True)
class ClusterFolder:
    path: Path
    description: ClusterFile
    warnings: list[str]

    @property
    def name(self) -> str:
        return self.description.name or path_text(Path(self.path.name))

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
            known, options=options, subclusters=subclusters, messages=self.warnings
        )

    def context(self, warehouse: Warehouse, reading_id: int, settings: Settings) -> FolderContext:
        max_bytes = settings.section(ArchiveSettings).max_unpacked_mib << 20
        return FolderContext(
            warehouse,
            reading_id,
            self.name,
            self.description.metrics(),
            self.description.accelerator_ids(),
            max_bytes,
        )


def find_clusters(sources: Iterable[str]) -> list[ClusterFolder]:
    folders = (
        folder.resolve()
        for source in sources
        for path in matching_paths(source)
        for folder in cluster_folders(path)
    )
    return [_describe(folder) for folder in dict.fromkeys(folders)]


def _describe(folder: Path) -> ClusterFolder:
    description, warnings = ClusterFile(), []
    try:
        description = read_cluster_file(folder / CLUSTER_FILE)
    except UnreadableFileError as error:
        warnings.append(f"{error}, so it gives no roofs")
    version_file = folder.parent / "version.txt"
    version = version_file.read_bytes().strip() if version_file.is_file() else b""
    if version.isdigit() and int(version[:9]) > NEWEST_VERSION:
        warnings.append(
            f"the archive has version {int(version[:9])}, and is read as version {NEWEST_VERSION}"
        )
    return ClusterFolder(folder, description, warnings)
