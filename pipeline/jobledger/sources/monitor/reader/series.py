"""The rows of one program in a file, with their times and units settled; and what to keep of several programs."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from jobledger.errors import UnreadableFileError
from jobledger.formats.numbers import counted
from jobledger.sources.monitor.reader.fields import MEASURES
from jobledger.sources.monitor.reader.lines import Lines
from jobledger.sources.monitor.reader.rows import Columns, joined
from jobledger.sources.monitor.reader.values import parse_each_time

_SPREADSHEET_DAY_OF_1970 = 25569
# Two programs in one loop print this close together.
_SAME_MOMENT_MS = 2000


class Series(NamedTuple):
    name: str
    columns: Columns
    clock: str | None
    warnings: list[str]


def series_of(lines: Lines) -> list[Series]:
    """Those that have a sample."""
    found = []
    if _has_sample(columns := lines.take_columns()):
        warnings = list(lines.warnings)
        clocks = {rows.clock for rows in lines.stretches if rows.clock} or _date_rows(columns, lines.dates)
        bare = {str(each.field) for layout in lines.layouts for each in layout.columns if not each.unit}
        _settle_units(columns, bare, warnings)
        found.append(Series("its CSV rows", columns, _settle_times(columns, clocks, warnings), warnings))
    for tool in lines.screens.tools:
        if _has_sample(columns := tool.columns()):
            warnings = []
            clocks = _date_rows(columns, lines.screens.dates)
            _settle_units(columns, tool.fields_without_unit, warnings)
            found.append(Series(tool.name, columns, _settle_times(columns, clocks, warnings), warnings))
    return found


def as_one(several: list[Series]) -> Series:
    """The fullest series, and the others' rows from before and after it. No moment counts twice."""
    main, *others = sorted(several, key=_fullness, reverse=True)
    for other in others:
        is_kept = np.zeros(len(other.columns["line"]), np.bool_)
        if _can_join(main, other):
            known, times = main.columns["time"], other.columns["time"]
            is_kept = (times < known.min() - _SAME_MOMENT_MS) | (times > known.max() + _SAME_MOMENT_MS)
        if is_kept.any():
            columns = joined([main.columns, {name: each[is_kept] for name, each in other.columns.items()}])
            order = np.argsort(columns["line"], kind="stable")
            main = main._replace(columns={name: each[order] for name, each in columns.items()})
            main.warnings.extend(other.warnings)
        if left_out := int((~is_kept).sum()):
            main.warnings.append(
                f"it is read from {main.name}, without {counted(left_out, 'reading')} from {other.name}; "
                "to use those, give each program its own file"
            )
    return main


def _has_sample(columns: Columns) -> bool:
    return any(name in MEASURES and not np.isnan(values).all() for name, values in columns.items())


def _fullness(series: Series) -> tuple[bool, int]:
    """Utilisation matters most, and a row with a time is worth two without."""
    has_percents = not np.isnan(series.columns.get("gpu_util_percent", np.nan)).all()
    return has_percents, len(series.columns["line"]) * (2 if series.clock else 1)


def _can_join(main: Series, other: Series) -> bool:
    """Only if both say when and on which GPU in the same way."""
    return main.clock == other.clock and all(
        each.clock in ("local", "utc")
        and "gpu_index" in each.columns
        and each.columns.keys().isdisjoint({"position", "job_id", "hostname"})
        for each in (main, other)
    )


def _date_rows(columns: Columns, dates: dict[int, str]) -> set[str]:
    """Times each row by the date above it. Gives the kinds of clock."""
    if not dates:
        return set()
    above = (np.searchsorted(list(dates), columns["line"], side="right") - 1).clip(0)
    # One date over many moments is a title.
    if not np.ptp(above) and len(np.unique(columns.get("gpu_index", []))) < len(above):
        return set()
    times = parse_each_time(list(dates.values()))
    columns["time"], columns["time_day_first"] = np.array([each[:2] for each in times])[above].T
    return {str(times[at][2]) for at in np.unique(above)}


def _settle_times(columns: Columns, clocks: set[str], warnings: list[str]) -> str | None:
    if "time" not in columns:
        return None
    readings = [columns["time"], columns.pop("time_day_first", columns["time"])]
    readings = sorted((each for each in readings if not np.isnan(each).any()), key=np.ptp)
    if len(clocks) != 1 or not readings:
        raise UnreadableFileError("its times are written in several ways, or some rows have none; split it")
    if readings[0][0] != readings[-1][0] and np.ptp(readings[0]) == np.ptp(readings[-1]):
        warnings.append("its dates could have the day or the month first, and are read with the month first")
    columns["time"] = times = readings[0]
    # A spreadsheet's dates count days since 1900, and so pass for seconds, in steps that no sampler takes.
    if (
        clocks == {"elapsed"}
        and 40e6 < times.min() < times.max() < 60e6
        and np.median(np.diff(np.unique(times))) < 10
    ):
        columns["time"] = np.round((times / 1000 - _SPREADSHEET_DAY_OF_1970) * 86400e3)
        return "local"
    return clocks.pop()


def _settle_units(columns: Columns, fields_without_unit: Iterable[str], warnings: list[str]) -> None:
    """Where neither the header nor the values give one."""
    for field in sorted(set(fields_without_unit) & set(MEASURES)):
        values = columns.get(field, np.zeros(1))
        most = np.fmax.reduce(values)
        if field == "gpu_util_percent" and most <= 1 and (values % 1 > 0).any():
            values *= 100
            warnings.append("its GPU utilisation never passes 1, and is read as a fraction")
        elif field.endswith("_mib") and most > 2**24:
            values /= 2**20
            warnings.append(
                f"its {field} has no unit and is too large for MiB, so it is read as bytes; "
                "to confirm or correct that, end the column's name in _bytes or _kib"
            )
