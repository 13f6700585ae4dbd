"""A mapping to start from, guessed from a table's first rows. Nothing is counted by it until it is in the settings."""

import glob
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from statistics import median
from typing import Any

from jobledger.errors import UnreadableFileError
from jobledger.formats.dates import parse_moment
from jobledger.formats.delimited import table_rows
from jobledger.formats.typed_tables import Rows
from jobledger.sources.tables.cells import BLANKS, Cells, day_first_of, decimal_mark_of, is_number
from jobledger.sources.tables.guesses import (
    likely_columns,
    likely_size_unit,
    likely_state,
    named_time_unit,
    words_of,
)
from jobledger.sources.tables.mapping import (
    COUNTS,
    DURATIONS,
    SIZES,
    TIMES,
    UNIT_BYTES,
    UNIT_SECONDS,
    TableMapping,
    Units,
)
from jobledger.sources.tables.reader import MAX_TITLE_ROWS
from jobledger.states import JOB_STATES

SAMPLE_ROWS = 5000
MAX_STATES = 30


def draft_lines(path: Path, taken_names: set[str]) -> tuple[tuple[str, ...], list[str]]:
    """The header, and the lines of TOML for it. The mapping's name is added to those that are taken."""
    with closing(table_rows(path)) as blocks:
        sheets: dict[str, Rows] = {}
        for rows in blocks:
            sheets.setdefault(rows.sheet, rows)
            if not rows.sheet or len(rows.lines) > SAMPLE_ROWS:
                break
    drafts = [_Draft(rows) for rows in sheets.values() if any(map(any, rows.cells[:MAX_TITLE_ROWS]))]
    if not drafts:
        raise UnreadableFileError("it is empty")
    draft = max(drafts, key=lambda each: (len(each.columns), len(each.header)))
    name = stem = re.sub(r"[^a-z0-9_]+", "-", path.name.split(".")[0].lower()).strip("-") or "table"
    while name in taken_names:
        name += "-new"
    taken_names.add(name)
    return tuple(draft.header), list(draft.lines(name, stem, path.name))


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        keys = [key if re.fullmatch(r"\w+", key, re.ASCII) else _toml(key) for key in value]
        return f"{{ {', '.join(f'{key} = {_toml(each)}' for key, each in zip(keys, value.values(), strict=True))} }}"
    text = json.dumps(value, ensure_ascii=False)
    return "".join(each if each.isprintable() else f"\\U{ord(each):08x}" for each in text)


class _Draft:
    def __init__(self, rows: Rows) -> None:
        def name_count(index: int) -> int:
            return sum(
                bool(re.match(r"\W*[^\W\d]", cell)) and not parse_moment(cell) for cell in rows.cells[index]
            )

        index = max(range(min(len(rows.cells), MAX_TITLE_ROWS)), key=name_count)
        self.header = [name.strip() for name in rows.cells[index]]
        below = [row for row in rows.cells[index + 1 : SAMPLE_ROWS] if len(row) >= len(self.header)]
        self._texts = {
            name: [row[place].strip() for row in below] for place, name in enumerate(self.header) if name
        }
        every_text = [text for texts in self._texts.values() for text in texts]
        self._day_first, self._mark = day_first_of(every_text), decimal_mark_of(every_text, rows.separator)
        self.columns: dict[str, str] = {}
        self._units: dict[str, str] = {}
        # Each setting's value as TOML, and what to check about it.
        self._settings: dict[str, tuple[str, str]] = {}
        self._checks: dict[str, str] = {}
        for field, names in likely_columns(self.header):
            if name := next(
                (name for name in names if name not in self.columns.values() and self._suits(field, name)),
                None,
            ):
                self.columns[field] = name
        self._guess_id()
        self._guess_times()
        self._guess_durations()
        self._guess_resources()
        self._guess_states()

    def _filled(self, name: str) -> list[str]:
        return [text for text in self._texts.get(name, []) if text.lower() not in BLANKS]

    def _suits(self, field: str, name: str) -> bool:
        def fits(text: str) -> bool:
            if field in TIMES:
                return is_number(text) or bool(parse_moment(text))
            if field in (*COUNTS, *DURATIONS, *SIZES):
                return is_number(text) or (field not in COUNTS and text[0].isdigit())
            return (
                "=" in text
                if field == "tres"
                else field not in ("partition", "node_list") or not is_number(text)
            )

        texts = self._filled(name)[:200]
        # Slurm's database keeps a flag in the highest bit of mem_req.
        is_flagged = field in SIZES and any(number >= 2**60 for number in self._numbers(name))
        return sum(map(fits, texts)) * 2 > len(texts) and not is_flagged

    def _cells(self, **units: Any) -> Cells:
        mapping = TableMapping(columns={"duration": "any"}, units=Units(**units))
        if "origin" in self._settings:
            mapping = TableMapping.model_validate(mapping.model_dump() | {"origin": "2020-01-01T00:00:00Z"})
        return Cells(mapping, bool(self._day_first), self._mark or ".")

    def _numbers(self, name: str) -> list[float]:
        numbers, cells = [], self._cells()
        for text in self._filled(name):
            with suppress(ValueError):
                numbers.append(cells.number(text))
        return numbers

    def _guess_id(self) -> None:
        names = self._filled(self.columns.get("name", ""))
        if "job_id" not in self.columns and len(names) == len(set(names)) > 1:
            self.columns = {"job_id": self.columns.pop("name")} | self.columns
        ids = self._filled(self.columns.get("job_id", ""))
        if ids and all(re.fullmatch(r"\d{6,}0000(\.0)?|\d[.,]\d{1,6}[eE]\+\d+", each) for each in ids):
            self._checks["job_id"] = (
                "these ids look rounded, so jobs may share one; if they do, delete this line"
            )

    def _guess_times(self) -> None:
        if not {"start", "submit"} & self.columns.keys():
            dated = [
                name
                for name in self._texts
                if name not in self.columns.values() and any(map(parse_moment, self._filled(name)[:1]))
            ]
            self.columns |= {"start": dated[0]} if dated else {}
            self._checks["start"] = "is this when a job started, and not when it was submitted?"
        if not {"start", "end", "wait"} & self.columns.keys() and "submit" in self.columns:
            self.columns["start"] = self.columns.pop("submit")
            self._checks["start"] = "no column has the start, so this takes each job to have started at once"
        names = [self.columns[field] for field in TIMES if field in self.columns]
        if numbers := [number for name in names for number in self._numbers(name) if number > 0]:
            usual = median(numbers)
            fitting = [
                unit for unit, seconds in UNIT_SECONDS.items() if seconds <= 1 and 6e8 < usual * seconds < 3e9
            ]
            self._units["time"] = fitting[0] if fitting else "seconds"
            if 33_000 < min(numbers) <= max(numbers) < 55_000 and any(number % 1 for number in numbers):
                self._units["time"] = "excel"
            elif not fitting:
                self._settings["origin"] = ("2020-01-01T00:00:00Z", "a made-up day; when was time 0?")
        moments = [each for name in names for text in self._filled(name) if (each := parse_moment(text))]
        readings = [reading for each in moments for reading in each[:2] if reading]
        if self._units.get("time") == "excel" or any(not getattr(each, "tzinfo", None) for each in readings):
            self._settings["# timezone"] = (
                '"UTC"',
                "its times have no zone; without this, they are in the cluster's",
            )
        if any(each.day_first != each.month_first for each in moments):
            is_known = self._day_first is not None
            self._settings["day_first" if is_known else "# day_first"] = (
                _toml(self._day_first is not False),
                "" if is_known else "needed; is 03/11 the third of November?",
            )

    def _guess_durations(self) -> None:
        for field in [field for field in DURATIONS if field in self.columns]:
            name = self.columns[field]
            if any(re.fullmatch(r"\d+:\d\d", text) for text in self._filled(name)):
                self._units[field], self._checks[field] = "seconds", "is 01:30 minutes and seconds? See units"
            elif self._numbers(name):
                named = named_time_unit(name)
                self._units[field] = named or ("minutes" if field == "time_limit" else "seconds")
                self._checks |= {} if named else {field: f"is it in {self._units[field]}? See units"}
        needless = ["wait"] * ("start" in self.columns)
        if {"start", "end", "duration"} <= self.columns.keys():
            if unit := next(
                filter(self._is_end_less_start, [self._units.get("duration", "seconds"), *UNIT_SECONDS]), None
            ):
                self._units |= {"duration": unit} if "duration" in self._units else {}
                self._checks.pop("duration", None)
            else:
                self._checks["end"] = (
                    f"{_toml(self.columns['duration'])} is not the end less the start, and is left out"
                )
                needless.append("duration")
        for field in needless:
            self.columns.pop(field, None)
            self._units.pop(field, None)

    def _is_end_less_start(self, unit: str) -> bool:
        cells, agreements = self._cells(time=self._units.get("time"), duration=unit), []
        texts = (self._texts[self.columns[field]][:200] for field in ("start", "end", "duration"))
        for start, end, duration in zip(*texts, strict=True):
            with suppress(ValueError, UnreadableFileError):
                if (first := cells.time("start", start)) and (last := cells.time("end", end)):
                    gap = abs(last.seconds - first.seconds - (cells.duration("duration", duration) or 0))
                    agreements.append(gap <= (2 if first.seconds % 60 or last.seconds % 60 else 60))
        return sum(agreements) >= 0.9 * len(agreements) > 0

    def _guess_resources(self) -> None:
        if "tres" in self.columns:
            self.columns = {
                field: name for field, name in self.columns.items() if field not in (*COUNTS, "memory")
            }
            keys = re.findall(r"\b(\d{4,})=", ",".join(self._filled(self.columns["tres"])))
            if keys:
                check = "is each of these GPUs, and none the sum of others? `sacctmgr show tres` tells"
                self._settings["tres_names"] = (_toml(dict.fromkeys(sorted(keys), "gres/gpu")), check)
        words = {field: words_of(name) for field, name in self.columns.items()}
        if scales := {field: 0.001 for field in COUNTS if "milli" in words.get(field, [])}:
            self._settings["scales"] = (_toml(scales), "are these thousandths?")
        each = [field for field in ("cpus", "gpus", "memory") if "per" in words.get(field, [])]
        if each and "nodes" in self.columns:
            self._settings["per_node"] = (_toml(each), "are these for each node?")
        for field in [field for field in SIZES if field in self.columns]:
            if numbers := self._numbers(self.columns[field]):
                named = [unit for unit in UNIT_BYTES if unit.lower() in words[field]]
                self._units[field] = named[0] if named else likely_size_unit(max(numbers))
                self._checks |= {} if named else {field: f"is it in {self._units[field]}? See units"}

    def _guess_states(self) -> None:
        states, unknown = dict[str, str](), list[str]()
        for text, _ in Counter(self._filled(self.columns.get("state", ""))).most_common(MAX_STATES):
            if text.upper().partition(" BY ")[0] not in JOB_STATES:
                text = text.removesuffix(".0")
                if state := likely_state(text):
                    states[text] = state
                else:
                    unknown.append(text)
        if states:
            is_numbered = any(map(str.isdigit, states))
            self._settings["states"] = (
                _toml(states),
                "are these Slurm's numbers?" if is_numbered else "is that what they mean?",
            )
        if unknown:
            self._checks["state"] = f"add to states what these mean: {_toml(unknown)}"

    def lines(self, name: str, cluster: str, file_name: str) -> Iterator[str]:
        yield f"# A mapping for {_toml(file_name)}, guessed from its first rows. Nothing of it is counted yet."
        yield "# Settle each CHECK, add it to the end of jobledger.toml, and run again."
        yield f"[tables.mappings.{name}]"
        yield f"path = {_toml(glob.escape(file_name))}  # with * for more files; without it, for all with these columns"
        settings = {"units": (_toml(self._units), "")} if self._units else {}
        if "cluster" not in self.columns:
            check = "the cluster's name" + "; add gpu_model if there is only one" * (
                "gpu_model" not in self.columns
            )
            settings["constants"] = (_toml({"cluster": cluster}), check)
        for key, (value, check) in (settings | self._settings).items():
            yield f"{key} = {value}" + f"  # CHECK: {check}" * bool(check)
        yield f"[tables.mappings.{name}.columns]"
        for field, column in self.columns.items():
            note = (
                f"CHECK: {self._checks[field]}"
                if field in self._checks
                else f"such as {_toml(self._filled(column)[0][:40])}"
            )
            yield f"{field} = {_toml(column)}  # {note}"
        wanted = [] if "duration" in self.columns else ["start", "end"]
        for field in [*wanted, *([] if "tres" in self.columns else ["cpus", "gpus"])]:
            if field not in self.columns:
                need = (
                    "needed, unless duration is given"
                    if field in wanted
                    else "without it or a constant, their hours are unknown"
                )
                yield f'# {field} = ""  # CHECK: {need}'
        if unused := [name for name in self._texts if name not in self.columns.values()]:
            yield f"# Kept, but not used: {_toml(unused)}"
