"""One job of `sacct --json` as text rows. Releases move and wrap values, so shapes are read, not versions."""

import itertools
from functools import lru_cache
from typing import Any

import msgspec

from jobledger.formats.slurm import format_duration

COLUMNS = (
    *("JobID", "JobIDRaw", "JobName", "Cluster", "User", "Group", "Account", "Partition", "QOS", "State"),
    *("Submit", "Eligible", "Start", "End", "ElapsedRaw", "Suspended", "TimelimitRaw"),
    *("NNodes", "NodeList", "NTasks", "ReqCPUS", "ReqTRES", "AllocTRES", "TotalCPU"),
    *("Reason", "ExitCode"),
    *("TRESUsageInMax", "TRESUsageInTot", "AdminComment", "Comment", "WorkDir", "extra_json"),
)
# Slurm's marks for "not set" and "infinite" in a 32-bit field.
_NO_VALUE = (0xFFFFFFFE, 0xFFFFFFFF)

Row = dict[str, str | None]


def job_rows(job: dict[str, Any]) -> list[Row]:
    """The job's row, then its steps' rows."""
    steps = job.pop("steps", None) or []
    job_id, raw_id = _job_id(job), str(_number(job["job_id"]))
    limit = _at(job, "time", "limit")
    row = _shared_columns(job) | {
        "JobID": job_id,
        "JobIDRaw": raw_id,
        "JobName": _text(job.get("name")),
        "Cluster": _text(job.get("cluster") or _at(job, "association", "cluster")),
        "User": _text(job.get("user") or _at(job, "association", "user")),
        "Group": _text(job.get("group")),
        "Account": _text(job.get("account") or _at(job, "association", "account")),
        "Partition": _text(job.get("partition")),
        "QOS": _text(job.get("qos")),
        "Submit": _time(job, "submission"),
        "Eligible": _time(job, "eligible"),
        "TimelimitRaw": "UNLIMITED" if _at(limit, "infinite") else _text(_number(limit)),
        "NNodes": _text(_number(job.get("allocation_nodes"))),
        "NodeList": _text(job.get("nodes")),
        "ReqCPUS": _text(_number(_at(job, "required", "CPUs"))),
        "ReqTRES": _allocation(_at(job, "tres", "requested")),
        "Reason": _text(_at(job, "state", "reason")),
        "ExitCode": _exit_code(job),
        "AdminComment": _text(_at(job, "comment", "administrator")),
        "Comment": _text(_at(job, "comment", "job")),
        "WorkDir": _text(job.get("working_directory")),
    }
    return [row, *(_step_row(step, job_id, raw_id) for step in steps)]


def _step_row(step: dict[str, Any], job_id: str, raw_id: str) -> Row:
    step_id = _at(step, "step", "id")
    if isinstance(step_id, dict):
        step_id = step_id.get("step_id")
    suffix = str(step_id).rpartition(".")[2]
    return _shared_columns(step) | {
        "JobID": f"{job_id}.{suffix}",
        "JobIDRaw": f"{raw_id}.{suffix}",
        "JobName": _text(_at(step, "step", "name")),
        "NNodes": _text(_number(_at(step, "nodes", "count"))),
        "NodeList": _text(_at(step, "nodes", "range")),
        "NTasks": _text(_number(_at(step, "tasks", "count"))),
        # What a step has used is filed under "requested".
        "TRESUsageInMax": _usage(_at(step, "tres", "requested", "max")),
        "TRESUsageInTot": _usage(_at(step, "tres", "requested", "total")),
    }


def _shared_columns(record: dict[str, Any]) -> Row:
    state = _at(record, "state", "current") or record.get("state")
    cpu_time = _at(record, "time", "total")
    cpu_milliseconds = (_at(cpu_time, "seconds") or 0) * 1000 + (_at(cpu_time, "microseconds") or 0) // 1000
    suspended_seconds = _number(_at(record, "time", "suspended"))
    return {
        "State": _state(state),
        "Start": _time(record, "start"),
        "End": _time(record, "end"),
        "ElapsedRaw": _text(_number(_at(record, "time", "elapsed"))),
        "Suspended": None if suspended_seconds is None else format_duration(suspended_seconds),
        "TotalCPU": f"{format_duration(cpu_milliseconds // 1000)}.{cpu_milliseconds % 1000:03d}",
        "AllocTRES": _allocation(_at(record, "tres", "allocated")),
        "extra_json": msgspec.json.encode(record).decode(),
    }


def _state(state: Any) -> str:
    """From 23.11 it is [base, flags...]. These flags are what sacct prints, in place of the base PENDING."""
    names = state if isinstance(state, list) else [state]
    flags = (name for name in ("REQUEUED", "RESIZING", "REVOKED") if name in names)
    return _text(next(itertools.chain(flags, names), None))


def _exit_code(job: dict[str, Any]) -> str:
    """CODE:SIGNAL, as sacct prints it."""
    status, signal = _at(job, "exit_code", "status"), _at(job, "exit_code", "signal")
    if number := _number(_at(signal, "id") or _at(signal, "signal_id")):
        return f"0:{number}"
    # Slurm 22.05 calls every exit without a signal a success, with the code 0.
    if status == "SUCCESS" and _at(job, "state", "current") != "COMPLETED":
        return ""
    code = _number(_at(job, "exit_code", "return_code"))
    return "" if code is None or code < 0 else f"{code}:0"


def _job_id(job: dict[str, Any]) -> str:
    array_id, het_id = _number(_at(job, "array", "job_id")), _number(_at(job, "het", "job_id"))
    if array_id and (task_id := _number(_at(job, "array", "task_id"))) is not None:
        return f"{array_id}_{task_id}"
    if array_id and (tasks := _at(job, "array", "task")):
        throttle = _number(_at(job, "array", "limits", "max", "running", "tasks"))
        ranges = _task_ranges(int(tasks, 16)) if tasks.startswith("0x") else tasks
        return (
            f"{array_id}_[{ranges}%{throttle}]"
            if throttle and "%" not in ranges
            else f"{array_id}_[{ranges}]"
        )
    if het_id:
        return f"{het_id}+{_number(_at(job, 'het', 'job_offset')) or 0}"
    return str(_number(job["job_id"]))


def _task_ranges(mask: int) -> str:
    ranges, task = [], 0
    for bit, bits in itertools.groupby(reversed(f"{mask:b}")):
        first, task = task, task + len(list(bits))
        if bit == "1":
            ranges.append(str(first) if task == first + 1 else f"{first}-{task - 1}")
    return ",".join(ranges)


@lru_cache(maxsize=1024)
def _tres_name(kind: str | None, name: str | None) -> str:
    return "/".join(filter(None, [kind, name]))


def _tres_counts(entries: list[dict[str, Any]]) -> list[tuple[str, int]]:
    counts = []
    for entry in entries:
        name, count = _tres_name(entry["type"], entry.get("name") or None), _number(entry["count"])
        if count is not None and count >= 0:
            counts.append((name, count))
    counts.sort()
    return counts


def _allocation(entries: list[dict[str, Any]] | None) -> str | None:
    if entries is None:
        return None
    return ",".join(
        [f"{name}={count}{'M' if name == 'mem' else ''}" for name, count in _tres_counts(entries)]
    )


def _usage(entries: list[dict[str, Any]] | None) -> str:
    """Sizes are in bytes, as with --noconvert; CPU time is given in milliseconds."""
    counts = _tres_counts(entries or [])
    return ",".join(
        [f"{name}={format_duration(count // 1000) if name == 'cpu' else count}" for name, count in counts]
    )


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _number(value: Any) -> int | None:
    """A plain number, or one wrapped as {set, infinite, number}."""
    if type(value) is int:
        return None if value in _NO_VALUE else value
    if isinstance(value, dict):
        value = value["number"] if value.get("set") and not value.get("infinite") else None
    return None if value is None or value in _NO_VALUE else int(value)


def _text(value: Any) -> str:
    return "" if value is None else str(value)


def _time(record: dict[str, Any], name: str) -> str:
    return str(_number(_at(record, "time", name)) or "Unknown")
