"""meta.json: who ran what, where and when. Real files break the published schema, so only what is used is checked."""

from typing import Annotated, Any

import msgspec

from jobledger.errors import UnreadableFileError
from jobledger.sources.archive.reader.json_file import Stored, read_json
from jobledger.sources.archive.reader.units import unit_text

_MAX_BYTES = 64 << 20
_SHARING_BY_EXCLUSIVE = {0: "multi_user", 1: "none", 2: "single_user"}

Count = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
Epoch = Annotated[int, msgspec.Meta(ge=0, lt=2**33)]
JobId = Annotated[int, msgspec.Meta(ge=0, lt=2**62)]


class _Resource(msgspec.Struct):
    hostname: str = ""
    hwthreads: list[Any] | None = None
    accelerators: list[Any] | None = None


class _Meta(msgspec.Struct, rename="camel"):
    job_id: JobId | None = None
    start_time: Epoch | None = None
    duration: Annotated[float, msgspec.Meta(ge=0, lt=1e9)] | None = None
    submit_time: Epoch | None = None
    array_job_id: JobId | None = None
    cluster: str | None = None
    sub_cluster: str | None = None
    user: str | None = None
    project: str | None = None
    partition: str | None = None
    job_state: str | None = None
    shared: str | None = None
    exclusive: int | None = None
    num_nodes: Count | None = None
    num_hwthreads: Count | None = None
    num_acc: Count | None = None
    resources: list[_Resource] | None = None


def read_meta(path: Stored) -> dict[str, Any]:
    """The job's columns of the raw table. Those that the file does not give are left out."""
    document: dict[str, Any] = read_json(path, dict, _MAX_BYTES)
    try:
        meta = msgspec.convert(document, _Meta, strict=False)
    except msgspec.ValidationError as error:
        raise UnreadableFileError(f"{path.name} is not valid: {error}") from None
    statistics, notes = document.pop("statistics", None), document.get("metaData")
    resources = meta.resources or []
    has_threads = resources and all(resource.hwthreads for resource in resources)
    columns = {
        "job_id": meta.job_id,
        "start_epoch": meta.start_time,
        "duration_seconds": None if meta.duration is None else int(meta.duration),
        "submit_epoch": meta.submit_time or None,
        "array_job_id": meta.array_job_id or None,
        "cluster": meta.cluster or None,
        "subcluster": meta.sub_cluster or None,
        "job_name": str(notes["jobName"]) if isinstance(notes, dict) and notes.get("jobName") else None,
        "user_name": meta.user or None,
        "account": meta.project or None,
        "partition_name": meta.partition or None,
        "state": meta.job_state or None,
        "sharing": meta.shared or _SHARING_BY_EXCLUSIVE.get(-1 if meta.exclusive is None else meta.exclusive),
        "node_count": meta.num_nodes or len(resources) or None,
        "thread_count": meta.num_hwthreads
        or (sum(len(each.hwthreads or []) for each in resources) if has_threads else None),
        "gpu_count": sum(len(each.accelerators or []) for each in resources)
        if not meta.num_acc
        else meta.num_acc,
        "hosts": [resource.hostname for resource in resources if resource.hostname],
        # For the reader of the GPUs' series. It is not stored.
        "accelerators": {
            each.hostname: list(map(str, each.accelerators)) for each in resources if each.accelerators
        }
        or None,
        "statistics": _statistics(statistics),
        "meta_json": msgspec.json.encode(document).decode(),
    }
    if meta.num_acc is None and not columns["gpu_count"]:
        columns["gpu_count"] = None
    return {name: value for name, value in columns.items() if value is not None}


def _statistics(statistics: Any) -> list[dict[str, Any]]:
    def number(value: Any) -> float | None:
        return float(value) if isinstance(value, int | float) and abs(value) < 1e300 else None

    return [
        {
            "metric": metric,
            "unit": unit_text(stored.get("unit")),
            **{key: number(stored.get(key)) for key in ("avg", "min", "max")},
        }
        for metric, stored in (statistics.items() if isinstance(statistics, dict) else ())
        if isinstance(stored, dict)
    ]
