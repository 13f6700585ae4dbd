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
# Most records have no blank within a value, and are split at their blanks, which is several times as fast.
_IS_PLAIN = re.compile(r"""user=[^ "']*+(?: [^ =]++=(?:"[^" ]*+"|'[^' ]*+'|(?!["'])[^ ]*+))*+""")
_REQUEST_PAIRS = re.compile(r"( Resource_List\.[^ ]*+(?: Resource_List\.[^ ]*+)*+)")
_NAMES = {"job_name": "jobname", "user_name": "user", "unix_group": "group"} | {
    name: name for name in ("account", "project", "queue")
}
_RESULTS = (
    ("exit_status", "Exit_status", fields.status),
    ("cpu_seconds", "resources_used.cput", fields.seconds),
    ("peak_memory_bytes", "resources_used.mem", fields.size_bytes),
)
_LIMITS = (
    ("job_memory_bytes", "mem", fields.size_bytes),
    ("cpu_memory_bytes", "pmem", fields.size_bytes),
    ("time_limit_seconds", "walltime", fields.whole_seconds),
)
_VNODE_NAME = re.compile(r"(?<=[(+])[^:()+]+")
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
    values, request = _values(message)
    if letter == "R" and not ("start" in values and "end" in values):
        return record
    if letter == "S":
        record["start_us"] = fields.epoch_us("start", values.get("start", ""))
    elif "end" not in values:
        raise ValueError("it is cut short before its end, or damaged")
    else:
        record |= fields.run_times(values.get("start", ""), values["end"])
    _add_job(record, values)
    if "Resource_Request_2.0" in values:
        request += " Resource_List.neednodes=" + "+".join(re.findall(r"-L tasks=(\S+)", message))
    _add_resources(record, values, request)
    return record


def _values(message: str) -> tuple[dict[str, str], str]:
    """The pairs, and apart from them the text of the request, which is the same in many records."""
    if message.startswith('"'):
        message = message[1:].removesuffix('"').replace('""', '"')
    if _IS_PLAIN.fullmatch(message):
        first, *rest = _REQUEST_PAIRS.split(message)
        request = "".join(rest[::2])
        pairs = [word.split("=", 1) for word in "".join([first, *rest[1::2]]).split(" ")]
    else:
        pairs = _PAIR.findall(message)
        request = "".join(f" {key}={value}" for key, value in pairs if key.startswith(_REQUEST))
    values = dict(pairs)
    if len(values) < len(pairs):
        for key, value in pairs:
            if key in _DECISIVE_KEYS and value != values[key]:
                raise ValueError(f"it has {key} twice, so a name may be imitating a field")
    return values, request


def _add_job(record: Record, values: dict[str, str]) -> None:
    get = values.get
    for column, key in _NAMES.items():
        record[column] = get(key, "").strip("\"'") or None
    if record["project"] == "_pbs_project_default":
        record["project"] = None
    record["submit_epoch"] = fields.epoch_seconds("ctime", get("ctime", ""))
    record["eligible_epoch"] = fields.epoch_seconds("etime", get("etime", ""))
    record["has_run"] = bool(record["start_us"] or get("resources_used.walltime", "").strip("0:"))
    for column, key, convert in _RESULTS:
        record[column] = optional(record, key, get(key), convert)


def _add_resources(record: Record, values: dict[str, str], request: str) -> None:
    asked, total_cpus = _request(request, "exec_vnode" in values or "run_count" in values)
    hosts, slot_count = _hosts(values.get("exec_host", ""))
    vnode_cpus, record["held_resources"] = _vnodes(_VNODE_NAME.sub("", values.get("exec_vnode", "")))
    if gpus := values.get("exec_gpus"):
        record["held_resources"] = chunk_text(1, [("gpus", str(_hosts(gpus)[1] or "?"))])
    record |= asked
    record |= hosts
    listed_cpus = None if asked["scheduler"] == "torque" else vnode_cpus or total_cpus
    record["cpu_count"] = listed_cpus or slot_count or asked["requested_cpu_count"]


@lru_cache(CACHED_TEXTS)
def _request(text: str, is_of_pbs_pro: bool) -> tuple[Record, int | None]:
    """The columns that Resource_List gives, and the CPUs that it states for the whole job."""
    asked = {key.removeprefix(_REQUEST): value.strip("\"'") for key, value in _PAIR.findall(text)}
    is_torque = not (is_of_pbs_pro or "select" in asked)
    # Some sites have the whole request in nodect.
    chunks = asked.get("select") or asked.get("neednodes") or asked.get("nodes") or asked.get("nodect", "")
    chunk_count, chunk_cpus, chunk_resources = _chunks(chunks)
    # In Torque, ncpus is often a queue's default, which has no effect beside nodes.
    cpus = asked.get("procs") if is_torque and ("nodes" in asked or "procs" in asked) else asked.get("ncpus")
    total_cpus = count("CPUs", cpus) if cpus else None
    node_count = asked.get("nodect", "")
    record: Record = {
        "scheduler": "torque" if is_torque else "pbs",
        "requested_cpu_count": total_cpus or chunk_cpus,
        "requested_node_count": count("nodect", node_count) if node_count.isdecimal() else chunk_count,
        "chunk_resources": chunk_resources,
        "job_resources": chunk_text(1, asked.items()),
        "is_exclusive": "excl" in asked.get("place", "")
        or asked.get("naccesspolicy", "").lower() == "singlejob",
        "shares_gpus": is_torque and ":shared" in chunks,
    }
    for column, key, convert in _LIMITS:
        record[column] = optional(record, _REQUEST + key, asked.get(key), convert)
    return record, total_cpus


def _chunks(text: str) -> tuple[int | None, int | None, str | None]:
    """Of `2:ncpus=8:ngpus=1+1:ncpus=4` or `n1:ppn=8:gpus=2`: the chunks, the CPUs, and the other resources."""
    if not text:
        return None, None, None
    chunk_count, cpu_count, chunks = 0, 0, []
    # After # stands what holds for all nodes.
    for chunk in text.partition("#")[0].split("+"):
        parts = chunk.split(":")
        copies = count("number of chunks", parts[0]) if parts[0].isdecimal() else 1
        pairs = {name: value for name, is_pair, value in (part.partition("=") for part in parts) if is_pair}
        cpus = pairs.get("ncpus") or pairs.get("ppn") or pairs.get("lprocs") or "1"
        chunk_count += copies
        # lprocs may be `all`.
        cpu_count += copies * count("CPUs", cpus) if cpus.isdecimal() else 0
        chunks.append(chunk_text(copies, pairs.items()))
    return count("number of chunks", chunk_count), count("CPUs", cpu_count) or None, "+".join(chunks)


def _hosts(text: str) -> tuple[Record, int | None]:
    """The hosts and the number of slots in `n1/0+n1/1`, `n1/0-3,8` or `n1/0*4`."""
    entries = [entry.partition("/") for entry in text.split("+")] if text else []
    slot_count = sum([_slot_count(slots) for _, _, slots in entries])
    return fields.node_list([host for host, _, _ in entries]), count("slots", slot_count) or None


@lru_cache(CACHED_TEXTS)
def _slot_count(text: str) -> int:
    _, is_multiplied, times = text.partition("*")
    return count("exec_host", times) if is_multiplied else sum(map(_range_length, text.split(",")))


def _range_length(text: str) -> int:
    if not text or text.isdecimal():
        return 1
    if not (found := _SLOTS.fullmatch(text)) or int(found[2]) < int(found[1]):
        raise ValueError(f"its slots {text[:40]!r} are not a range such as 0-7")
    return int(found[2]) - int(found[1]) + 1


@lru_cache(CACHED_TEXTS)
def _vnodes(text: str) -> tuple[int | None, str | None]:
    """The CPUs and the other resources in `(:ncpus=8:ngpus=1)+(:ncpus=4+:ncpus=4)`, from which the names are gone."""
    if not text:
        return None, None
    if text.count("(") != text.count(")"):
        raise ValueError("its exec_vnode is cut short or damaged")
    cpu_count, chunks = 0, []
    for resources, copies in Counter(vnode.partition(":")[2] for vnode in _VNODE.findall(text)).items():
        _, cpus, chunk = _chunks(f"{copies}:{resources}")
        cpu_count += cpus or 0 if "ncpus=" in resources else 0
        chunks.append(str(chunk))
    return count("CPUs", cpu_count) or None, "+".join(chunks)
