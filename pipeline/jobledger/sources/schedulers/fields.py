"""The values that all three formats have. What cannot be read raises ValueError, with the field's name."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, TypeVar

# A row of the raw table. What it lacks is NULL.
Record = dict[str, Any]
T = TypeVar("T")

MAX_RUN_DAYS = 10_000
MAX_COUNT = 100_000_000
# Requests repeat, so each is taken apart once.
CACHED_TEXTS = 20_000

# From 1990 to 2100. In seconds, milliseconds and microseconds these do not overlap.
_FIRST_EPOCH, _LAST_EPOCH = 631_152_000, 4_102_444_800
_DURATION = re.compile(r"(?:(?:(?:([0-9]{1,5}):)?([0-9]{1,9}):)?([0-9]{1,9}):)?([0-9]{1,12}(?:\.[0-9]*)?)")
_SIZE = re.compile(r"([0-9]{1,20}(?:\.[0-9]*)?)([kmgtp]?)([bw]?)", re.IGNORECASE)
# These say nothing of GPUs, and would make nearly every run's resources a text of their own.
_PLAIN_RESOURCES = re.compile(
    r"ncpus|ppn|p?v?mem|mpiprocs|ompthreads|host|vnode|walltime|p?cput|select|place|nodect|(need)?nodes|[hs]_(rt|cpu|vmem)"
)


def epoch_us(name: str, text: str) -> int | None:
    if text in ("", "0", "-1"):
        return None
    if text.isdecimal() and len(text) < 17:
        number = int(text)
        for per_second in (1, 1000, 1_000_000):
            if _FIRST_EPOCH <= number // per_second < _LAST_EPOCH:
                return number * (1_000_000 // per_second)
    raise ValueError(f"its {name} {text[:40]!r} is not a time since 1970 such as 1743440360")


def epoch_seconds(name: str, text: str) -> int | None:
    microseconds = epoch_us(name, text)
    return microseconds and microseconds // 1_000_000


def run_times(start: str, end: str) -> Record:
    start_us, end_us = epoch_us("start", start), epoch_us("end", end)
    if start_us and not (end_us and 0 <= end_us - start_us < MAX_RUN_DAYS * 86400e6):
        raise ValueError(f"its end is missing, before its start, or over {MAX_RUN_DAYS:,} days after it")
    return {"start_us": start_us, "end_us": end_us}


def count(name: str, text: str | int) -> int:
    if (isinstance(text, int) or (text.isdecimal() and len(text) < 10)) and int(text) <= MAX_COUNT:
        return int(text)
    raise ValueError(f"its {name} {str(text)[:40]!r} is not a count")


@lru_cache(CACHED_TEXTS)
def status(text: str) -> int:
    if re.fullmatch(r"-?[0-9]{1,9}", text):
        return int(text)
    raise ValueError


def amount(text: str) -> float | None:
    """A measured number. Zero and -1 stand for none."""
    if not -1 <= (number := float(text)) < 1e18:
        raise ValueError
    return number if number > 0 else None


def seconds(text: str) -> float | None:
    """[[[D:]H:]M:]S. Zero is no measurement, and no limit."""
    if text.upper() in ("INFINITY", "-1"):
        return None
    if not (found := _DURATION.fullmatch(text)):
        raise ValueError
    days, hours, minutes, rest = found.groups("0")
    return int(days) * 86400 + int(hours) * 3600 + int(minutes) * 60 + float(rest) or None


def whole_seconds(text: str) -> int | None:
    return int(seconds(text) or 0) or None


def size_bytes(text: str, base: int = 1024) -> float | None:
    # As PBS writes what was used.
    if text.endswith("kb") and text[:-2].isdecimal() and len(text) < 20:
        return float(text[:-2]) * 1024 or None
    if text.upper() == "INFINITY":
        return None
    if not (found := _SIZE.fullmatch(text)):
        raise ValueError
    number, prefix, unit = (part.lower() for part in found.groups())
    return float(number) * float(base ** " kmgtp".index(prefix or " ")) * (8 if unit == "w" else 1) or None


def optional(record: Record, name: str, text: str | None, convert: Callable[[str], T]) -> T | None:
    """For a value that no hours rest on. One that cannot be read is left out, and named in the record."""
    try:
        return convert(text) if text else None
    except ValueError:
        record["bad_cell"] = f"{name} {str(text)[:40]!r} cannot be read"
        return None


@lru_cache(CACHED_TEXTS)
def is_plain(resource: str) -> bool:
    return bool(_PLAIN_RESOURCES.fullmatch(resource))


def chunk_text(copies: int, resources: Iterable[tuple[str, str]]) -> str:
    """Resources are stored as PBS writes a request: `2:ngpus=4:gpu_type=a100+1:ngpus=1`.

    Which of them are GPUs is for the settings to say, so that is left to the models.
    """
    pairs = (f"{name.lower()}={value}" for name, value in resources if not is_plain(name))
    return ":".join([str(copies), *(pair.replace(":", " ").replace("+", " ") for pair in pairs)])


@lru_cache(CACHED_TEXTS)
def _host_name(text: str) -> str:
    """Without a port, and without brackets, which would be taken for a range of hosts."""
    return re.sub(r"[^\w.-]", "", text.partition(":")[0])


def node_list(hosts: Iterable[str]) -> Record:
    names = dict.fromkeys(map(_host_name, hosts))
    names.pop("", None)
    return {"node_list": ",".join(names) or None, "node_count": len(names) or None}
