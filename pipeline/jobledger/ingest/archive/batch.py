"""What a worker does: a batch of whole jobs in, one Parquet part of samples out.

Workers import this module, so it keeps clear of Dagster and pandas.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash

from jobledger.errors import UnreadableFileError
from jobledger.ingest.discover import path_text
from jobledger.readers.archive.cluster_file import MetricConfig
from jobledger.readers.archive.data_file import DataFile
from jobledger.readers.archive.folders import META, JobFolder
from jobledger.readers.archive.meta_file import read_meta
from jobledger.readers.archive.units import in_giga, parse_unit, unit_text
from jobledger.readers.arrays import arrow_array, text_array
from jobledger.roofline.series import NodeSeries, Samples, pair, per_node
from jobledger.store.manifest import Part
from jobledger.store.parts import PartWriter
from jobledger.store.warehouse import Warehouse

# Raise this when a change reads some job differently. Jobs that are still there are then read again.
READER_VERSION = 1
_ROOFLINE_METRICS = {"flops_any": "F/s", "mem_bw": "B/s"}

JobRow = dict[str, Any]


@dataclass(frozen=True)
class Source:
    """What all jobs of one cluster folder share."""

    warehouse: Warehouse
    reading_id: int
    cluster: str
    metrics: dict[str, MetricConfig]
    max_unpacked_bytes: int


@dataclass(frozen=True)
class Landed:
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


def land_batch(source: Source, jobs: list[JobFolder]) -> Landed:
    writer = PartWriter(source.warehouse, "archive_samples")
    rows = []
    for job in jobs:
        row, samples = _read_job(source, job)
        rows.append(row)
        if samples:
            writer.write(_sample_table(row, samples), source.reading_id)
    return Landed(rows, writer.finish())


def lost_job(source: Source, job: JobFolder, cause: str) -> Landed:
    """What is known of a job that took its worker down: its folder, and its metadata if that can be read."""
    row = _row_from_folder(source, job)
    try:
        row |= read_meta(Path(job.path, META))
    except UnreadableFileError as error:
        cause = f"{cause}; {error}"
    return Landed([row | {"failure": cause}], [])


def _row_from_folder(source: Source, job: JobFolder) -> JobRow:
    return {
        "reading_id": source.reading_id,
        "archive_key": archive_key(job),
        "signature": signature(job),
        "path": path_text(Path(job.path)),
        "cluster": source.cluster,
        "job_id": job.job_id,
        "start_epoch": int(job.start) if job.start else None,
        "sample_count": 0,
    }


def _read_job(source: Source, job: JobFolder) -> tuple[JobRow, Samples | None]:
    row = _row_from_folder(source, job)
    try:
        row |= read_meta(Path(job.path, META))
        if row["start_epoch"] is None:
            raise UnreadableFileError(f"{META} has no startTime")
        data = DataFile(job.data_file, source.max_unpacked_bytes)
        samples = pair(*(_in_giga(data, name, source) for name in _ROOFLINE_METRICS))
    except UnreadableFileError as error:
        return row | {"failure": str(error)}, None
    except MemoryError:
        return row | {"failure": "there was not enough memory to read it"}, None
    except _NoSamplesError as error:
        return row | {"skip_reason": str(error)}, None
    row |= {
        "timestep_seconds": samples.timestep_seconds,
        "sample_count": len(samples.timestep),
        "gap_count": samples.gap_count,
    }
    if not row["sample_count"]:
        return row | {
            "skip_reason": "flops_any and mem_bw never have a value for the same host and time"
        }, None
    return row, samples


def _in_giga(data: DataFile, name: str, source: Source) -> NodeSeries:
    metric = data.metric(name)
    if metric is None or metric.scope == "accelerator":
        raise _NoSamplesError(f"it has no {name}")
    stated = metric.unit or source.metrics.get(name, MetricConfig()).unit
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
    count = len(samples.timestep)
    columns = {
        "reading_id": arrow_array(np.full(count, row["reading_id"], np.int32)),
        "archive_key": arrow_array(np.full(count, row["archive_key"], np.int64)),
        "hostname": text_array(samples.hosts).take(arrow_array(samples.host_index)),
        "node_num": arrow_array(samples.host_index),
        "timestep": arrow_array(samples.timestep),
        "gflops": arrow_array(samples.first),
        "gbytes_per_s": arrow_array(samples.second),
    }
    return pa.Table.from_arrays(list(columns.values()), list(columns))
