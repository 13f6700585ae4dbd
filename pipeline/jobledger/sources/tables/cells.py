"""What one cell means. A ValueError rejects its row; what the mapping has to settle refuses the file."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, time
from typing import NamedTuple

from jobledger.errors import UnreadableFileError
from jobledger.formats.dates import parse_moment
from jobledger.sources.tables.mapping import UNIT_BYTES, UNIT_SECONDS, TableMapping
from jobledger.states import JOB_STATES

BLANKS = {"", "-", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "(null)", "none", "unknown", "\\n"}
MAX_COUNT = 10**8
MAX_SECONDS = 10_000 * 86400
_EPOCH = datetime(1970, 1, 1)
_EXCEL_ORIGIN_SECONDS = -25569 * 86400
# From 1971 to 2200.
_LIKELY_SECONDS = (365 * 86400, 230 * 365 * 86400)
# Slurm's "not set" and "infinite", in 32 bits.
_NO_VALUES = (2**32 - 2, 2**32 - 1)

_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[-+]\d\d:\d\d)?", re.ASCII)
_NUMBER = re.compile(r"[-+]?(?:\d[\d.,' \xa0\u202f]*|[.,]\d+)(?:[eE][-+]?\d{1,3})?", re.ASCII)
_GROUPED = re.compile(r"[-+]?[1-9]\d?\d?(?P<mark>[.,' \xa0\u202f])\d{3}(?:(?P=mark)\d{3})*")
_CLOCK = re.compile(r"(?:(\d{1,5})(?:-| days?,? ))?(\d{1,7}):([0-5]\d):([0-5]\d(?:[.,]\d+)?)", re.ASCII)
_WITH_LETTERS = re.compile(r"(?:(\d+)d ?)?(?:(\d+)h ?)?(?:(\d+)m(?:in)? ?)?(?:(\d+(?:\.\d+)?) ?s)?", re.ASCII)
_SIZE = re.compile(r"([\d.,]+) ?([KMGT])(i?)(B?)", re.IGNORECASE)
_SLURM_ID = re.compile(r"\d{1,18}(?:[_+]\d{1,10})?", re.ASCII)


class Time(NamedTuple):
    # Since 1970, on the wall clock if it is local.
    seconds: float
    is_local: bool


class Tres(NamedTuple):
    cpus: float | None
    nodes: float | None
    memory: float | None
    billing: float | None
    # Its entries for GPUs, as Slurm spells them.
    gpus: str


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def is_slurm_id(text: str) -> bool:
    return _SLURM_ID.fullmatch(text) is not None


def day_first_of(texts: Iterable[str]) -> bool | None:
    """What the first date with one reading says of those such as 03/11/2026."""
    for text in texts:
        moment = None if text[:4].isdigit() else parse_moment(text)
        if moment and not (moment.day_first and moment.month_first):
            return moment.day_first is not None
    return None


def decimal_mark_of(texts: Iterable[str], separator: str) -> str | None:
    """What the numbers with one reading say of those such as 1,234."""
    marks = {_own_decimal_mark(text) for text in texts if not text.isdigit() and is_number(text)} - {None}
    return marks.pop() if len(marks) == 1 else None if marks or separator == ";" else ""


def _own_decimal_mark(text: str) -> str | None:
    marks = re.findall("[.,]", text)
    if len(marks) > 1 and len(set(marks)) == 1:
        return "," if marks[0] == "." else "."
    return marks[-1] if marks and not _GROUPED.fullmatch(text) else None


@dataclass
class Cells:
    mapping: TableMapping
    day_first: bool | None = None
    # Empty if nothing tells, but nothing speaks against a point either.
    decimal_mark: str | None = ""

    def __post_init__(self) -> None:
        self._states = {text.casefold(): state for text, state in self.mapping.states.items()}

    def number(self, text: str) -> float:
        if text.isascii() and text.isdigit():
            return float(text)
        if not is_number(text):
            raise ValueError("is not a number")
        mark = self.decimal_mark or _own_decimal_mark(text)
        if not mark and ("," in text or ("." in text and self.decimal_mark is None)):
            raise UnreadableFileError('may have decimals or thousands; set decimal_mark to "." or ","')
        whole, _, rest = text.partition(mark or ".")
        if _GROUPED.fullmatch(whole):
            whole = re.sub(r"[^-\d]", "", whole)
        try:
            return float(f"{whole}.{rest}" if rest else whole)
        except ValueError:
            raise ValueError(f"is not a number with the decimal mark {mark or '.'!r}") from None

    def count(self, field: str, text: str) -> float:
        scale = next((scale for name, scale in self.mapping.scales.items() if name == field), 1)
        count = round(self.number(text) * scale, 9)
        if not 0 <= count <= (1 if field == "gpu_share" else MAX_COUNT):
            raise ValueError("is out of range; if it stands for no value, list it in blanks")
        return count

    def time(self, field: str, text: str) -> Time | None:
        if _ISO_TIME.fullmatch(text) or not is_number(text):
            moment = _time_of(self._moment(text))
        elif (unit := self.mapping.units.time) is None:
            raise UnreadableFileError("is a number; set units.time, and origin unless that is 1970")
        elif (origin := self.mapping.origin) is not None:
            start = _time_of(origin if isinstance(origin, datetime) else datetime.combine(origin, time()))
            moment = start._replace(seconds=start.seconds + self.number(text) * UNIT_SECONDS.get(unit, 86400))
        elif not (number := self.number(text)):
            return None
        elif unit == "excel":
            moment = Time(_EXCEL_ORIGIN_SECONDS + number * 86400, True)
        else:
            moment = Time(number * UNIT_SECONDS[unit], False)
        # A zero that was printed as a date, in some zone.
        if abs(moment.seconds) < 86400 and not moment.seconds % 900 and not is_number(text):
            return None
        if not _LIKELY_SECONDS[0] <= moment.seconds <= _LIKELY_SECONDS[1]:
            raise ValueError("is not between 1971 and 2200; check units.time and origin")
        return moment

    def _moment(self, text: str) -> datetime:
        if _ISO_TIME.fullmatch(text):
            try:
                return datetime.fromisoformat(text)
            except ValueError:
                pass
        elif moment := parse_moment(text):
            readings = {moment.month_first, moment.day_first} - {None}
            if self.day_first is not None:
                readings = {moment.day_first if self.day_first else moment.month_first}
            if len(readings) > 1:
                raise UnreadableFileError("may have the day or the month first; set day_first")
            if reading := readings.pop():
                return reading
        raise ValueError("is not a date with a time of day, such as 2025-10-30 08:00:06")

    def duration(self, field: str, text: str) -> float | None:
        if found := _CLOCK.fullmatch(text) or _WITH_LETTERS.fullmatch(text):
            parts = (float(part.replace(",", ".")) for part in found.groups("0"))
            seconds = sum(part * unit for part, unit in zip(parts, (86400, 3600, 60, 1), strict=True))
        elif field == "time_limit" and text.lower() in ("unlimited", "infinite", "partition_limit"):
            return None
        elif found := re.fullmatch(r"(\d{1,7}):([0-5]\d(?:\.\d+)?)", text, re.ASCII):
            if (unit := getattr(self.mapping.units, field)) not in ("seconds", "minutes"):
                raise UnreadableFileError(f'may end in either; set units.{field} to "seconds" or "minutes"')
            seconds = (int(found[1]) * 60 + float(found[2])) * UNIT_SECONDS[unit]
        elif not is_number(text):
            raise ValueError("is not a duration, such as 1-02:03:04")
        elif field == "time_limit" and self.number(text) in (0, *_NO_VALUES):
            return None
        else:
            seconds = self.number(text) and self.number(text) * UNIT_SECONDS[self._unit(field)]
        if not 0 <= seconds < MAX_SECONDS * (10_000 if field == "used_cpu_time" else 1):
            raise ValueError("is negative, or over 10,000 days")
        return seconds

    def size(self, field: str, text: str) -> float | None:
        """Letters are binary, as schedulers mean them."""
        if found := _SIZE.fullmatch(text):
            size: float = self.number(found[1]) * UNIT_BYTES[f"{found[2].upper()}iB"]
        else:
            size = self.number(text) and self.number(text) * UNIT_BYTES[self._unit(field)]
        if not 0 <= size < 2**60:
            raise ValueError("is out of range")
        return size or None

    def _unit(self, field: str) -> str:
        if not (unit := getattr(self.mapping.units, field)):
            raise UnreadableFileError(f"is a number; set units.{field}")
        return str(unit)

    def job_id(self, field: str, text: str) -> str | None:
        """A spreadsheet or pandas may have made a float of it."""
        has_thousands = _GROUPED.fullmatch(text) and (self.decimal_mark or ".") not in text
        if not has_thousands and re.fullmatch(r"\d+[.,]0+|\d[.,]\d+[eE]\+\d\d", text, re.ASCII):
            text = f"{float(text.replace(',', '.')):.0f}" if "+" in text else re.split("[.,]", text)[0]
        elif _GROUPED.fullmatch(text) and ("." not in text or self.decimal_mark == ","):
            text = re.sub(r"\D", "", text)
        return None if field == "array_task" and text in ("-1", *map(str, _NO_VALUES)) else text

    def state(self, field: str, text: str) -> str:
        key = text.casefold().removesuffix(".0")
        state = self._states.get(key) or re.sub(r" BY .*", "", text.upper()).replace(" ", "_")
        if state not in JOB_STATES:
            raise ValueError("is no state of the ledger; add it to states")
        return state

    def tres(self, field: str, text: str) -> Tres:
        names = {"1": "cpu", "2": "mem", "3": "energy", "4": "node", "5": "billing"} | self.mapping.tres_names
        amounts, gpus = dict[str, float | None](), dict[str, float]()
        for entry in text.split(","):
            key, _, amount = entry.strip().partition("=")
            name = names.get(key, key).lower()
            if not re.fullmatch(r"\d{1,20}(\.\d+)?[KMGTP]?", amount, re.ASCII):
                raise ValueError("is not a list such as cpu=4,gres/gpu=1")
            if name.isdigit() and len(name) > 3:
                raise UnreadableFileError(f"has the number {key}; say in tres_names what that is")
            power = "KMGTP".find(amount[-1]) + 1
            amounts[name] = value = float(amount.rstrip("KMGTP")) * 1024 ** (power or 2 * (name == "mem"))
            is_gpu = re.fullmatch(r"gres/gpu(:.*)?", name)
            if (is_gpu or name in ("cpu", "node", "billing")) and value > MAX_COUNT:
                raise ValueError(f"has too many of {name}")
            if is_gpu:
                gpus[name] = gpus.get(name, 0) + value
        listed = ",".join(f"{name}={count:.0f}" for name, count in gpus.items() if count) or "gres/gpu=0"
        return Tres(
            amounts.get("cpu"), amounts.get("node"), amounts.get("mem"), amounts.get("billing"), listed
        )

    def text(self, field: str, text: str) -> str | None:
        """Python may have printed a list of nodes."""
        if field == "node_list" and text.startswith(("['", '["', "[]")):
            return ",".join(re.findall(r"""['"]([^'"]+)['"]""", text)) or None
        return text


def _time_of(moment: datetime) -> Time:
    if moment.tzinfo:
        return Time((moment - _EPOCH.replace(tzinfo=UTC)).total_seconds(), False)
    return Time((moment - _EPOCH).total_seconds(), True)
