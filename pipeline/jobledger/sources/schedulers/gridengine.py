"""A record of Grid Engine's accounting file: a line with colons, Univa's longer one, or a line of JSON."""

import re
from functools import lru_cache
from typing import Any

import msgspec

from jobledger.sources.schedulers import fields
from jobledger.sources.schedulers.fields import CACHED_TEXTS, Record, chunk_text, count, optional

HEAD = re.compile(r"(?:[^:]*:){5}\d+:[^:]*:-?\d+:")

# Under the names of the JSON lines. The category may hold colons, so the fields after it say where it ends.
_NUMBER = r"[\d.e+-]+"
_LINE = re.compile(
    r"(?P<qname>[^:]*):(?P<hostname>[^:]*):(?P<group>[^:]*):(?P<owner>[^:]*):(?P<job_name>[^:]*):(?P<job_number>\d+)"
    r":(?P<account>[^:]*):-?\d+:(?P<submission_time>[^:]*):(?P<start_time>[^:]*):(?P<end_time>[^:]*)"
    rf":(?P<failed>[^:]*):(?P<exit_status>[^:]*)(?::{_NUMBER}){{3}}:(?P<ru_maxrss>{_NUMBER})(?::{_NUMBER}){{14}}"
    r":(?P<project>[^:]*):[^:]*:(?P<granted_pe>[^:]*):(?P<slots>[^:]*):(?P<task_number>[^:]*)"
    rf":(?P<cpu>{_NUMBER})(?::{_NUMBER}){{2}}:(?P<category>.*?):{_NUMBER}:(?P<pe_taskid>NONE|\d+\.[A-Za-z][^:]*|[A-Za-z][^:]*)"
    rf":{_NUMBER}(?P<rest>:.*|)"
)
_TWO_LINES = re.compile(rf"(?::{_NUMBER}){{24}}:")
# In Univa's lines, counted from the field after maxvmem.
_MAXRSS_POSITION = 5
_REQUIRED = ("job_number", "qname", "owner", "start_time", "end_time", "slots")
# Each is for one slot.
_MEMORY_RESOURCES = ("m_mem_free", "h_rss", "h_vmem", "h_data")


def read_gridengine(line: str) -> Record:
    if not (found := _LINE.fullmatch(line)):
        raise ValueError("it is cut short, or its fields are not those of Grid Engine's accounting file")
    values = found.groupdict()
    if _TWO_LINES.search(f"{values['category']} {values['rest']}"):
        raise ValueError("it holds two records; a file may have lacked its last line end")
    rest = values["rest"].split(":")
    return _record(
        values | {"maxrss": rest[_MAXRSS_POSITION] if len(rest) > _MAXRSS_POSITION + 1 else ""}, line
    )


def read_gridengine_json(line: str) -> Record:
    try:
        document = msgspec.json.decode(line, type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"it is cut short, or no line of JSON: {error}") from None
    if missing := [name for name in _REQUIRED if document.get(name) is None]:
        raise ValueError(f"it is no record of Grid Engine: it lacks {', '.join(missing)}")
    usage = _object(document, "usage")
    # The first releases with JSON have these at the top, with the scaled ones under `usage` itself.
    parts = [
        _object(document, "rusage"),
        usage,
        *(_object(usage, name) for name in ("rusage", "usage", "eusage")),
    ]
    values = {
        name: str(value) for part in [*parts, document] for name, value in part.items() if value is not None
    }
    return _record(values, line)


def _object(document: dict[str, Any], name: str) -> dict[str, Any]:
    return value if isinstance(value := document.get(name), dict) else {}


def _record(values: dict[str, str], line: str) -> Record:
    def text(name: str) -> str | None:
        return None if values.get(name, "") in ("", "NONE", "UNKNOWN") else values[name]

    if not re.fullmatch(r"[0-9]{1,18}", values["job_number"]):
        raise ValueError(f"its job number {values['job_number'][:40]!r} is not a number")
    slots, task = count("slots", values["slots"]), count("task number", values.get("task_number", "0"))
    asked, resources = _request(values.get("category", ""))
    record: Record = {
        "scheduler": "gridengine",
        "kind": "task" if text("pe_taskid") else "end",
        "JobId": str(int(values["job_number"])),
        "task": str(task) if task else None,
        "job_name": text("job_name"),
        "user_name": text("owner"),
        "unix_group": text("group"),
        "account": None if values.get("account") == "sge" else text("account"),
        "project": text("project"),
        "queue": text("qname"),
        "submit_epoch": fields.epoch_seconds("submission time", values.get("submission_time", "")),
        **fields.run_times(values["start_time"], values["end_time"]),
        **fields.node_list([text("hostname") or ""]),
        "cpu_count": slots or None,
        "requested_cpu_count": slots or None,
        "job_resources": resources,
        "is_exclusive": any(asked.get(name, "").lower() in ("true", "1") for name in ("exclusive", "excl")),
        "text": line,
    }
    record["has_run"] = bool(record["start_us"])
    if slots > 1 and text("granted_pe"):
        # The record names only the first host.
        record["node_count"] = None
    memory = next((asked[name] for name in _MEMORY_RESOURCES if name in asked), None)
    # That is of the largest process, which says little of a parallel job.
    process_kib = optional(
        record, "ru_maxrss", values.get("ru_maxrss") if slots == 1 else None, fields.amount
    )
    peak_bytes = optional(record, "maxrss", values.get("maxrss"), fields.amount)
    record |= {
        "exit_status": optional(record, "exit_status", values.get("exit_status"), fields.status),
        "exit_reason": optional(record, "failed", values.get("failed"), fields.status),
        "cpu_seconds": optional(record, "cpu", values.get("cpu"), fields.amount),
        "peak_memory_bytes": peak_bytes or (process_kib and process_kib * 1024),
        "cpu_memory_bytes": optional(record, "the request for memory", memory, _size_bytes),
        "time_limit_seconds": optional(
            record, "h_rt", asked.get("h_rt") or asked.get("s_rt"), fields.whole_seconds
        ),
    }
    return record


def _size_bytes(text: str) -> float | None:
    """A small letter is a power of 1000."""
    return fields.size_bytes(text, 1000 if text.islower() else 1024)


@lru_cache(CACHED_TEXTS)
def _request(category: str) -> tuple[dict[str, str], str]:
    """The hard requests in `-q gpu.q -l gpu=1,h_rt=600 -soft -l ssd=true`."""
    asked, is_hard = {}, True
    # Univa writes a colon as the byte 0xFF, which is no UTF-8.
    words = category.replace("\ufffd", ":").replace("\xff", ":").split()
    for word, following in zip(words, [*words[1:], ""], strict=False):
        is_hard = word == "-hard" or (is_hard and word != "-soft")
        if word == "-l" and is_hard:
            for resource in following.split(","):
                name, _, value = resource.partition("=")
                asked[name] = value or "true"
    return asked, chunk_text(1, asked.items())
