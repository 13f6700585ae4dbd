"""Reads more of the archive's metrics for an export. The warehouse keeps only those of the roofline and of GPUs."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from jobledger.errors import JobledgerError, UnreadableFileError
from jobledger.ingest.batches import in_batches, run_batches
from jobledger.ingest.pools import Pool
from jobledger.sources.archive.access import Access
from jobledger.sources.archive.backends.find import open_job
from jobledger.sources.archive.gpu_series import Device, gpu_indices
from jobledger.sources.archive.reader.cluster_file import ClusterFile, MetricConfig
from jobledger.sources.archive.reader.data_file import DataFile, Metric
from jobledger.sources.archive.reader.units import Unit, parse_unit
from jobledger.sources.archive.series import NodeSeries, latest_values, per_node


class WantedJob(NamedTuple):
    archive_key: int
    path: str
    timestep_seconds: int
    timestep_count: int
    hosts: list[str]
    # For GPUs: each one's index beside its host, and what says which ids those are.
    gpu_indices: Sequence[int] = ()
    subcluster: str | None = None
    meta_json: str | None = None


class JobMetrics(NamedTuple):
    job: WantedJob
    # Each metric's unit, and its values for each host or GPU, and timestep, in turn.
    found: dict[str, tuple[str, np.ndarray]]
    problems: list[str]


@dataclass
class ExtraMetrics:
    """The unit of each metric, which the first job that has it settles, and what was missing for how many jobs."""

    columns: dict[str, str]
    access: Access
    problems: Counter[str]
    units: dict[str, str] = field(default_factory=dict)

    def read(self, pool: Pool, jobs: list[WantedJob]) -> pa.Table:
        """One row for each job, host or GPU, and timestep."""
        work = partial(_read_jobs, list(self.columns), self.access)
        batches = in_batches(jobs, lambda job: 32 * job.timestep_count * len(job.hosts))
        results = run_batches(pool, work, batches, lambda job, cause: [JobMetrics(job, {}, [cause])])
        ordered = sorted((each for batch in results for each in batch), key=lambda each: each.job.archive_key)
        return pa.concat_tables(map(self._table, ordered or [JobMetrics(WantedJob(0, "", 1, 0, []), {}, [])]))

    def require_each(self, own_columns: list[str]) -> None:
        if absent := [metric for metric in self.columns if metric not in self.units]:
            causes = "; ".join(
                f"{cause} ({count:,} of the jobs)" for cause, count in self.problems.most_common(10)
            )
            raise JobledgerError(
                f"{', '.join(absent)} could not be read from the archive for any job: {causes}. "
                f"The export's own metrics are {', '.join(own_columns)}."
            )

    def _table(self, read: JobMetrics) -> pa.Table:
        job = read.job
        self.problems.update(read.problems)
        table = {
            "archive_key": np.full(len(job.hosts) * job.timestep_count, job.archive_key),
            "hostname": pa.array(job.hosts, pa.string()).take(
                np.repeat(np.arange(len(job.hosts)), job.timestep_count)
            ),
            "timestep": np.tile(np.arange(job.timestep_count), len(job.hosts)),
        }
        if len(job.gpu_indices) == len(job.hosts):
            table["gpu_index"] = np.repeat(np.array(job.gpu_indices, np.int32), job.timestep_count)
        for metric, column in self.columns.items():
            values = np.full(len(table["timestep"]), np.nan)
            if metric in read.found:
                unit, found = read.found[metric]
                if self.units.setdefault(metric, unit) == unit:
                    values = found
                else:
                    self.problems[f"{metric} is in {unit!r}, not {self.units[metric]!r}"] += 1
            table[column] = pa.array(values, mask=~np.isfinite(values))
        return pa.table(table)


def _read_jobs(metrics: list[str], access: Access, jobs: list[WantedJob]) -> list[JobMetrics]:
    return [_read_job(metrics, access, job) for job in jobs]


def _read_job(metrics: list[str], access: Access, job: WantedJob) -> JobMetrics:
    result = JobMetrics(job, {}, [])
    try:
        data, cluster = open_job(job.path, access)
    except UnreadableFileError as error:
        return JobMetrics(job, {}, [str(error)])
    offsets = np.arange(job.timestep_count) * job.timestep_seconds
    for name in metrics:
        config = cluster.metrics().get(name, MetricConfig())
        try:
            unit, series, keys = _per_gpu(data, name, config, cluster, job) or (
                *_per_node(data, name, config),
                job.hosts,
            )
        except UnreadableFileError as error:
            result.problems.append(str(error))
        else:
            result.found[name] = (
                unit.base,
                np.concatenate([latest_values(series, key, offsets) for key in keys]) * unit.scale,
            )
    return result


def _per_gpu(
    data: DataFile, name: str, config: MetricConfig, cluster: ClusterFile, job: WantedJob
) -> tuple[Unit, NodeSeries, list[str]] | None:
    """Each wanted GPU's series, and their keys in order. None if the export or the metric is not by GPU."""
    metric, ids = data.per_accelerator(name) if job.gpu_indices else (None, [])
    if metric is None or metric.scope == "node":
        return None
    resources = json.loads(job.meta_json or "{}").get("resources") or []
    held = {(each.get("hostname"), str(id_)) for each in resources for id_ in each.get("accelerators") or []}
    listed_hosts = {host for host, _ in held.intersection(ids)}
    by_device, seen = {}, Counter[tuple[str, str | None]]()
    for (host, id_), (_, values) in zip(ids, metric.series, strict=True):
        if host not in listed_hosts or (host, id_) in held:
            by_device[Device(host, id_, seen[host, id_])] = values
            seen[host, id_] += 1
    indices = gpu_indices(by_device, cluster.accelerator_ids().get(job.subcluster or "", []))
    by_key = {f"{device.host} {indices[device]}": values for device, values in by_device.items()}
    keys = [f"{host} {index}" for host, index in zip(job.hosts, job.gpu_indices, strict=True)]
    # An index may be only a place among the job's GPUs, and then one that is missing shifts the others.
    if by_key.keys() != set(keys):
        raise UnreadableFileError(f"{name} is of other GPUs than the job's samples")
    return _unit(metric, config), NodeSeries(metric.timestep_seconds, by_key), keys


def _unit(metric: Metric, config: MetricConfig) -> Unit:
    return parse_unit(metric.unit or config.unit) or Unit("", 1)


def _per_node(data: DataFile, name: str, config: MetricConfig) -> tuple[Unit, NodeSeries]:
    if (metric := data.metric(name)) is None:
        raise UnreadableFileError(f"there is no {name}")
    if metric.scope != "node" and config.aggregation not in ("sum", "avg"):
        raise UnreadableFileError(
            f"{name} has no node scope, and cluster.json does not say how to aggregate it"
        )
    return _unit(metric, config), per_node(metric, average=config.aggregation == "avg")
