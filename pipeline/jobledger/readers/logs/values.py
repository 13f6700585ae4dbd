"""Times, durations, states, ids and GPU requests, as logs spell them. Each gives None for anything else."""

import re
from datetime import UTC, datetime

from jobledger.hostlist import expand_hosts
from jobledger.readers.logs.facts import Finding, Rank

MAX_SECONDS = 400 * 86400
NOT_AN_ARRAY_TASK = "4294967294"
UNFINISHED_STATES = ("RUNNING", "COMPLETING", "SUSPENDED", "CONFIGURING")

_STATES = (
    *("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL", "PREEMPTED", "REQUEUED"),
    *("BOOT_FAIL", "DEADLINE", "PENDING", *UNFINISHED_STATES),
)
_MONTH_NAMES = "jan feb mar|mär apr may|mai jun jul aug sep oct|okt nov dec|dez"
_MONTHS = {
    name: number for number, names in enumerate(_MONTH_NAMES.split(), start=1) for name in names.split("|")
}
# CST and IST are left out, because each names several zones.
_ZONE_HOURS = {
    **dict.fromkeys(["Z", "UTC", "GMT", "WET"], 0),
    **{"EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8},
    **{"BST": 1, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3},
    **{"HKT": 8, "SGT": 8, "AWST": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}
_CLOCK = re.compile(
    r"(?<![\d:])(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?(?: ?([AaPp])[Mm]\b)?"
    r"(?: ?([+-]\d\d)(?::?(\d\d))?\b| ?([A-Z]{3,4}|Z)\b)?"
)
_NUMERIC_DAY = re.compile(r"(\d{4})[-/](\d\d)[-/](\d\d)")
_NAMED_DAY = re.compile(
    r"(?:[^\W\d]+[.,]* +)?(?:([^\W\d]{3})[^\W\d]*[-. ]+(\d\d?)|(\d\d?)[-. ]+([^\W\d]{3})[^\W\d]*)\b\D*(\d{4})\b"
)
_COLON_DURATION = re.compile(
    r"(?:(\d{1,3})(?:-| days?, ))?(\d{1,5}):([0-5]?\d):([0-5]?\d)(?:\.\d+)?(?![\d:])"
)
_UNIT_DURATION = re.compile(
    r"(\d{1,9}(?:\.\d+)?) ?(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z])(?:[ :,]|and)*"
)
_UNIT_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_JOB_ID = re.compile(r"(\d{1,10})(?:([_+])(\d{1,10}))?(?![\w.+-]*\w)")
_GRES = re.compile(
    r"(?:^|,)(?:gres[:/])?gpu(?::([\w.+-]*?[a-z][\w.+-]*))?(?:[:=](\d{1,6}))?(?=$|[,( ])", re.I
)


def parse_time(text: str) -> str | None:
    """ISO 8601, with an offset only if the text has a zone."""
    text = text.strip()[:64]
    if re.fullmatch(r"1\d{9}(\.\d+)?", text):
        return datetime.fromtimestamp(int(text[:10]), UTC).isoformat()
    if not (clock := _CLOCK.search(text)):
        return None
    hour, minute, second, half_of_day, offset_hours, offset_minutes, zone = clock.groups()
    rest = f"{text[: clock.start()]} {text[clock.end() :]}".lower()
    if day := _NUMERIC_DAY.match(rest):
        year, month, day_of_month = map(int, day.groups())
    elif day := _NAMED_DAY.match(rest):
        year, month, day_of_month = int(day[5]), _MONTHS.get(day[1] or day[4], 0), int(day[2] or day[3])
    else:
        return None
    hour = int(hour) % 12 + 12 * (half_of_day in "Pp") if half_of_day else int(hour)
    try:
        wall_clock = datetime(year, month, day_of_month, hour, int(minute), int(second or 0))
    except ValueError:
        return None
    offset = f"{_ZONE_HOURS[zone]:+03d}:00" if zone in _ZONE_HOURS else ""
    if offset_hours and abs(int(offset_hours)) <= 14 and int(offset_minutes or 0) < 60:
        offset = f"{offset_hours}:{offset_minutes or '00'}"
    return wall_clock.isoformat() + offset if 2000 <= year < 2200 else None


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
    if found := _JOB_ID.match(text.strip()):
        number, separator, task = found.groups()
        if task and task != NOT_AN_ARRAY_TASK:
            finding.add("task_id", f"{int(number)}{separator}{int(task)}", rank, line)
        else:
            finding.add("job_id_raw", int(number) or None, rank, line)


def add_nodes(finding: Finding, text: str, rank: Rank, line: str) -> None:
    """A count, or a host list."""
    if re.fullmatch(r"[\d-]+", text := text.strip()):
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
    return ",".join(
        f"{re.sub(r'[^a-z0-9.+]+', '_', name.lower()).strip('_.')}={count}"
        for name, count in sorted(counts.items())
        if name and count
    )
