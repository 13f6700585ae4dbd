import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
from pydantic import Field, field_validator

from jobledger.config import Settings
from jobledger.config.section import Section
from jobledger.ingest.signs import HEAD_BYTES, Sign
from jobledger.ingest.source import Inputs, JobIds, Source
from jobledger.sources.archive.access import Access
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
    s3_endpoint: str | None = None
    s3_region: str | None = None

    @field_validator("s3_endpoint")
    @classmethod
    def _is_server(cls, endpoint: str) -> str:
        parts = urlsplit(endpoint)
        if parts.scheme not in ("http", "https") or not parts.hostname or "@" in endpoint:
            raise ValueError("must be like https://s3.example.org:9000, without a user or a key")
        return endpoint.rstrip("/")


def access_of(settings: Settings) -> Access:
    """The settings go before the variables of AWS's tools."""
    own, env = settings.section(ArchiveSettings), os.environ.get
    return Access(
        own.max_unpacked_mib << 20,
        own.s3_endpoint or env("AWS_ENDPOINT_URL_S3") or env("AWS_ENDPOINT_URL") or None,
        own.s3_region or env("AWS_REGION") or env("AWS_DEFAULT_REGION") or "us-east-1",
    )


def _is_archive(path: Path, head: str) -> bool:
    if not path.is_file():
        return any((path / name).exists() for name in ("version.txt", "cluster.json"))
    # Of SQLite's first page, which holds the tables' definitions.
    with suppress(OSError), path.open("rb") as file:
        return (start := file.read(HEAD_BYTES)).startswith(b"SQLite format 3") and b"data_compressed" in start
    return False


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
    flag_help="A ClusterCockpit job archive, or one cluster in it: a folder, an SQLite file or s3://BUCKET/PREFIX.",
    example_path="/var/lib/cc-backend/job-archive",
    sign=Sign("a job archive", _is_archive),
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
