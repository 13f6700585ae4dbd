"""cluster.json: each kind of node with its peaks, and each metric's unit and aggregation."""

from typing import Any

import msgspec

from jobledger.sources.archive.reader.json_file import Stored, read_json
from jobledger.sources.archive.reader.units import Unit, in_giga, parse_unit
from jobledger.store.manifest import Subcluster

_MAX_BYTES = 64 << 20


class MetricConfig(msgspec.Struct):
    name: str = ""
    unit: Any = None
    aggregation: str | None = None
    scope: Any = None
    peak: Any = None


class _Accelerator(msgspec.Struct):
    id: Any = None
    model: str | None = None


class _Topology(msgspec.Struct):
    node: list[Any] | None = None
    accelerators: list[_Accelerator] | None = None


class _Subcluster(msgspec.Struct, rename="camel"):
    name: str = ""
    nodes: str | None = None
    flop_rate_scalar: Any = None
    flop_rate_simd: Any = None
    memory_bandwidth: Any = None
    topology: _Topology | None = None


class ClusterFile(msgspec.Struct, rename="camel"):
    name: str | None = None
    sub_clusters: list[_Subcluster] = []
    metric_config: list[MetricConfig] | None = None

    def metrics(self) -> dict[str, MetricConfig]:
        return {metric.name: metric for metric in self.metric_config or []}

    def accelerator_ids(self) -> dict[str, list[str]]:
        """Of one node of each subcluster."""
        return {
            entry.name: [str(each.id) for each in (entry.topology or _Topology()).accelerators or []]
            for entry in self.sub_clusters
        }

    def subclusters(self) -> list[Subcluster]:
        # Version 0 has no node lists, and then its only subcluster is every node.
        default_nodes = "*" if len(self.sub_clusters) == 1 else None
        return [_subcluster(entry, entry.nodes or default_nodes) for entry in self.sub_clusters]


def read_cluster_file(path: Stored) -> ClusterFile:
    return read_json(path, ClusterFile, _MAX_BYTES)


def _subcluster(entry: _Subcluster, nodes: str | None) -> Subcluster:
    topology = entry.topology or _Topology()
    models = {accelerator.model for accelerator in topology.accelerators or []}
    return Subcluster(
        name=entry.name,
        nodes=nodes,
        scalar_peak_gflops=_peak(entry.flop_rate_scalar),
        simd_peak_gflops=_peak(entry.flop_rate_simd),
        peak_gbytes_per_s=_peak(entry.memory_bandwidth),
        threads_per_node=len(topology.node or []) or None,
        has_gpus=bool(models),
        gpu_type=models.pop() if len(models) == 1 else None,
    )


def _peak(peak: Any) -> float | None:
    """A bare number is in GF/s or GB/s."""
    value, unit = peak, Unit("", 1e9)
    if isinstance(peak, dict):
        stated = peak.get("unit") or {}
        value, found = (
            peak.get("value"),
            parse_unit({"base": "", **stated} if isinstance(stated, dict) else stated),
        )
        if found is None:
            return None
        unit = found
    return float(in_giga(value, unit)) if isinstance(value, int | float) and 0 < value < 1e30 else None
