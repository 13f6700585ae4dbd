"""Reads what `sacctmgr show event` prints."""

import re
from datetime import UTC, datetime
from typing import Any, NamedTuple

from jobledger.errors import UnreadableFileError
from jobledger.formats.dates import parse_moment
from jobledger.formats.slurm_table import table_rows
from jobledger.formats.text import Reject
from jobledger.sources.sacct.events.source import EVENT_FIELDS

_NO_TIME = ("", "unknown", "none")
_BOUND = re.compile(r"\b(start|end)=([^\s,;|\"']+)", re.IGNORECASE)


class Listing(NamedTuple):
    events: list[dict[str, Any]]
    rejects: list[Reject]
    # The start and the end that a line above the header states.
    bounds: dict[str, str]


def read_listing(text: str) -> Listing:
    try:
        rows = table_rows(text, "timestart", "timeend")
    except UnreadableFileError:
        raise UnreadableFileError(
            f"it has no header with TimeStart and TimeEnd. Save `sacctmgr -P show event format={EVENT_FIELDS}`"
        ) from None
    if rows and not any("nodename" in cells for _, cells in rows):
        raise UnreadableFileError(f"it has no column NodeName. Ask sacctmgr for format={EVENT_FIELDS}")
    lines, events, rejects = text.splitlines(), [], []
    day_first = _is_day_first([cells.get(name, "") for _, cells in rows for name in ("timestart", "timeend")])
    for number, cells in rows:
        # sacctmgr quotes nothing, so a bar in the last field belongs to it.
        if list(cells)[-1] == "reason" and (line := lines[number - 1]).count("|") >= len(cells):
            cells["reason"] = line.split("|", len(cells) - 1)[-1]
        try:
            events.append({"line": number} | _event(cells, day_first))
        except ValueError as error:
            rejects.append(Reject(number, str(error), lines[number - 1]))
    return Listing(events, rejects, _bounds(text[: text.lower().index("timestart")]))


def _bounds(title: str) -> dict[str, str]:
    bounds = {}
    for name, value in _BOUND.findall(title):
        try:
            bounds[name.lower()] = datetime.fromisoformat(value).isoformat(timespec="seconds")
        except ValueError:
            raise UnreadableFileError(
                f"{name}={value[:40]} above its header is not a time such as 2025-10-30 or 2025-10-30T08:00:06"
            ) from None
    return bounds


def _event(cells: dict[str, str], day_first: bool | None) -> dict[str, str | None]:
    text = {name: cell.strip() for name, cell in cells.items()}
    if not {"nodename", "timestart", "timeend"} <= text.keys():
        raise ValueError("it has too few fields")
    if not (started := _time("TimeStart", text["timestart"], day_first)):
        raise ValueError("it has no TimeStart")
    cluster, tres = (text.get(name, "") for name in ("cluster", "tres"))
    return {
        "cluster": None if cluster.endswith("+") else cluster or None,
        "hostname": text["nodename"] or None,
        "started": started,
        "ended": _time("TimeEnd", text["timeend"], day_first),
        "state": text.get("state") or None,
        "tres": None if tres.endswith("+") else tres or None,
        "reason": text.get("reason") or None,
    }


def _is_day_first(texts: list[str]) -> bool | None:
    """None unless some date has only one reading, and all such agree."""
    moments = filter(None, (parse_moment(text.strip()) for text in texts))
    orders = {bool(each.day_first) for each in moments if not (each.day_first and each.month_first)}
    return orders.pop() if len(orders) == 1 else None


def _time(column: str, text: str, day_first: bool | None) -> str | None:
    if text.lower() in _NO_TIME:
        return None
    if re.fullmatch(r"\d{9,10}", text, re.ASCII):
        return datetime.fromtimestamp(int(text), UTC).isoformat()
    moment = parse_moment(text)
    readings = [each for each in moment[:2] if isinstance(each, datetime)] if moment else []
    if not readings:
        raise ValueError(f"{column} {text[:40]!r} is not a date and time such as 2025-10-30T08:00:06")
    if len(set(readings)) > 1 and day_first is None:
        raise ValueError(f"{column} {text!r} may have the day or the month first; save dates as 2025-10-30")
    return readings[-1 if day_first else 0].isoformat(timespec="seconds")
