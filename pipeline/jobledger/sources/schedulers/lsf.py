"""A record of LSF's lsb.acct: fields between blanks, with texts in quotes and their inner quotes doubled."""

import re

from jobledger.sources.schedulers import fields
from jobledger.sources.schedulers.fields import Record, chunk_text, count, optional

HEAD = re.compile(r'"([A-Z][A-Z_0-9]+)" +"[\d.]+" ')

_OTHER_EVENTS = ("JOB_RESIZE", "EVENT_ADRSV_FINISH")
_FIELD = re.compile(r'"(?:[^"]++|"")*+"|[^ "]++')
_FIELDS = re.compile(rf"(?:(?:{_FIELD.pattern})(?: ++|\Z))*+")
_FIRST_FIELDS = (
    "event version end job uid options processors submit begin deadline start user queue resreq "
    "dependency pre_exec from_host cwd in_file out_file err_file job_file"
)
_FIRST_NAMES = _FIRST_FIELDS.split()
# After the two lists of hosts. The oldest releases end before exit_info.
_LATER_NAMES = (
    "status host_factor name command utime stime"
    + " rusage" * 17
    + " mail project exit_status max_processors "
    "shell time_event index max_rss_kib max_swap in_spool command_spool reservation sla exceptions info exit_info"
).split()
_DONE, _EXITED = 0x40, 0x20
_IS_EXCLUSIVE = 0x40
# The field that holds it moves from release to release, but what LSF has made of a request always begins so.
_EFFECTIVE_REQUEST = re.compile(r"\s*(?:\d+\*)?\{?\s*(?:select|order)\[")
_GPU_REQUEST = re.compile(r"(?:^|EFFECTIVE_GPU_REQ:)(num=\d[^,]*)")
_BRACES = re.compile(r"([^{}]*+)\{([^{}]*+)\}")
_BRACKETS = re.compile(r"\[([^\[\]]++)\]")


def read_lsf(line: str, head: re.Match[str]) -> Record:
    if not _FIELDS.fullmatch(line):
        raise ValueError("its quotes do not pair up, so it is cut short, damaged or two records")
    if head[1] in _OTHER_EVENTS:
        return {"scheduler": "lsf", "kind": "other", "JobId": "0", "text": line}
    if head[1] != "JOB_FINISH":
        raise ValueError(f"{head[1][:40]} is no record of lsb.acct; lsb.events is not read")
    written = _FIELD.findall(line)
    texts = [text[1:-1].replace('""', '"') if text[0] == '"' else text for text in written]
    _, hosts_at = _counted_list(texts, len(_FIRST_NAMES))
    hosts, later_at = _counted_list(texts, hosts_at)
    values = dict(
        zip(_FIRST_NAMES + _LATER_NAMES, texts[: len(_FIRST_NAMES)] + texts[later_at:], strict=False)
    )
    if "max_swap" not in values:
        raise ValueError("it is cut short before its use of memory")
    if not (job_status := count("status", values["status"])) & (_DONE | _EXITED):
        raise ValueError(f"its status {job_status} is neither done nor exited, so its fields may have moved")
    rest = texts[later_at + len(_LATER_NAMES) :]
    if any(text.endswith("JOB_FINISH") for text in texts[later_at + _LATER_NAMES.index("max_swap") :]):
        raise ValueError("it holds two records; a file may have lacked its last line end")
    # A job's script may hold its owner's secrets.
    written[later_at + _LATER_NAMES.index("command")] = '""'
    record = _job(values, hosts) | {"is_failed": not job_status & _DONE, "text": " ".join(written)}
    _add_use(record, values)
    _add_request(record, values, rest)
    return record


def _counted_list(texts: list[str], position: int) -> tuple[list[str], int]:
    """The list whose length stands at the position, and the position after it."""
    if position >= len(texts):
        raise ValueError("it is cut short before its hosts")
    end = position + 1 + count("number of hosts", texts[position])
    return texts[position + 1 : end], end


def _job(values: dict[str, str], hosts: list[str]) -> Record:
    slots = [host.rpartition("*") for host in hosts]
    times = fields.run_times(values["start"], values["end"])
    requested_cpus = count("number of processors", values["processors"])
    if not re.fullmatch(r"[0-9]{1,18}", values["job"]):
        raise ValueError(f"its job id {values['job'][:40]!r} is not a number")
    index = count("array index", values["index"])
    return {
        "scheduler": "lsf",
        "kind": "end",
        "JobId": str(int(values["job"])),
        "task": str(index) if index else None,
        "job_name": values["name"] or None,
        "user_name": values["user"] or None,
        "project": None if values["project"] in ("", "default") else values["project"],
        "queue": values["queue"] or None,
        "submit_epoch": fields.epoch_seconds("submit time", values["submit"]),
        # bsub -b holds a job back.
        "eligible_epoch": fields.epoch_seconds("begin time", values["begin"]),
        **times,
        "has_run": bool(times["start_us"]),
        **fields.node_list(host for _, _, host in slots),
        "cpu_count": count("slots", sum(count("slots", n or "1") for n, _, _ in slots))
        or requested_cpus
        or None,
        "requested_cpu_count": requested_cpus or None,
        "is_exclusive": values["options"].isdecimal() and bool(int(values["options"][:20]) & _IS_EXCLUSIVE),
    }


def _add_use(record: Record, values: dict[str, str]) -> None:
    used = [optional(record, name, values[name], fields.amount) for name in ("utime", "stime", "max_rss_kib")]
    user, system, peak_kib = (each or 0 for each in used)
    record |= {
        "cpu_seconds": user + system or None,
        "peak_memory_bytes": peak_kib * 1024 or None,
        "exit_status": optional(record, "exitStatus", values["exit_status"], fields.status),
        "exit_reason": optional(record, "exitInfo", values.get("exit_info"), fields.status),
    }


def _add_request(record: Record, values: dict[str, str], rest: list[str]) -> None:
    position = next((at for at, text in enumerate(rest) if at > 2 and _EFFECTIVE_REQUEST.match(text)), None)
    if position:
        record["time_limit_seconds"] = optional(record, "runLimit", rest[position - 3], fields.whole_seconds)
    reserved: dict[str, str] = {}
    for section in re.findall(r"rusage\[([^\[\]]*)\]", rest[position] if position else values["resreq"]):
        for name, value in re.findall(r"(?<!\w)(\w+) *= *([^\s,:|]+)", section):
            # A compound request has several, for parts of the job that the record does not tell apart.
            reserved[name] = value if reserved.get(name, value) == value else "?"
    if memory := re.fullmatch(r"[0-9]{1,12}(?:\.[0-9]*)?", reserved.get("mem", "")):
        record["reserved_memory"] = float(memory[0]) or None
    requests = [found[1] for text in rest if (found := _GPU_REQUEST.search(text))]
    options = dict(re.findall(r"(?<!\w)(\w+)=([^:]*)", requests[-1])) if requests else {}
    if "num" in options and ("/" in options["num"] or "ngpus_physical" not in reserved):
        reserved["ngpus_physical"] = options["num"]
    if "gmodel" in options:
        reserved["gmodel"] = _model_name(options["gmodel"])
    is_shared = options.get("mode") == "shared" and options.get("j_exclusive") != "yes"
    record["shares_gpus"] = is_shared or "ngpus_shared" in reserved
    record["held_resources"] = next((_held_gpus(text) for text in rest if 'GPU_ALLOC="' in text), None)
    # Since release 10 a job's GPUs stand in its last fields alone, so a record that lacks those says nothing of them.
    names_gpus = any("gpu" in name for name in reserved)
    if position or names_gpus or not record["has_run"] or not values["version"].startswith("10"):
        record["job_resources"] = chunk_text(1, reserved.items())


def _held_gpus(text: str) -> str | None:
    """Of `GPU_ALLOC="n1{0[0:0][1:1]}"GPU_MODELS="TeslaV100-32510{0[0,1]}"`. Tasks may list the same GPU."""
    values = dict(re.findall(r'(GPU_ALLOC|GPU_MODELS)="([^"]*)"', text))
    devices = {
        (host.strip(" ,;"), device)
        for host, tasks in _BRACES.findall(values.get("GPU_ALLOC", ""))
        for listed in _BRACKETS.findall(tasks)
        for device in listed.split(",")
    }
    if not devices:
        return None
    models: dict[str, int] = {}
    for model, hosts in _BRACES.findall(values.get("GPU_MODELS", "")):
        name = _model_name(model.strip(" ,;"))
        models[name] = models.get(name, 0) + sum(each.count(",") + 1 for each in _BRACKETS.findall(hosts))
    if sum(models.values()) != len(devices):
        models = {next(iter(models)) if len(models) == 1 else "": len(devices)}
    return "+".join(chunk_text(1, [("ngpus", str(n)), ("gmodel", name)]) for name, n in models.items())


def _model_name(text: str) -> str:
    """LSF drops the blanks from the driver's name, and appends the memory: NVIDIAH10080GBHBM3-81559."""
    name = re.sub(r"-\d+[MGT]?$", "", text)
    name = re.sub(r"(NVIDIA|Tesla|GeForce|Quadro|AMD|Instinct)(?=[A-Z])", r"\1 ", name)
    return re.sub(r"\b([A-Z]{1,2}\d00)(?=\d\d+GB|PCIe|NVL)", r"\1 ", name)
