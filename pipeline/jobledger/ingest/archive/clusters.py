"""The cluster folders that a source names, each with what its cluster.json says."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from jobledger.config import Settings
from jobledger.errors import UnreadableFileError
from jobledger.ingest.archive.batch import READER_VERSION, Source
from jobledger.ingest.discover import matching_paths, path_text
from jobledger.readers.archive.cluster_file import ClusterFile, read_cluster_file
from jobledger.readers.archive.folders import CLUSTER_FILE, cluster_folders
from jobledger.store.manifest import Given, Manifest, Reading
from jobledger.store.warehouse import Warehouse

KIND = "archive"
NEWEST_VERSION = 3


@dataclass(frozen=True)
class ClusterFolder:
    path: Path
    description: ClusterFile
    warnings: list[str]

    @property
    def name(self) -> str:
        return self.description.name or path_text(Path(self.path.name))

    def reading(self, manifest: Manifest, given: Given) -> Reading:
        """The folder's entry in the manifest, brought up to date. A new one has the id 0."""
        name = path_text(self.path)
        new = Reading(reading_id=0, kind=KIND, path=name, reader_version=READER_VERSION)
        known = next((reading for reading in manifest.loaded(KIND) if reading.path == name), new)
        subclusters = self.description.subclusters()
        # Old jobs still need the roof of hardware that cluster.json no longer lists.
        names = {subcluster.name for subcluster in subclusters}
        subclusters += [subcluster for subcluster in known.subclusters if subcluster.name not in names]
        given = Given(timezone=given.timezone).over(known.given)
        return msgspec.structs.replace(known, given=given, subclusters=subclusters, messages=self.warnings)

    def source(self, warehouse: Warehouse, reading_id: int, settings: Settings) -> Source:
        return Source(
            warehouse,
            reading_id,
            self.name,
            self.description.metrics(),
            settings.archive.max_unpacked_mib << 20,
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
