"""The raw Parquet and the manifest, as the tables `raw_*` and `manifest_*`."""

from jobledger.config import Settings
from jobledger.models.tables import Schema, create_table, parquet_select
from jobledger.store.database import Connection
from jobledger.store.manifest import Manifest
from jobledger.store.parts import part_path
from jobledger.store.warehouse import Warehouse

_PLACE = {"reading_id": "integer", "line": "bigint"}
_SACCT_COLUMNS = (
    "JobID JobIDRaw JobName Cluster DBIndex User Account Partition QOS State Submit Eligible Start End "
    "Elapsed ElapsedRaw Suspended NNodes AllocNodes NodeList AllocCPUS NCPUS CPUTime CPUTimeRAW "
    "AllocTRES AllocGRES ReqGRES"
)
# The columns that the models read from each folder of raw/.
RAW_TABLES: dict[str, Schema] = {
    "sacct_jobs": _PLACE | dict.fromkeys(_SACCT_COLUMNS.split(), "varchar"),
    "rejects": _PLACE | {"reason": "varchar", "text": "varchar"},
}
_READINGS = {
    **dict.fromkeys(["path", "kind", "status", "timezone", "default_cluster", "message"], "varchar"),
    **dict.fromkeys(["reading_id", "size_bytes", "record_count", "reject_count"], "bigint"),
    "read_at": "timestamptz",
    "clusters": "varchar[]",
}
_CLUSTERS = dict.fromkeys(["cluster", "timezone", "timezone_origin"], "varchar")


def cluster_zone(cluster: str, manifest: Manifest, settings: Settings) -> tuple[str, str]:
    """The zone that the cluster's days follow, and where it comes from."""
    if zone := settings.zone_of(cluster):
        return zone, "settings"
    stored = manifest.cluster_zones[cluster]
    return stored.timezone, stored.origin


def load_raw_inputs(
    connection: Connection, warehouse: Warehouse, manifest: Manifest, settings: Settings
) -> None:
    for table, schema in RAW_TABLES.items():
        paths = [part_path(warehouse, part) for part in manifest.parts if part.table == table]
        connection.execute(f"create view raw_{table} as {parquet_select(paths, schema)}")
    readings = [
        {
            "reading_id": reading.reading_id,
            "path": reading.path,
            "kind": reading.kind,
            "status": reading.status,
            "timezone": reading.given.timezone,
            "default_cluster": reading.default_cluster,
            "clusters": sorted(reading.clusters),
            "message": "\n".join(reading.messages) or None,
            "size_bytes": reading.size_bytes,
            "record_count": reading.record_count,
            "reject_count": reading.reject_count,
            "read_at": reading.read_at,
        }
        for reading in manifest.readings
    ]
    create_table(connection, "manifest_readings", _READINGS, readings)
    clusters = [
        dict(zip(_CLUSTERS, (cluster, *cluster_zone(cluster, manifest, settings)), strict=True))
        for cluster in manifest.cluster_zones
    ]
    create_table(connection, "manifest_clusters", _CLUSTERS, clusters)
