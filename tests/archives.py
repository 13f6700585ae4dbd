"""Small job archives. By default a job is two nodes at 100 GF/s and 50 GB/s under peaks of 50, 400 and 100."""

import gzip
import json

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
