"""Makes up a ClusterCockpit job archive, for the demo and the benchmarks. Nothing in it ever ran."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from isal import igzip

from jobledger.demo.generated_sacct import FIRST_DAY

CLUSTER = "generated-hpc"
CORES_PER_NODE = 32
TIMESTEP_SECONDS = 60
_SCALAR_GFLOPS, _SIMD_GFLOPS, _GBYTES_PER_S = 192, 3072, 350
# cc-backend archives finer scopes than the node only for jobs up to this size.
_MAX_NODES_WITH_DETAIL = 8
# Each metric's unit prefix and base, its finest scope, and its usual level on a node.
_METRICS = {
    "clock": ("M", "Hz", "node", 2400),
    "cpu_load": ("", "", "node", 31),
    "cpu_power": ("", "W", "socket", 420),
    "cpu_user": ("", "%", "core", 95),
    "flops_any": ("G", "F/s", "core", 0),
    "ib_recv": ("M", "B/s", "node", 800),
    "ib_xmit": ("M", "B/s", "node", 800),
    "ipc": ("", "IPC", "node", 1.6),
    "mem_bw": ("G", "B/s", "socket", 0),
    "mem_used": ("G", "B", "node", 90),
}
_SERIES_PER_NODE = {"node": 1, "socket": 2, "core": CORES_PER_NODE}
_AVERAGED = ("clock", "cpu_load", "cpu_user", "ipc")


def write_archive(root: Path, job_count: int, days: int, seed: int = 1) -> int:
    """Returns the number of samples that have both roofline metrics."""
    write_cluster(root)
    dice = np.random.default_rng(seed)
    samples = 0
    for number in range(job_count):
        nodes = int(dice.choice([1, 2, 4, 8, 16, 32, 64], p=[0.45, 0.15, 0.12, 0.1, 0.09, 0.06, 0.03]))
        seconds = int(np.clip(dice.lognormal(9.2, 1.2), 30, 86400))
        start = int(FIRST_DAY.timestamp()) + number * days * 86400 // job_count
        samples += write_job(root, 500_000 + 7 * number, start, nodes, seconds, dice)
    return samples


def write_cluster(root: Path) -> None:
    def peak(value: int, base: str) -> dict[str, Any]:
        return {"unit": {"prefix": "G", "base": base}, "value": value}

    subcluster = {
        "name": "main",
        "nodes": "n[0001-0999]",
        "flopRateScalar": peak(_SCALAR_GFLOPS, "F/s"),
        "flopRateSimd": peak(_SIMD_GFLOPS, "F/s"),
        "memoryBandwidth": peak(_GBYTES_PER_S, "B/s"),
        "topology": {"node": list(range(CORES_PER_NODE))},
    }
    metrics = [{"name": name, "aggregation": "avg" if name in _AVERAGED else "sum"} for name in _METRICS]
    (root / CLUSTER).mkdir(parents=True, exist_ok=True)
    (root / "version.txt").write_text("3\n")
    description = {"name": CLUSTER, "subClusters": [subcluster], "metricConfig": metrics}
    (root / CLUSTER / "cluster.json").write_bytes(msgspec.json.encode(description))


def write_job(
    root: Path, job_id: int, start: int, nodes: int, seconds: int, dice: np.random.Generator
) -> int:
    shape = (nodes, max(seconds // TIMESTEP_SECONDS, 1))
    first_host = int(dice.integers(1, 1000 - nodes))
    hosts = [f"n{first_host + index:04d}" for index in range(nodes)]
    # Work in phases, with a checkpoint every so often that nearly stops it.
    period = dice.integers(3, 30)
    activity = np.where(np.arange(shape[1]) % period == period - 1, 0.25, 1) * dice.normal(
        1, 0.04, shape
    ).clip(0.5, 1.1)
    intensity = dice.lognormal(0.3, 1.3)
    gflops = dice.uniform(0.15, 0.85) * min(_SIMD_GFLOPS, intensity * _GBYTES_PER_S)
    levels = {"flops_any": gflops, "mem_bw": gflops / intensity}
    is_missing = dice.random(shape) < 0.01

    data, statistics = {}, {}
    for name, (prefix, base, scope, level) in _METRICS.items():
        values = np.where(
            is_missing, np.nan, levels.get(name, level) * activity * dice.normal(1, 0.01, shape)
        )
        unit = {"prefix": prefix, "base": base}
        data[name] = {"node": _scope(unit, hosts, values)}
        if scope != "node" and nodes <= _MAX_NODES_WITH_DETAIL:
            count = _SERIES_PER_NODE[scope]
            shares = values.repeat(count, axis=0) / (1 if name in _AVERAGED else count)
            data[name][scope] = _scope(
                unit, list(np.repeat(hosts, count)), shares * dice.normal(1, 0.02, shares.shape)
            )
        known = np.nan_to_num(values)
        statistics[name] = {
            "unit": unit,
            "avg": float(known.mean()),
            "min": float(known.min()),
            "max": float(known.max()),
        }
    user = int(dice.integers(12))
    meta = {
        **{"jobId": job_id, "cluster": CLUSTER, "subCluster": "main", "partition": "work", "shared": "none"},
        **{"user": f"user{user:03d}", "project": f"gen_project{user % 4}", "jobState": "completed"},
        **{"numNodes": nodes, "startTime": start, "duration": seconds, "statistics": statistics},
        "resources": [{"hostname": host} for host in hosts],
    }
    folder = root / CLUSTER / str(job_id // 1000) / f"{job_id % 1000:03d}" / str(start)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "meta.json").write_bytes(msgspec.json.encode(meta))
    (folder / "data.json.gz").write_bytes(igzip.compress(msgspec.json.encode(data), mtime=0))
    return int((~is_missing).sum())


def _scope(unit: dict[str, str], hosts: list[str], values: np.ndarray) -> dict[str, Any]:
    # NaN is written as null.
    series = [
        {"hostname": str(host), "data": row}
        for host, row in zip(hosts, values.round(2).tolist(), strict=True)
    ]
    return {"unit": unit, "timestep": TIMESTEP_SECONDS, "series": series}
