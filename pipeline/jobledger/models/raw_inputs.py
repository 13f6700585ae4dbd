"""The raw Parquet and the manifest, as the tables `raw_*` and `manifest_*`."""

import msgspec

from jobledger.config import Settings
from jobledger.models.tables import Schema, create_table, describe, parquet_select
from jobledger.readers.monitor.fields import MEASURES
from jobledger.store.database import Connection
from jobledger.store.manifest import VIEWED_TABLES, Manifest
from jobledger.store.warehouse import Warehouse

_PLACE = {"reading_id": "integer", "line": "bigint"}
_SACCT_COLUMNS = (
    "JobID JobIDRaw JobName Cluster DBIndex User Account Partition QOS State Submit Eligible Start End "
    "Elapsed ElapsedRaw Suspended NNodes AllocNodes NodeList AllocCPUS NCPUS CPUTime CPUTimeRAW "
    "AllocTRES AllocGRES ReqGRES Group ReqCPUS ReqMem ReqTRES Timelimit TimelimitRaw TotalCPU AdminComment "
    "ConsumedEnergy ConsumedEnergyRaw MaxRSS NTasks jobstats_gpu_percents"
)
_STEP_COLUMNS = "TotalCPU MaxRSS AveRSS NTasks NNodes TRESUsageInTot TRESUsageInMax TRESUsageInAve"
ARCHIVE_TEXTS = (
    *("path", "cluster", "subcluster", "job_name", "user_name", "account", "partition_name", "state"),
    *("sharing", "meta_json", "skip_reason", "failure"),
)
ARCHIVE_NUMBERS = (
    *(
        "archive_key",
        "signature",
        "job_id",
        "array_job_id",
        "start_epoch",
        "submit_epoch",
        "duration_seconds",
    ),
    *("node_count", "thread_count", "gpu_count", "timestep_seconds", "sample_count", "gap_count"),
)
# The columns that the models read from each folder of raw/.
RAW_TABLES: dict[str, Schema] = {
    "sacct_jobs": _PLACE | dict.fromkeys(_SACCT_COLUMNS.split(), "varchar"),
    "sacct_steps": _PLACE | {"run_line": "bigint"} | dict.fromkeys(_STEP_COLUMNS.split(), "varchar"),
    "rejects": _PLACE | {"reason": "varchar", "text": "varchar"},
    "sinfo_nodes": {
        **dict.fromkeys(["reading_id", "cpu_count"], "integer"),
        **dict.fromkeys(["hostname", "partition_name", "gres", "features"], "varchar"),
        "recorded_epoch": "bigint",
    },
    "log_facts": {
        **dict.fromkeys(["reading_id", "run_number", "rank"], "integer"),
        **dict.fromkeys(["field", "value", "evidence"], "varchar"),
    },
    "monitor_runs": {
        **dict.fromkeys(["reading_id", "run_number", "gpu_count"], "integer"),
        **dict.fromkeys(["job_id", "possible_id", "job_name", "hostname", "clock"], "varchar"),
        **dict.fromkeys(["sample_count", "first_ms", "span_ms", "usual_interval_ms"], "bigint"),
        **dict.fromkeys(["allocated_cpus", "allocated_gpus", "allocated_memory_mib"], "double"),
        "clocks_went_back": "boolean",
        "gpu_names": "varchar[]",
    },
    "monitor_samples": {
        **dict.fromkeys(["reading_id", "run_number", "sample_number", "gpu_index"], "integer"),
        **dict.fromkeys(["offset_ms", "interval_ms"], "bigint"),
        **dict.fromkeys(MEASURES, "double"),
        "leads_moment": "boolean",
    },
    "archive_jobs": {
        "reading_id": "integer",
        **dict.fromkeys(ARCHIVE_NUMBERS, "bigint"),
        **dict.fromkeys(ARCHIVE_TEXTS, "varchar"),
        "hosts": "varchar[]",
        "statistics": "struct(metric varchar, unit varchar, avg double, min double, max double)[]",
    },
    "archive_samples": {
        "reading_id": "integer",
        "archive_key": "bigint",
        "hostname": "varchar",
        **dict.fromkeys(["node_num", "timestep"], "integer"),
        **dict.fromkeys(["gflops", "gbytes_per_s"], "double"),
    },
}
_READINGS = {
    **dict.fromkeys(
        [
            "path",
            "root",
            "digest",
            "kind",
            "status",
            "timezone",
            "given_cluster",
            "default_cluster",
            "message",
        ],
        "varchar",
    ),
    **dict.fromkeys(["reading_id", "size_bytes", "record_count", "reject_count"], "bigint"),
    "read_at": "timestamptz",
    "clusters": "varchar[]",
}
_SUBCLUSTERS = {
    **dict.fromkeys(["reading_id", "position", "threads_per_node"], "integer"),
    **dict.fromkeys(["name", "nodes", "gpu_type"], "varchar"),
    **dict.fromkeys(["scalar_peak_gflops", "simd_peak_gflops", "peak_gbytes_per_s"], "double"),
    "has_gpus": "boolean",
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
    for table in RAW_TABLES:
        connection.execute(f"create view raw_{table} as {_raw_select(warehouse, manifest, table)}")
    subclusters = [
        {"reading_id": reading.reading_id, "position": position, **msgspec.structs.asdict(subcluster)}
        for reading in manifest.readings
        for position, subcluster in enumerate(reading.subclusters)
    ]
    create_table(connection, "manifest_subclusters", _SUBCLUSTERS, subclusters)
    readings = [
        {
            "reading_id": reading.reading_id,
            "path": reading.path,
            "root": reading.root,
            "digest": reading.digest,
            "kind": reading.kind,
            "status": reading.status,
            "timezone": reading.given.timezone,
            "given_cluster": reading.given.cluster,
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


def move_viewed_inputs(connection: Connection, warehouse: Warehouse, manifest: Manifest) -> None:
    """The published views can read only what is in their own database."""
    for table in VIEWED_TABLES:
        view = f"draft.main.raw_{table}"
        connection.execute(
            f"drop view raw_{table}; create view {view} as {_raw_select(warehouse, manifest, table)}"
        )
        describe(
            connection,
            "view",
            view,
            f"The parts of raw/{table}, on which other views build. Grain: one row per sample.",
        )


def _raw_select(warehouse: Warehouse, manifest: Manifest, table: str) -> str:
    return parquet_select(
        warehouse, [part for part in manifest.parts if part.table == table], RAW_TABLES[table]
    )
