"""Small job archives. By default a job is two nodes at 100 GF/s and 50 GB/s under peaks of 50, 400 and 100."""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq

START = 1748872800  # 2025-06-02 10:00 in New York
GF, GB = {"prefix": "G", "base": "F/s"}, {"prefix": "G", "base": "B/s"}
PERCENT, WATTS = {"base": ""}, {"base": "W"}


def subcluster(name="main", nodes="n[1-4]", scalar=50, simd=400, bandwidth=100, **more):
    peaks = {"flopRateScalar": (scalar, GF), "flopRateSimd": (simd, GF), "memoryBandwidth": (bandwidth, GB)}
    stated = {key: {"unit": unit, "value": value} for key, (value, unit) in peaks.items() if value}
    return {"name": name, "nodes": nodes, "topology": {"node": list(range(8))}, **stated, **more}


def metric(unit, *series, scope="node", timestep=60):
    """Each of the series is a host's name and its values."""
    return {
        scope: {
            "unit": unit,
            "timestep": timestep,
            "series": [{"hostname": host, "data": data} for host, data in series],
        }
    }


def data(flops=(100, 100), bandwidth=(50, 50), hosts=("n1", "n2"), **more):
    return {
        "flops_any": metric(GF, *((host, list(flops)) for host in hosts)),
        "mem_bw": metric(GB, *((host, list(bandwidth)) for host in hosts)),
        **more,
    }


def per_gpu(unit, *series, timestep=60):
    """Each of the series is a host's name, a GPU's id and its values."""
    listed = [{"hostname": host, "id": gpu, "data": data} for host, gpu, data in series]
    return {"accelerator": {"unit": unit, "timestep": timestep, "series": listed}}


class Archive:
    def __init__(self, root, cluster="c1"):
        self.root, self.cluster, self.folder = root, cluster, root / cluster
        self.folder.mkdir(parents=True)
        self.describe(subcluster())

    def describe(self, *subclusters, **more):
        (self.folder / "cluster.json").write_text(
            json.dumps({"name": self.cluster, "subClusters": subclusters, **more})
        )

    def add(self, job_id=7, series=None, start=START, file="data.json.gz", has_start_level=True, **changes):
        folder = (
            self.folder
            / str(job_id // 1000)
            / f"{job_id % 1000:03d}"
            / (str(start) if has_start_level else "")
        )
        folder.mkdir(parents=True, exist_ok=True)
        meta = {
            **{
                "jobId": job_id,
                "cluster": self.cluster,
                "subCluster": "main",
                "user": "ann",
                "project": "lab",
            },
            **{
                "numNodes": 2,
                "startTime": start,
                "duration": 3600,
                "jobState": "completed",
                "shared": "none",
            },
            "resources": [{"hostname": "n1"}, {"hostname": "n2"}],
            **changes,
        }
        (folder / "meta.json").write_text(
            json.dumps({key: value for key, value in meta.items() if value is not None})
        )
        if file:
            text = json.dumps(data() if series is None else series).encode()
            (folder / file).write_bytes(gzip.compress(text) if file.endswith(".gz") else text)
        return folder


def stored_jobs(archive):
    """Each job's metadata, and the bytes of its data."""
    for path in sorted(archive.folder.rglob("meta.json")):
        yield json.loads(path.read_bytes()), next(path.parent.glob("data.json*")).read_bytes()


def as_sqlite(archive, path):
    """With the columns of cc-backend's sqliteBackend.go, in their order."""
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executescript("""
            pragma journal_mode = wal;
            create table if not exists jobs (
                id integer primary key, job_id integer, cluster text, start_time integer, meta_json blob, data_json blob,
                data_compressed boolean, created_at integer, updated_at integer, unique (job_id, cluster, start_time)
            );
            create table if not exists clusters (name text primary key, config_json blob, updated_at integer);
            create table if not exists metadata (key text primary key, value text);
            replace into metadata values ('version', '3');
        """)
        description = (archive.folder / "cluster.json").read_bytes()
        connection.execute("replace into clusters values (?, ?, 0)", [archive.cluster, description])
        for meta, content in stored_jobs(archive):
            key = meta["jobId"], archive.cluster, meta["startTime"]
            row = *key, json.dumps(meta).encode(), content, content.startswith(b"\x1f\x8b")
            connection.execute("replace into jobs values (null, ?, ?, ?, ?, ?, ?, 0, 0)", row)
    return path


def as_parquet(archive, root, name="cc-archive-2025-06-03-001.parquet"):
    """With the columns of cc-backend's parquet/schema.go. What a job lacks is zero or empty, as in Go."""
    texts = {
        "cluster": "cluster",
        "sub_cluster": "subCluster",
        "partition": "partition",
        "project": "project",
    }
    texts |= {"user": "user", "job_state": "jobState"}
    numbers = {"job_id": "jobId", "start_time": "startTime", "duration": "duration", "walltime": "walltime"}
    numbers |= {"num_nodes": "numNodes", "num_hwthreads": "numHwthreads", "num_acc": "numAcc", "smt": "smt"}
    nested = {"resources": "resources", "statistics": "statistics", "tags": "tags", "meta_data": "metaData"}
    nested |= {"footprint": "footprint", "energy_footprint": "energyFootprint"}
    rows = [
        {column: meta.get(key, "") for column, key in texts.items()}
        | {column: meta.get(key, 0) for column, key in numbers.items()}
        | {
            f"{column}_json": json.dumps(meta[key]).encode() if key in meta else None
            for column, key in nested.items()
        }
        | {"exclusive": 0, "energy": float(meta.get("energy", 0))}
        | {"metric_data_gz": content if content.startswith(b"\x1f\x8b") else gzip.compress(content)}
        for meta, content in stored_jobs(archive)
    ]
    folder = root / archive.cluster
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(archive.folder / "cluster.json", folder)
    # cc-backend does not sort by id.
    pq.write_table(pa.Table.from_pylist(rows[::-1]), folder / name, compression="zstd")
    return root
