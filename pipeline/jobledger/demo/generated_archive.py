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
_GPU_IDS = [f"00000000:{bus}:00.0" for bus in ("0E", "13", "49", "4F")]
# Each kind's application, and its usual utilisation.
_GPU_JOB_KINDS = {"busy": ("pytorch", 88), "starved": ("gromacs", 20), "idle": ("python", 0.5)}


def write_archive(root: Path, job_count: int, days: int, seed: int = 1, gpu_job_count: int = 0) -> int:
    """Returns the number of samples of the jobs without GPUs that have both roofline metrics."""
    write_cluster(root)
    dice = np.random.default_rng(seed)
    samples = 0
    for number in range(job_count):
        nodes = int(dice.choice([1, 2, 4, 8, 16, 32, 64], p=[0.45, 0.15, 0.12, 0.1, 0.09, 0.06, 0.03]))
        seconds = int(np.clip(dice.lognormal(9.2, 1.2), 30, 86400))
        start = int(FIRST_DAY.timestamp()) + number * days * 86400 // job_count
        samples += write_job(root, 500_000 + 7 * number, start, nodes, seconds, dice)
    for number in range(gpu_job_count):
        start = int(FIRST_DAY.timestamp()) + 3600 + number * days * 86400 // gpu_job_count
        _write_gpu_job(root, 500_003 + 7 * (number * job_count // gpu_job_count), start, dice)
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
    accelerators = [{"id": gpu_id, "type": "Nvidia GPU", "model": "A100"} for gpu_id in _GPU_IDS]
    topology = {"node": list(range(CORES_PER_NODE)), "accelerators": accelerators}
    with_gpus = subcluster | {"name": "a100", "nodes": "g[01-16]", "topology": topology}
    metrics = [{"name": name, "aggregation": "avg" if name in _AVERAGED else "sum"} for name in _METRICS]
    (root / CLUSTER).mkdir(parents=True, exist_ok=True)
    (root / "version.txt").write_text("3\n")
    description = {"name": CLUSTER, "subClusters": [subcluster, with_gpus], "metricConfig": metrics}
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
    _save(root, meta, data)
    return int((~is_missing).sum())


def _write_gpu_job(root: Path, job_id: int, start: int, dice: np.random.Generator) -> None:
    kind = str(dice.choice(list(_GPU_JOB_KINDS), p=[0.5, 0.3, 0.2]))
    app, percent = _GPU_JOB_KINDS[kind]
    host, ids = f"g{dice.integers(1, 17):02d}", _GPU_IDS[: dice.choice([1, 1, 2, 4])]
    seconds = int(np.clip(dice.lognormal(9, 0.8), 900, 86400))
    shape = (len(ids), seconds // TIMESTEP_SECONDS)
    is_pause = np.arange(shape[1]) % dice.integers(5, 30) == 0
    busy = (percent * np.where(is_pause, 0.2, 1) * dice.normal(1, 0.06, shape)).clip(0, 100)
    metrics = {
        "acc_utilization": ("", "", busy),
        "acc_mem_used": ("G", "B", np.full(shape, 0.5 + percent * dice.uniform(0.1, 0.4))),
        "acc_power": ("", "W", 55 + 3.2 * busy),
        "nv_mem_util": ("", "", busy * dice.uniform(0.2, 0.7)),
    }
    data = {}
    for name, (prefix, base, values) in metrics.items():
        scope = _scope({"prefix": prefix, "base": base}, [host] * len(ids), values)
        scope["series"] = [series | {"id": id_} for series, id_ in zip(scope["series"], ids, strict=True)]
        data[name] = {"accelerator": scope}
    for name, base, level in (("flops_any", "F/s", 4), ("mem_bw", "B/s", 12)):
        values = level * dice.normal(1, 0.05, (1, shape[1]))
        data[name] = {"node": _scope({"prefix": "G", "base": base}, [host], values)}
    user = int(dice.integers(12))
    meta = {
        **{
            "jobId": job_id,
            "cluster": CLUSTER,
            "subCluster": "a100",
            "partition": "a100",
            "shared": "multi_user",
        },
        **{"user": f"user{user:03d}", "project": f"gen_project{user % 4}", "jobState": "completed"},
        **{"numNodes": 1, "numAcc": len(ids), "numHwthreads": 8 * len(ids)},
        **{"startTime": start, "duration": seconds, "walltime": 86400},
        "resources": [{"hostname": host, "accelerators": ids}],
        "tags": [
            {"type": "app", "name": app, "scope": "global"},
            {"type": "jobClass", "name": kind, "scope": "global"},
        ],
    }
    _save(root, meta, data)


def _save(root: Path, meta: dict[str, Any], data: dict[str, Any]) -> None:
    folder = (
        root / CLUSTER / str(meta["jobId"] // 1000) / f"{meta['jobId'] % 1000:03d}" / str(meta["startTime"])
    )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "meta.json").write_bytes(msgspec.json.encode(meta))
    (folder / "data.json.gz").write_bytes(igzip.compress(msgspec.json.encode(data), mtime=0))


def _scope(unit: dict[str, str], hosts: list[str], values: np.ndarray) -> dict[str, Any]:
    # NaN is written as null.
    series = [
        {"hostname": str(host), "data": row}
        for host, row in zip(hosts, values.round(2).tolist(), strict=True)
    ]
    return {"unit": unit, "timestep": TIMESTEP_SECONDS, "series": series}
