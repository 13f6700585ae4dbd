"""Which GPU and job a series is of, by its labels."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from jobledger.sources.prometheus.exporters import Exporter
from jobledger.sources.prometheus.source import Server

_HOST_LABELS = ("Hostname", "hostname", "instance")


class Identity(NamedTuple):
    cluster_label: str | None
    hostname: str | None
    # Tells the GPUs and slices of one host apart.
    device_key: str
    job_id: str | None


def identity_of(labels: Mapping[str, str], exporter: Exporter, server: Server) -> Identity:
    host = _first(labels, *([server.host_label] if server.host_label else _HOST_LABELS))
    job_id = _first(labels, *([server.job_label] if server.job_label else exporter.job_labels))
    card = _first(labels, "UUID", "uuid", "gpu", "ordinal", "minor_number")
    return Identity(
        labels.get("cluster"),
        host and _short_host(host),
        "/".join(filter(None, [card, labels.get("GPU_I_ID")])),
        # Jobstats gives an idle GPU the job 0.
        None if job_id == "0" else job_id,
    )


def description_of(labels: Mapping[str, str]) -> dict[str, str | int | None]:
    index = _first(labels, "gpu", "ordinal", "minor_number") or ""
    uuids = [value for name in ("UUID", "uuid", "gpu") if (value := labels.get(name, "")).startswith("MIG-")]
    return {
        "gpu_index": int(index) if re.fullmatch(r"[0-9]{1,6}", index) else None,
        "mig_slice": labels.get("GPU_I_ID") or next(iter(uuids), None),
        "mig_profile": labels.get("GPU_I_PROFILE"),
        "gpu_name": _first(labels, "modelName", "name", "gpu_type"),
    }


def _first(labels: Mapping[str, str], *names: str) -> str | None:
    return next(filter(None, map(labels.get, names)), None)


def _short_host(address: str) -> str:
    """Without its port and its domain, as Slurm names nodes. An IP address stays whole."""
    host = re.sub(r":\d+$", "", address).lower()
    return host if re.fullmatch(r"[\d.]+|\[.*\]", host) else host.partition(".")[0]
