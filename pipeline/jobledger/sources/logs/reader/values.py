"""Times, durations, states, ids and GPU requests, as logs spell them. Each gives None for anything else."""

import re
from datetime import UTC, datetime
from functools import lru_cache

from jobledger.formats.dates import parse_moment
from jobledger.formats.hostlist import expand_hosts
from jobledger.formats.slurm import parse_job_id
from jobledger.sources.logs.reader.facts import Finding, Rank
from jobledger.states import JOB_STATES, UNFINISHED_STATES

MAX_SECONDS = 400 * 86400
# A report with one of these was printed from inside the job. COMPLETING is no state of its own to slurmdbd.
LIVE_STATES = {*UNFINISHED_STATES, "COMPLETING"} - {"PENDING"}

# A resized job goes on writing the same log.
_STATES = sorted({*JOB_STATES, *LIVE_STATES} - {"RESIZING", "REVOKED"})
_COLON_DURATION = re.compile(
    r"(?:(\d{1,3})(?:-| days?, ))?(\d{1,5}):([0-5]?\d):([0-5]?\d)(?:\.\d+)?(?![\d:])"
)
_UNIT_DURATION = re.compile(
    r"(\d{1,9}(?:\.\d+)?) ?(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z])(?:[ :,]|and)*"
)
_UNIT_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_GRES = re.compile(
    r"(?:^|,)(?:gres[:/])?gpu(?::([\w.+-]*?[a-z][\w.+-]*))?(?:[:=](\d{1,6}))?(?=$|[,( ])", re.I
)


def parse_time(text: str) -> str | None:
    """ISO 8601, with an offset only if the text has a zone."""
    text = text.strip()[:64]
    if re.fullmatch(r"1\d{9}(\.\d+)?", text):
        return datetime.fromtimestamp(int(text[:10]), UTC).isoformat()
    moment = parse_moment(text, is_in_line=True)
    time = moment and moment.month_first
    return time.isoformat(timespec="seconds") if time and time.year >= 2000 else None


def parse_seconds(text: str) -> int | None:
    """From [D-]HH:MM:SS, or from numbers with units. Two fields could be hours or minutes, and are refused."""
    text = text.strip().lower()
    if colons := _COLON_DURATION.match(text):
        days, hours, minutes, rest = (int(part or 0) for part in colons.groups())
        seconds: float = ((days * 24 + hours) * 60 + minutes) * 60 + rest
    else:
        seconds = position = 0
        while amount := _UNIT_DURATION.match(text, position):
            seconds, position = seconds + float(amount[1]) * _UNIT_SECONDS[amount[2][0]], amount.end()
        if not position:
            return None
    return round(seconds) if seconds <= MAX_SECONDS else None


def parse_state(text: str) -> str | None:
    word = "".join(text.split()[:1]).strip(",;.")
    if word.endswith("+") and len(word) > 7:
        return next((state for state in _STATES if state.startswith(word[:-1])), None)
    return word if word in _STATES else None


def parse_count(text: str) -> int | None:
    found = re.fullmatch(r"(\d{1,6})(?:-\1)?", text.strip())
    return int(found[1]) if found else None


def parse_name(text: str) -> str | None:
    """A user, an account, a partition or a cluster. One that a fixed width has cut is no name."""
    found = re.match(r"[\w.@,-]+(?=$|[\s(/])", text.strip())
    return found[0] if found and text.strip().upper() not in ("N/A", "NONE", "UNKNOWN") else None


def add_job_id(finding: Finding, text: str, rank: Rank, line: str) -> None:
    """job_id_raw is Slurm's number; task_id is the form 123_4 or 123+1."""
    if job_id := parse_job_id(text):
        finding.add("job_id_raw" if job_id.isdecimal() else "task_id", job_id, rank, line)


def add_nodes(finding: Finding, text: str, rank: Rank, line: str) -> None:
    """A count, a range of counts, or a host list."""
    if re.fullmatch(r"[\d-]+", text := text.strip()):
        if (ends := re.fullmatch(r"(\d{1,6})-(\d{1,6})", text)) and 0 < int(ends[1]) < int(ends[2]):
            finding.add("fewest_nodes", int(ends[1]), rank, line)
        finding.add("node_count", parse_count(text) or None, rank, line)
        return
    try:
        finding.add("node_count", len(set(expand_hosts(text))), rank, line)
    except ValueError:
        return
    finding.add("node_list", text, rank, line)


def add_tres(finding: Finding, text: str, rank: Rank, line: str) -> None:
    """An allocation, such as cpu=8,gres/gpu:a100=2,node=1."""
    counts = dict(re.findall(r"(?:^|,)([\w/:.+-]+)=(\d{1,7})(?=$|,)", text.strip().lower()))
    typed = {name.partition(":")[2]: int(count) for name, count in counts.items() if "gpu:" in name}
    total = max(int(counts.get("gres/gpu", counts.get("gpu", 0))), sum(typed.values()))
    finding.add("cpu_count", counts.get("cpu"), rank, line)
    finding.add("node_count", counts.get("node"), rank, line)
    if total:
        finding.add("gpu_count", total, rank, line)
        untyped = {"untyped": total - sum(typed.values())} if typed else {}
        finding.add("gpu_types", gpu_list(typed | untyped), rank, line)
    elif "cpu" in counts and not text.strip().endswith(("+", ",")) and not re.search("gres/g?p?$|gpu", text):
        finding.add("gpu_count", 0, Rank.OMISSION, line)


def add_gres(finding: Finding, name: str, text: str, rank: Rank, line: str) -> None:
    """A request, such as gpu:a100:2,gpu:v100. `name` says what it counts: gpu_count or gpus_per_node."""
    entries = [(gpu_type, int(count or 1)) for gpu_type, count in _GRES.findall(text.strip())]
    if entries:
        finding.add(name, sum(count for _, count in entries), rank, line)
        finding.add("gpu_types", gpu_list(dict(entries)), rank, line)


def as_gres(text: str) -> str:
    """--gpus=a100:2 in the spelling of --gres."""
    return ",".join(f"gpu:{entry.strip()}" for entry in text.split(","))


def gpu_list(counts: dict[str, int]) -> str:
    """Names and their shares of the GPUs, as in a100=2,h100=2."""
    return ",".join([f"{_as_key(name)}={count}" for name, count in sorted(counts.items()) if name and count])


@lru_cache(maxsize=1024)
def _as_key(name: str) -> str:
    return re.sub(r"[^a-z0-9.+]+", "_", name.lower()).strip("_.")
