from pathlib import Path

import msgspec
from pydantic import Field

from jobledger.config import Settings
from jobledger.config.section import Section
from jobledger.ingest.signs import Sign
from jobledger.ingest.source import Inputs, JobIds, Source
from jobledger.sources.archive.tables import RAW_TABLES
from jobledger.store.manifest import Manifest
from jobledger.store.schema import columns

_SUBCLUSTERS = columns(
    integer="reading_id position threads_per_node",
    varchar="name nodes gpu_type",
    double="scalar_peak_gflops simd_peak_gflops peak_gbytes_per_s",
    boolean="has_gpus",
)
_PEAKS = columns(varchar="cluster name nodes", double="scalar_gflops simd_gflops gbytes_per_s")


class ArchiveSettings(Section):
    max_unpacked_mib: int = Field(default=768, ge=1)


def _inputs(manifest: Manifest, settings: Settings) -> Inputs:
    subclusters = [
        {"reading_id": file.reading_id, "position": position, **msgspec.structs.asdict(subcluster)}
        for file in manifest.files
        for position, subcluster in enumerate(file.subclusters)
    ]
    peaks = [
        {"cluster": name, "name": subcluster, **peaks.model_dump()}
        for name, cluster in settings.clusters.items()
        for subcluster, peaks in cluster.peaks.items()
    ]
    return {"manifest_subclusters": (_SUBCLUSTERS, subclusters), "site_peaks": (_PEAKS, peaks)}


SOURCE = Source(
    name="archive",
    flag_help="A ClusterCockpit job archive, or one cluster in it.",
    example_path="/var/lib/cc-backend/job-archive",
    sign=Sign(
        "a job archive",
        lambda path, head: any((path / name).exists() for name in ("version.txt", "cluster.json")),
    ),
    asset="raw_roofline",
    description="Each archived job's metadata, and its samples of nodes and GPUs, by its start day. "
    "A run without a partition loads whatever is new; one with partitions reads those days again.",
    is_daily=True,
    raw_tables=RAW_TABLES,
    job_ids=JobIds(
        "archive_jobs",
        job_id="coalesce(array_job_id, job_id)",
        raw_id="job_id",
        key="archive_key",
        followers={"archive_samples": "archive_key", "archive_gpu_samples": "archive_key"},
    ),
    loader="jobledger.sources.archive.load:ArchiveLoad",
    settings=ArchiveSettings,
    template=Path(__file__).with_name("settings.toml"),
    inputs=_inputs,
)
