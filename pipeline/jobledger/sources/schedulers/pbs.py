"""A record of PBS Pro, OpenPBS or Torque: `STAMP;TYPE;ID;key=value key=value ...`."""

import re
from collections import Counter
from functools import lru_cache

from jobledger.sources.schedulers import fields
from jobledger.sources.schedulers.fields import CACHED_TEXTS, Record, chunk_text, count, optional

# grep puts a file's name in front, and a spreadsheet spells the stamp its own way.
HEAD = re.compile(r"(?:[^\s;]*:)?(\d[\d/.T -]{7,12}:[\d:]{2,5}(?: [AP]M)?);([A-Za-z]);([^;]*);")

_KINDS = {"E": "end", "R": "requeue", "S": "start"}
_NEXT_RECORD = re.compile(r":\d\d;[A-Za-z];[^;\s]+;")
_JOB_ID = re.compile(r"([0-9]{1,18})(?:\[([0-9]{0,10})\]|-([0-9]{1,10}))?(?:\..*)?")
# A value that is not quoted goes on up to the next key.
_PAIR = re.compile(r"""(?<!\S)([\w.-]++)=("[^"]*+"|'[^']*+'|\S*+(?: (?![\w.-]++=)\S++)*+)""")
_DECISIVE_KEYS = ("user", "account", "queue", "start", "end", "exec_host", "exec_vnode", "exec_gpus")
_REQUEST = "Resource_List."
_VNODE = re.compile(r"[^+()]+")
_SLOTS = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")


def read_pbs(line: str, head: re.Match[str]) -> Record:
    stamp, letter, name = head.groups()
    message = line[head.end() :].rstrip("; ")
    if ";" in message and _NEXT_RECORD.search(message):
        raise ValueError("it holds two records; a file may have lacked its last line end")
    job = _JOB_ID.fullmatch(name)
    if not job and letter in _KINDS:
        raise ValueError(f"its id {name[:40]!r} is not one such as 123.server or 123[4].server")
    record: Record = {"scheduler": "pbs", "kind": "other", "JobId": "0", "stamp": stamp, "text": line}
    if not job:
        return record
    record |= {"JobId": str(int(job[1])), "task": job[2] or job[3]}
    # An array's parent has records of its own, which span its tasks.
    if letter not in _KINDS or job[2] == "":
        return record
    record["kind"] = _KINDS[letter]
    values = _values(message)
    if letter == "R" and not ("start" in values and "end" in values):
        return record
    if letter == "S":
        record["start_us"] = fields.epoch_us("start", values.get("start", ""))
    elif "end" not in values:
        raise ValueError("it is cut short before its end, or damaged")
    else:
        record |= fields.run_times(values.get("start", ""), values["end"])
    _add_job(record, values)
    _add_resources(record, values, message)
    return record


def _values(message: str) -> dict[str, str]:
    if message.startswith('"'):
        message = message[1:].removesuffix('"').replace('""', '"')
    pairs = _PAIR.findall(message)
    values = dict(pairs)
    if len(values) < len(pairs):
        for key, value in pairs:
            if key in _DECISIVE_KEYS and value != values[key]:
                raise ValueError(f"it has {key} twice, so a name may be imitating a field")
    return values


def _add_job(record: Record, values: dict[str, str]) -> None:
    def text(key: str) -> str | None:
        return values.get(key, "").strip("\"'") or None

    project, used_time = text("project"), values.get("resources_used.walltime", "")
    record |= {
        "job_name": text("jobname"),
        "user_name": text("user"),
        "unix_group": text("group"),
        "account": text("account"),
        "project": None if project == "_pbs_project_default" else project,
        "queue": text("queue"),
        "submit_epoch": fields.epoch_seconds("ctime", values.get("ctime", "")),
        "eligible_epoch": fields.epoch_seconds("etime", values.get("etime", "")),
        "has_run": bool(record["start_us"] or used_time.strip("0:")),
    }
    for column, key, convert in (
        ("exit_status", "Exit_status", fields.status),
        ("cpu_seconds", "resources_used.cput", fields.seconds),
        ("peak_memory_bytes", "resources_used.mem", fields.size_bytes),
        ("job_memory_bytes", "Resource_List.mem", fields.size_bytes),
        ("cpu_memory_bytes", "Resource_List.pmem", fields.size_bytes),
        ("time_limit_seconds", "Resource_List.walltime", fields.whole_seconds),
    ):
        record[column] = optional(record, key, values.get(key), convert)


def _add_resources(record: Record, values: dict[str, str], message: str) -> None:
    asked = {key[len(_REQUEST) :]: value for key, value in values.items() if key.startswith(_REQUEST)}
    is_torque = not ("exec_vnode" in values or "select" in asked or "run_count" in values)
    # Some sites have the whole request in nodect.
    chunks = asked.get("select") or asked.get("neednodes") or asked.get("nodes") or asked.get("nodect", "")
    if "Resource_Request_2.0" in values:
        chunks = "+".join(re.findall(r"-L tasks=(\S+)", message))
    chunk_count, chunk_cpus, record["chunk_resources"] = _request(chunks)
    total_cpus = count("ncpus", asked["ncpus"]) if "ncpus" in asked else None
    if is_torque:
        # There ncpus is often a queue's default, which has no effect beside nodes.
        is_by_node = "nodes" in asked or not total_cpus
        total_cpus = (
            count("procs", asked["procs"]) if "procs" in asked else None if is_by_node else total_cpus
        )
    requested_cpus = total_cpus or chunk_cpus
    hosts, slot_count = _hosts(values.get("exec_host", ""))
    vnode_cpus, record["held_resources"] = _vnodes(values.get("exec_vnode", ""))
    if gpus := values.get("exec_gpus"):
        record["held_resources"] = chunk_text(1, [("gpus", str(_hosts(gpus)[1] or "?"))])
    node_count = asked.get("nodect", "")
    record |= hosts
    record |= {
        "scheduler": "torque" if is_torque else "pbs",
        "cpu_count": (slot_count if is_torque else vnode_cpus or total_cpus) or slot_count or requested_cpus,
        "requested_cpu_count": requested_cpus,
        "requested_node_count": count("nodect", node_count) if node_count.isdecimal() else chunk_count,
        "job_resources": _job_resources(
            tuple(pair for pair in asked.items() if not fields.is_plain(pair[0]))
        ),
        "is_exclusive": "excl" in asked.get("place", "")
        or asked.get("naccesspolicy", "").lower() == "singlejob",
        "shares_gpus": is_torque and ":shared" in chunks,
    }


@lru_cache(CACHED_TEXTS)
def _job_resources(pairs: tuple[tuple[str, str], ...]) -> str:
    return chunk_text(1, [(name, value.strip("\"'")) for name, value in pairs])


@lru_cache(CACHED_TEXTS)
def _request(text: str) -> tuple[int | None, int | None, str | None]:
    """Of `2:ncpus=8:ngpus=1+1:ncpus=4` or `n1:ppn=8:gpus=2`: the chunks, the CPUs, and the other resources."""
    if not text:
        return None, None, None
    chunk_count, cpu_count, chunks = 0, 0, []
    # After # stands what holds for all nodes.
    for chunk in text.strip("\"'").partition("#")[0].split("+"):
        parts = chunk.split(":")
        copies = count("number of chunks", parts[0]) if parts[0].isdecimal() else 1
        pairs = {name: value for name, is_pair, value in (part.partition("=") for part in parts) if is_pair}
        cpus = pairs.get("ncpus") or pairs.get("ppn") or pairs.get("lprocs") or "1"
        chunk_count += copies
        # lprocs may be `all`.
        cpu_count += copies * count("CPUs", cpus) if cpus.isdecimal() else 0
        chunks.append(chunk_text(copies, pairs.items()))
    return count("number of chunks", chunk_count), count("CPUs", cpu_count) or None, "+".join(chunks)


@lru_cache(CACHED_TEXTS // 10)
def _hosts(text: str) -> tuple[Record, int | None]:
    """The hosts and the number of slots in `n1/0+n1/1`, `n1/0-3,8` or `n1/0*4`."""
    hosts, slot_count = [], 0
    for entry in text.split("+") if text else []:
        host, _, slots = entry.partition("/")
        hosts.append(host.partition(":")[0])
        slots, is_multiplied, times = slots.partition("*")
        slot_count += count("exec_host", times) if is_multiplied else sum(map(_slot_count, slots.split(",")))
    return fields.node_list(hosts), count("slots", slot_count) or None


def _slot_count(text: str) -> int:
    if not text or text.isdecimal():
        return 1
    if not (found := _SLOTS.fullmatch(text)) or int(found[2]) < int(found[1]):
        raise ValueError(f"its slots {text[:40]!r} are not a range such as 0-7")
    return int(found[2]) - int(found[1]) + 1


def _vnodes(text: str) -> tuple[int | None, str | None]:
    """The CPUs and the other resources in `(n1:ncpus=8:ngpus=1)+(n2[0]:ncpus=4+n2[1]:ncpus=4)`."""
    if not text:
        return None, None
    if text.count("(") != text.count(")"):
        raise ValueError("its exec_vnode is cut short or damaged")
    cpu_count, chunks = 0, []
    for resources, copies in Counter(vnode.partition(":")[2] for vnode in _VNODE.findall(text)).items():
        _, cpus, chunk = _request(f"{copies}:{resources}")
        cpu_count += cpus or 0 if "ncpus=" in resources else 0
        chunks.append(str(chunk))
    return count("CPUs", cpu_count) or None, "+".join(chunks)
