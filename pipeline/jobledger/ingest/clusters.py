"""Which cluster a file belongs to, and which zone a cluster's days follow."""

import logging
from collections import defaultdict
from collections.abc import Iterable

import tzlocal

from jobledger.config import Settings, checked_zone
from jobledger.ingest.remarks import WARNING, Remark, said_once
from jobledger.store.manifest import UNNAMED_CLUSTER, Manifest, SourceFile, StoredZone, load_manifest
from jobledger.store.parts import commit
from jobledger.store.warehouse import Warehouse

log = logging.getLogger(__name__)

_JOINED = "it names no cluster and now counts under {}. If that is wrong, give it again with --cluster."


def needs_cluster(file: SourceFile) -> bool:
    return file.has_unnamed_rows and file.default_cluster == UNNAMED_CLUSTER


def named_clusters(files: Iterable[SourceFile]) -> list[str]:
    """A stray log from elsewhere does not make a second cluster for the files that name none."""
    names = {cluster for file in files if file.lists_cluster_jobs for cluster in file.clusters}
    return sorted(names - {UNNAMED_CLUSTER})


def settle_clusters(manifest: Manifest, settings: Settings) -> None:
    _join_the_only_cluster(manifest, settings)
    _settle_zones(manifest, settings)


def commit_settled(warehouse: Warehouse, manifest: Manifest, settings: Settings) -> None:
    unnamed = {file.reading_id for file in _of_clusters(load_manifest(warehouse)) if needs_cluster(file)}
    settle_clusters(manifest, settings)
    commit(warehouse, manifest)
    joined = [
        Remark(WARNING, file.path, _JOINED.format(file.joined_cluster))
        for file in (_of_clusters(manifest) if unnamed else [])
        if file.reading_id in unnamed and file.joined_cluster
    ]
    for line in said_once(joined, where_all_are="The table source_files has every file's clusters."):
        log.warning("%s", line)


def _of_clusters(manifest: Manifest) -> list[SourceFile]:
    """The loaded files that list a cluster's jobs. Those of single jobs may be a thousand times as many."""
    return [file for file in manifest.loaded() if file.lists_cluster_jobs]


def _join_the_only_cluster(manifest: Manifest, settings: Settings) -> None:
    """Files that name no cluster join the settings' one, else the only one. They stay when a second comes."""
    loaded = manifest.loaded()
    names = [settings.cluster] if settings.cluster else named_clusters(loaded)
    for file in loaded:
        own = file.named_clusters if len(file.named_clusters) == 1 else names
        if len(own) == 1 and needs_cluster(file):
            file.joined_cluster = own[0]


def _settle_zones(manifest: Manifest, settings: Settings) -> None:
    """Store each cluster's zone: the settings', else the first one given, else the machine's."""
    files: dict[str, list[SourceFile]] = defaultdict(list)
    for file in manifest.loaded():
        for cluster in file.named_clusters:
            files[cluster].append(file)
        if file.has_unnamed_rows:
            files[file.default_cluster].append(file)
    manifest.cluster_zones = {
        cluster: _zone(manifest.cluster_zones.get(cluster), settings.zone_of(cluster), files[cluster])
        for cluster in sorted(files)
    }


def _zone(stored: StoredZone | None, configured: str | None, files: list[SourceFile]) -> StoredZone:
    if configured:
        return StoredZone(configured, "settings")
    if stored and stored.origin != "machine":
        # Giving the same file again with another zone corrects the cluster's zone too.
        files = [file for file in files if file.reading_id == stored.reading_id]
    if with_zone := [file for file in files if file.options.timezone]:
        first = min(with_zone, key=lambda file: (not file.lists_cluster_jobs, file.reading_id))
        return StoredZone(str(first.options.timezone), "given", first.reading_id)
    return stored or StoredZone(machine_zone(), "machine")


def site_zone(settings: Settings, manifest: Manifest) -> str:
    """The one zone of the schedule. With several clusters, the settings' own, else the first cluster's."""
    zones = [settings.timezone, *(cluster.timezone for cluster in settings.clusters.values())]
    zones += [stored.timezone for stored in manifest.cluster_zones.values()]
    return next(filter(None, zones), None) or machine_zone()


def machine_zone() -> str:
    try:
        return checked_zone(tzlocal.get_localzone_name() or "UTC")
    except (LookupError, ValueError):
        return "UTC"
