"""A job's GPU metrics, side by side for each GPU and timestep."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from jobledger.errors import UnreadableFileError
from jobledger.sources.archive.reader.cluster_file import MetricConfig
from jobledger.sources.archive.reader.data_file import DataFile, Metric, Values
from jobledger.sources.archive.reader.units import parse_unit, unit_text
from jobledger.sources.archive.tables import GPU_METRICS

# No GPU has so many percent, MiB or watts. Drivers write such numbers for "not known".
_MAX_VALUE = 1e9
# A slower metric is repeated at the fastest one's pace, which a wrong timestep must not turn into gigabytes.
_MAX_REPEATS = 120


class Device(NamedTuple):
    host: str
    # None stands for all GPUs of the host together.
    id: str | None
    # Ids can repeat, and then only their order tells the GPUs apart.
    occurrence: int = 0


class Allocation(NamedTuple):
    """What is known of a job's GPUs without its data."""

    ids_by_host: Mapping[str, Sequence[str]]
    # Of one node, in the order of cluster.json.
    node_ids: Sequence[str]
    holds_whole_nodes: bool

    def owns_node_scope(self, config: MetricConfig) -> bool:
        """cc-backend adds up the job's own GPUs, if it has them one by one."""
        return self.holds_whole_nodes or config.scope == "accelerator"


class GpuSamples(NamedTuple):
    rows: pa.Table | None
    # Why a metric that the job has was left out.
    problems: list[str]


class _Series(NamedTuple):
    timestep_seconds: int
    values: Values


def gpu_samples(data: DataFile, configs: Mapping[str, MetricConfig], allocation: Allocation) -> GpuSamples:
    devices: dict[Device, dict[str, _Series]] = defaultdict(dict)
    problems = []
    for column, names in GPU_METRICS.items():
        try:
            for device, series in list(_column(data, column, names, configs, allocation)):
                devices[device][column] = series
        except UnreadableFileError as error:
            problems.append(str(error))
    steps = {series.timestep_seconds for columns in devices.values() for series in columns.values()}
    if not steps:
        return GpuSamples(None, problems)
    if max(steps) > _MAX_REPEATS * min(steps):
        return GpuSamples(None, [f"its GPU metrics have timesteps from {min(steps)} to {max(steps)} s"])
    indices = gpu_indices(devices, allocation.node_ids)
    rows = pa.concat_tables(
        _rows(device, indices.get(device), columns, min(steps)) for device, columns in devices.items()
    )
    return GpuSamples(rows if len(rows) else None, problems)


def _column(
    data: DataFile,
    column: str,
    names: Sequence[str],
    configs: Mapping[str, MetricConfig],
    allocation: Allocation,
) -> Iterator[tuple[Device, _Series]]:
    for name in names:
        config = configs.get(name, MetricConfig())
        metric, devices = data.per_accelerator(name)
        if metric is None:
            continue
        if metric.scope == "node":
            _check_node_scope(name, column, config, allocation)
        scale, seen = _scale(name, column, metric, config), Counter[tuple[str, str | None]]()
        listed = {host for host, id_ in devices if id_ in allocation.ids_by_host.get(host, ())}
        for (host, id_), (_, values) in zip(devices, metric.series, strict=True):
            # On a shared node, the others are the neighbours'.
            if host not in listed or id_ in allocation.ids_by_host[host]:
                # A GPU that is switched on never draws nothing.
                is_true = (values > 0 if column == "power_watts" else values >= 0) & (
                    values < _MAX_VALUE / scale
                )
                series = _Series(metric.timestep_seconds, np.where(is_true, values, np.nan) * scale)
                yield Device(host, id_, 0 if id_ is None else seen[host, id_]), series
                seen[host, id_] += 1
        return


def _check_node_scope(name: str, column: str, config: MetricConfig, allocation: Allocation) -> None:
    if not allocation.owns_node_scope(config):
        raise UnreadableFileError(f"{name} is of whole nodes, which the job may have shared")
    needed = "avg" if column.endswith("_percent") else "sum"
    if config.aggregation not in (None, "", needed):
        raise UnreadableFileError(f"{name} is of whole nodes, and its aggregation is not {needed}")


def _scale(name: str, column: str, metric: Metric, config: MetricConfig) -> float:
    stated = metric.unit or config.unit
    unit = parse_unit(stated or "")
    if column.endswith("_percent"):
        needed = "percent"
        if unit and unit.scale == 1 and unit.base.lower() in ("", "%", "percent"):
            return 100 if not unit.base and config.peak == 1 else 1
    elif column == "power_watts":
        needed = "a multiple of W"
        if unit and unit.base.lower() in ("w", "watt", "watts"):
            return unit.scale
    else:
        needed = "a multiple of B"
        if unit and (unit.base == "B" or unit.base.lower() in ("byte", "bytes")):
            return unit.scale / 2**20
    raise UnreadableFileError(f"the unit of {name} is {unit_text(stated)!r}, not {needed}")


def gpu_indices(devices: Iterable[Device], node_ids: Sequence[str]) -> dict[Device, int]:
    """A GPU's place in cluster.json, else its id if that is a number, else its place among the job's on that host."""
    by_host, indices = defaultdict(list), {}
    places = {id_.lower(): place for place, id_ in enumerate(node_ids)}
    for device in sorted(device for device in devices if device.id is not None):
        by_host[device.host].append(device)
    for own in by_host.values():
        ids = [str(device.id).lower() for device in own]
        by_topology = [places[id_] for id_ in ids if id_ in places]
        by_number = [int(id_) for id_ in ids if id_.isdecimal() and len(id_) < 5]
        fitting = (each for each in (by_topology, by_number) if len(set(each)) == len(own))
        indices.update(dict(zip(own, next(fitting, range(len(own))), strict=True)))
    return indices


def _rows(device: Device, index: int | None, columns: dict[str, _Series], step_seconds: int) -> pa.Table:
    length = max(len(each.values) * each.timestep_seconds for each in columns.values()) // step_seconds
    offsets, missing = np.arange(length) * step_seconds, np.full(length, np.nan)
    values = {
        name: np.append(each.values, np.nan)[np.minimum(offsets // each.timestep_seconds, len(each.values))]
        for name, each in columns.items()
    }
    timestep = np.flatnonzero(np.isfinite(list(values.values())).any(axis=0)).astype(np.int32)
    return pa.table(
        {
            "hostname": pa.repeat(device.host, len(timestep)),
            "gpu_index": pa.repeat(pa.scalar(index, pa.int32()), len(timestep)),
            "timestep": timestep,
            "step_seconds": np.full(len(timestep), step_seconds, np.int32),
            **{name: pa.array(values.get(name, missing)[timestep], from_pandas=True) for name in GPU_METRICS},
        }
    )
