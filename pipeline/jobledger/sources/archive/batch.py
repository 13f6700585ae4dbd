"""What a worker does: a batch of whole jobs in, Parquet parts of samples out.

Workers import this module, so it keeps clear of Dagster and pandas.
"""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash

from jobledger.errors import UnreadableFileError
from jobledger.ingest.discover import path_text
from jobledger.sources.archive.backends.backend import Backend
from jobledger.sources.archive.gpu_series import Allocation, gpu_samples
from jobledger.sources.archive.reader.cluster_file import MetricConfig
from jobledger.sources.archive.reader.data_file import DataFile
from jobledger.sources.archive.reader.folders import META, JobFolder
from jobledger.sources.archive.reader.meta_file import read_meta
from jobledger.sources.archive.reader.units import in_giga, parse_unit, unit_text
from jobledger.sources.archive.series import NodeSeries, Samples, pair, per_node
from jobledger.sources.archive.tables import GPU_METRICS, RAW_TABLES
from jobledger.store.manifest import Part
from jobledger.store.raw_writer import RawWriter
from jobledger.store.warehouse import Warehouse

# Raise this when a change reads some job differently. Jobs that are still there are then read again.
READER_VERSION = 2
_ROOFLINE_METRICS = {"flops_any": "F/s", "mem_bw": "B/s"}
_GPU_METRIC_NAMES = {name for names in GPU_METRICS.values() for name in names}

JobRow = dict[str, Any]


@dataclass(frozen=True)
class FolderContext:
    """What all jobs of one cluster folder share."""

    warehouse: Warehouse
    reading_id: int
    backend: Backend
    cluster: str
    metrics: dict[str, MetricConfig]
    accelerator_ids: dict[str, list[str]]
    max_unpacked_bytes: int


@dataclass(frozen=True)
class LandedJobs:
    jobs: list[JobRow]
    sample_parts: list[Part]


class _NoSamplesError(Exception):
    """The job is whole, but has nothing for the roofline. Reading it again would not help."""


def archive_key(job: JobFolder) -> int:
    """Ties samples to their job. It rises with the job id, so that Parquet's statistics can find a job."""
    return (job.job_id % 2**32) << 31 | xxhash.xxh32_intdigest(os.fsencode(job.path)) >> 1


def signature(job: JobFolder) -> int:
    """Changes when the job's files do."""
    return xxhash.xxh3_64_intdigest(ascii((job.path, job.files, READER_VERSION)).encode()) >> 1


def land_batch(context: FolderContext, jobs: list[JobFolder]) -> LandedJobs:
    writer = RawWriter(context.warehouse, RAW_TABLES)
    rows = []
    for job in jobs:
        row, samples = _read_job(context, job)
        rows.append(row)
        for table, own in samples.items():
            writer.write(table, context.reading_id, own)
    return LandedJobs(rows, writer.finish())


def lost_job(context: FolderContext, job: JobFolder, cause: str) -> LandedJobs:
    """What is known of a job that took its worker down: its folder, and its metadata if that can be read."""
    row = _row_from_folder(context, job)
    try:
        row |= read_meta(context.backend.meta_file(job))
    except UnreadableFileError as error:
        cause = f"{cause}; {error}"
    return LandedJobs([row | {"failure": cause}], [])


def _row_from_folder(context: FolderContext, job: JobFolder) -> JobRow:
    return {
        "archive_key": archive_key(job),
        "signature": signature(job),
        "path": path_text(job.path),
        "cluster": context.cluster,
        "job_id": job.job_id,
        "start_epoch": int(job.start) if job.start else None,
        "sample_count": 0,
    }


def _read_job(context: FolderContext, job: JobFolder) -> tuple[JobRow, dict[str, pa.Table]]:
    """With its samples, by their raw table."""
    row = _row_from_folder(context, job)
    try:
        row |= read_meta(context.backend.meta_file(job))
        if row["start_epoch"] is None:
            raise UnreadableFileError(f"{META} has no startTime")
        data = DataFile(context.backend.data_file(job), context.max_unpacked_bytes)
        node_facts, of_nodes = _read_nodes(context, row, data)
        gpu_facts, of_gpus = _read_gpus(context, row, data)
    except UnreadableFileError as error:
        return row | {"failure": str(error)}, {}
    except MemoryError:
        return row | {"failure": "there was not enough memory to read it"}, {}
    samples = {"archive_samples": of_nodes, "archive_gpu_samples": of_gpus}
    return row | node_facts | gpu_facts, {table: rows for table, rows in samples.items() if rows}


def _read_nodes(context: FolderContext, row: JobRow, data: DataFile) -> tuple[JobRow, pa.Table | None]:
    try:
        samples = pair(*(_in_giga(data, name, context) for name in _ROOFLINE_METRICS))
    except _NoSamplesError as error:
        return {"skip_reason": str(error)}, None
    facts: JobRow = {
        "timestep_seconds": samples.timestep_seconds,
        "sample_count": len(samples.timestep),
        "gap_count": samples.gap_count,
    }
    if not facts["sample_count"]:
        return facts | {
            "skip_reason": "flops_any and mem_bw never have a value for the same host and time"
        }, None
    return facts, _sample_table(row, samples)


def _read_gpus(context: FolderContext, row: JobRow, data: DataFile) -> tuple[JobRow, pa.Table | None]:
    """The data of a job that shows no sign of a GPU is not searched."""
    if not row.get("gpu_count", any(each["metric"] in _GPU_METRIC_NAMES for each in row["statistics"])):
        return {}, None
    node_ids = context.accelerator_ids.get(row.get("subcluster", ""), [])
    holds_all = row.get("gpu_count", 0) >= len(node_ids) * row.get("node_count", 1)
    is_alone = row.get("sharing") == "none"
    allocation = Allocation(row.get("accelerators", {}), node_ids, holds_all and (is_alone or bool(node_ids)))
    rows, problems = gpu_samples(data, context.metrics, allocation)
    utilisation = context.metrics.get("acc_utilization", MetricConfig())
    facts = {
        "gpu_sample_count": len(rows or ()),
        # The same files give other samples after a change to cluster.json, and their sums must not be kept.
        "gpu_digest": rows and _digest(rows),
        "gpu_problem": "; ".join(dict.fromkeys(problems)) or None,
        # With a peak of 1, they are no percentages.
        "owns_gpu_statistics": allocation.owns_node_scope(utilisation) and utilisation.peak != 1,
    }
    return facts, rows and rows.add_column(
        0, "archive_key", pa.repeat(pa.scalar(row["archive_key"], pa.int64()), len(rows))
    )


def _digest(rows: pa.Table) -> int:
    digest = xxhash.xxh3_64()
    for name in ("gpu_index", *GPU_METRICS):
        digest.update(rows[name].to_numpy().tobytes())
    return digest.intdigest() >> 1


def _in_giga(data: DataFile, name: str, context: FolderContext) -> NodeSeries:
    metric = data.metric(name)
    if metric is None or metric.scope == "accelerator":
        raise _NoSamplesError(f"it has no {name}")
    stated = metric.unit or context.metrics.get(name, MetricConfig()).unit
    unit = parse_unit(stated)
    if unit is None or unit.base != _ROOFLINE_METRICS[name]:
        raise UnreadableFileError(
            f"the unit of {name} is {unit_text(stated)!r}, not a multiple of {_ROOFLINE_METRICS[name]}"
        )
    series = per_node(metric)
    return NodeSeries(
        series.timestep_seconds, {host: in_giga(values, unit) for host, values in series.by_host.items()}
    )


def _sample_table(row: JobRow, samples: Samples) -> pa.Table:
    columns = {
        "archive_key": np.full(len(samples.timestep), row["archive_key"], np.int64),
        "hostname": pa.array(samples.hosts).take(samples.host_index),
        "node_num": samples.host_index,
        "timestep": samples.timestep,
        "gflops": samples.first,
        "gbytes_per_s": samples.second,
    }
    return pa.table(columns)
