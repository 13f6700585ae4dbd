"""From rows of text to rows of the raw table table_runs. Each distinct cell is read once."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash

from jobledger.errors import UnreadableFileError
from jobledger.sources.tables.cells import (
    BLANKS,
    MAX_COUNT,
    MAX_SECONDS,
    Cells,
    day_first_of,
    decimal_mark_of,
    is_slurm_id,
)
from jobledger.sources.tables.mapping import COUNTS, DURATIONS, SIZES, TEXTS, TIMES, TableMapping, plain_name

# So many ranges can be cut from ids that are no numbers.
_HASHED_IDS = 1 << 22
# The ledger's names, where they differ.
_RENAMED = {"name": "job_name", "user": "user_name", "partition": "partition_name"}


class RunMaker:
    """For the rows under one header."""

    def __init__(self, mapping: TableMapping, header: Sequence[str], separator: str) -> None:
        self._mapping, self._separator, names = mapping, separator, list(map(plain_name, header))
        if twice := [name for name in mapping.columns.values() if names.count(plain_name(name)) > 1]:
            raise UnreadableFileError(f"it has several columns named {twice[0]!r}; rename one")
        self._places: dict[str, int] = {
            field: names.index(plain_name(name)) for field, name in mapping.columns.items()
        }
        self._header, self._blanks = header, {*BLANKS, *(text.lower() for text in mapping.blanks)}
        self._cells = Cells(mapping, mapping.day_first, mapping.decimal_mark)
        self._lines: Sequence[int] = []
        self._texts: dict[str, list[str]] = {}
        # Of the last rows, by their index: why one is rejected, and what is doubtful about those that are not.
        self.faults: dict[int, str] = {}
        self.doubts: dict[str, list[int]] = {}

    def runs(self, lines: Sequence[int], rows: Sequence[Sequence[str]]) -> pa.Table:
        """Of the rows that are not in `faults` afterwards."""
        self._lines, self.faults, self.doubts, cells = lines, {}, {}, self._cells
        self._texts = {field: [row[place].strip() for row in rows] for field, place in self._places.items()}
        self._settle_spelling()
        tres = self._values("tres", cells.tres)
        numbers = {
            field: np.array(self._values(field, read), float)
            for fields, read in ((COUNTS, cells.count), (DURATIONS, cells.duration), (SIZES, cells.size))
            for field in fields
        }
        for name in set(self._mapping.per_node):
            numbers[name] = numbers[name] * numbers["nodes"]
        for field in ("cpus", "nodes", "memory", "billing") if "tres" in self._places else ():
            listed = np.array([each and getattr(each, field) for each in tres], float)
            numbers[field] = np.where(np.isnan(listed), numbers.get(field, np.nan), listed)
        numbers.setdefault("billing", np.full(len(rows), np.nan))
        texts = {_RENAMED.get(field, field): self._values(field, cells.text) for field in TEXTS}
        texts |= {"job_id": self._ids(), "state": self._values("state", cells.state)}
        texts |= {
            "gpu_tres": [each and each.gpus for each in tres],
            "timezone": [self._mapping.timezone] * len(rows),
        }
        are_local = {}
        for field in TIMES:
            times = self._values(field, cells.time)
            numbers[f"{field}_seconds"] = np.array([each and each.seconds for each in times], float).round()
            are_local[f"is_{field}_local"] = np.array([bool(each and each.is_local) for each in times])
        self._check(numbers, are_local)
        self._reject_notes(numbers)
        columns = {
            "line": pa.array(lines, pa.int64()),
            "id_number": pa.array(_id_numbers(texts["job_id"], numbers), pa.string()),
            "has_slurm_id": pa.array([bool(each and is_slurm_id(each)) for each in texts["job_id"]]),
            "states_start": pa.repeat("start" in self._places or "wait" in self._places, len(rows)),
            **{name: pa.array(values, pa.string()) for name, values in texts.items()},
            **{name: pa.array(values, mask=np.isnan(values)) for name, values in numbers.items()},
            **{name: pa.array(values) for name, values in are_local.items()},
        }
        return pa.table(columns).filter(~np.isin(np.arange(len(rows)), list(self.faults)))

    def _settle_spelling(self) -> None:
        def distinct(*fields: str) -> Iterator[str]:
            return (text for field in fields for text in dict.fromkeys(self._texts.get(field, [])))

        if self._cells.day_first is None:
            self._cells.day_first = day_first_of(distinct(*TIMES))
        if not self._cells.decimal_mark:
            numbers = distinct(*COUNTS, *DURATIONS, *SIZES, *(TIMES if self._mapping.units.time else ()))
            self._cells.decimal_mark = decimal_mark_of(numbers, self._separator)

    def _values(self, field: str, read: Callable[[str, str], Any]) -> list[Any]:
        constant = self._constant(field)
        if (texts := self._texts.get(field)) is None:
            return [constant] * len(self._lines)
        meanings, causes, name = {}, {}, self._header[self._places[field]].strip()
        for text in dict.fromkeys(texts):
            # A job may be called "none".
            is_blank = text.lower() in self._blanks and not (field == "name" and text)
            try:
                meanings[text] = constant if is_blank else read(field, text)
            except ValueError as error:
                causes[text] = f"{name} {text[:60]!r} {error}"
            except UnreadableFileError as error:
                line = self._lines[texts.index(text)]
                raise UnreadableFileError(f"line {line}: {name} {text[:60]!r} {error}") from None
        for index, text in enumerate(texts) if causes else ():
            # No hours rest on these.
            if text in causes and field in ("state", "time_limit", "used_cpu_time", "used_memory"):
                self.doubts.setdefault(f"{causes[text]}. It is left out", []).append(index)
            elif text in causes:
                self.faults.setdefault(index, causes[text])
        return list(map(meanings.get, texts))

    def _constant(self, field: str) -> str | float | None:
        value = next((value for name, value in self._mapping.constants.items() if name == field), None)
        try:
            if value is None or field not in (*COUNTS, "state"):
                return None if value is None else str(value)
            plain = Cells(self._mapping.model_copy(update={"scales": {}}))
            return plain.state(field, str(value)) if field == "state" else plain.count(field, str(value))
        except ValueError as error:
            raise UnreadableFileError(f"constants.{field} {error}") from None

    def _ids(self) -> list[str | None]:
        ids, tasks = (self._values(field, self._cells.job_id) for field in ("job_id", "array_task"))
        return [f"{own}_{task}" if own and task else own for own, task in zip(ids, tasks, strict=True)]

    def _reject_notes(self, numbers: dict[str, Any]) -> None:
        """Such as a footnote, or a row of units."""
        is_timeless = np.isnan([numbers["duration"], *(numbers[f"{each}_seconds"] for each in TIMES)]).all(
            axis=0
        )
        for index in np.flatnonzero(is_timeless).tolist():
            if sum(texts[index].lower() not in self._blanks for texts in self._texts.values()) < min(
                2, len(self._texts) - 1
            ):
                self.faults.setdefault(index, "it has next to none of the mapping's cells, so it is no job")

    def _check(self, numbers: dict[str, Any], are_local: dict[str, Any]) -> None:
        start, end, submit, duration = (
            numbers[name] for name in ("start_seconds", "end_seconds", "submit_seconds", "duration")
        )
        is_local = are_local["is_start_local"]
        length = np.where(is_local == are_local["is_end_local"], end - start, np.nan)
        # The clocks go back at night.
        slack = 3600 * (is_local & ((start + 3600) % 86400 < 5 * 3600))
        is_undated = (
            np.isnan(start) & np.isnan(end) & np.isnan(submit) & any(each in self._places for each in TIMES)
        )
        for reason, is_met in {
            "it ends before it starts, or over 10,000 days later": (length < -slack)
            | (length >= MAX_SECONDS),
            "it has a duration and none of its times, as a row of totals has": is_undated & (duration > 0),
            "it has too many CPUs or GPUs": np.fmax(numbers["cpus"], numbers["gpus"]) > MAX_COUNT,
        }.items():
            self.faults = dict.fromkeys(np.flatnonzero(is_met).tolist(), reason) | self.faults
        gap = np.abs(length - duration)
        for doubt, is_met in {
            "its duration is not the time from its start to its end. The duration counts": (
                (gap > 60) & ~(is_local & (np.abs(gap - 3600) <= 60))
            ),
            "it starts before it is submitted, so its wait is unknown": (
                (is_local == are_local["is_submit_local"]) & (start < submit - slack)
            ),
        }.items():
            self.doubts[doubt] = np.flatnonzero(is_met).tolist()


def _id_numbers(ids: Sequence[str | None], numbers: dict[str, Any]) -> list[str]:
    """What puts all rows of a job into one range: its id, a hash of that, or else the minute of its submission."""
    seconds = np.where(
        np.isnan(numbers["submit_seconds"]), numbers["start_seconds"], numbers["submit_seconds"]
    )
    minutes = np.nan_to_num(seconds // 60).astype(np.int64).tolist()
    return [
        str(minute)
        if not own
        else own
        if is_slurm_id(own)
        else str(xxhash.xxh32_intdigest(own.encode()) % _HASHED_IDS)
        for own, minute in zip(ids, minutes, strict=True)
    ]
