"""Which cluster a file belongs to, and which zone a cluster's days follow."""

import logging
from collections.abc import Iterable

import tzlocal

from jobledger.config import Settings, checked_zone
from jobledger.store.manifest import (
    LEDGER_KINDS,
    UNNAMED_CLUSTER,
    Manifest,
    Reading,
    StoredZone,
    load_manifest,
)
from jobledger.store.parts import commit
from jobledger.store.warehouse import Warehouse

log = logging.getLogger(__name__)


def needs_cluster(reading: Reading) -> bool:
    return reading.has_unnamed_rows and reading.default_cluster == UNNAMED_CLUSTER


def named_clusters(readings: Iterable[Reading]) -> list[str]:
    """A stray log from elsewhere does not make a second cluster for the files that name none."""
    names = {cluster for reading in readings if reading.kind in LEDGER_KINDS for cluster in reading.clusters}
    return sorted(names - {UNNAMED_CLUSTER})


def settle_clusters(manifest: Manifest, settings: Settings) -> None:
    _join_the_only_cluster(manifest, settings)
    _settle_zones(manifest, settings)


def commit_settled(warehouse: Warehouse, manifest: Manifest, settings: Settings) -> None:
    unnamed = {reading.reading_id for reading in load_manifest(warehouse).loaded() if needs_cluster(reading)}
    settle_clusters(manifest, settings)
    commit(warehouse, manifest)
    for reading in manifest.loaded():
        if reading.reading_id in unnamed and reading.joined_cluster and reading.kind in LEDGER_KINDS:
            log.warning(
                "%s names no cluster and now counts under %s. If that is wrong, give it again with --cluster.",
                reading.path,
                reading.joined_cluster,
            )


def _join_the_only_cluster(manifest: Manifest, settings: Settings) -> None:
    """Files that name no cluster join the settings' one, else the only one. They stay when a second comes."""
    loaded = manifest.loaded()
    names = [settings.cluster] if settings.cluster else named_clusters(loaded)
    for reading in filter(needs_cluster, loaded):
        own = reading.named_clusters if len(reading.named_clusters) == 1 else names
        if len(own) == 1:
            reading.joined_cluster = own[0]


def _settle_zones(manifest: Manifest, settings: Settings) -> None:
    """Store each cluster's zone: the settings', else the first one given, else the machine's."""
    readings = sorted(manifest.loaded(), key=lambda each: (each.kind not in LEDGER_KINDS, each.reading_id))
    clusters = sorted({cluster for reading in readings for cluster in reading.clusters})
    manifest.cluster_zones = {
        cluster: _zone(
            manifest.cluster_zones.get(cluster),
            settings.zone_of(cluster),
            [reading for reading in readings if reading.given.timezone and cluster in reading.clusters],
        )
        for cluster in clusters
    }


def _zone(stored: StoredZone | None, configured: str | None, with_zone: list[Reading]) -> StoredZone:
    if configured:
        return StoredZone(configured, "settings")
    if stored and stored.origin != "machine":
        # Giving the same file again with another zone corrects the cluster's zone too.
        with_zone = [reading for reading in with_zone if reading.reading_id == stored.reading_id]
    for reading in with_zone[:1]:
        return StoredZone(str(reading.given.timezone), "given", reading.reading_id)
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
