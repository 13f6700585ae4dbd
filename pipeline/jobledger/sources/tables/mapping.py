"""The settings that say what a table's columns mean, and which of them is for which table."""

import re
from collections.abc import Sequence
from datetime import date, datetime
from fnmatch import fnmatchcase
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, Field, model_validator

from jobledger.config import Zone
from jobledger.config.section import Section
from jobledger.states import JOB_STATES

TimeField = Literal["submit", "eligible", "start", "end"]
DurationField = Literal["duration", "wait", "time_limit", "used_cpu_time"]
CountField = Literal["cpus", "gpus", "gpu_share", "nodes"]
SizeField = Literal["memory", "used_memory"]
TextField = Literal["cluster", "name", "user", "account", "partition", "qos", "node_list", "gpu_model"]
JobField = Literal[
    "job_id", "array_task", "state", "tres", TextField, TimeField, DurationField, CountField, SizeField
]
TimeUnit = Literal["nanoseconds", "microseconds", "milliseconds", "seconds", "minutes", "hours", "days"]
SizeUnit = Literal["bytes", "KiB", "MiB", "GiB", "TiB", "kB", "MB", "GB", "TB"]

TIMES, DURATIONS, COUNTS, SIZES, TEXTS = map(
    get_args, (TimeField, DurationField, CountField, SizeField, TextField)
)
UNIT_SECONDS = dict(zip(get_args(TimeUnit), (1e-9, 1e-6, 1e-3, 1, 60, 3600, 86400), strict=True))
UNIT_BYTES = dict(zip(get_args(SizeUnit), (1, 2**10, 2**20, 2**30, 2**40, 1e3, 1e6, 1e9, 1e12), strict=True))


def _checked_state(name: str) -> str:
    if name.upper() not in JOB_STATES:
        raise ValueError(f"{name!r} is none of {', '.join(JOB_STATES)}")
    return name.upper()


class Units(Section):
    """Of cells that are bare numbers."""

    time: Literal[TimeUnit, "excel"] | None = None
    duration: TimeUnit | None = None
    wait: TimeUnit | None = None
    time_limit: TimeUnit | None = None
    used_cpu_time: TimeUnit | None = None
    memory: SizeUnit | None = None
    used_memory: SizeUnit | None = None


class TableMapping(Section):
    path: str | None = None
    sheet: str | None = None
    columns: dict[JobField, Annotated[str, Field(pattern=r"\S")]]
    constants: dict[Literal[TextField, CountField, "state"], str | float] = Field(default={})
    units: Units = Units()
    scales: dict[CountField, Annotated[float, Field(gt=0, le=1e6)]] = Field(default={})
    per_node: list[Literal["cpus", "gpus", "memory"]] = Field(default=[])
    origin: datetime | date | None = None
    timezone: Zone | None = None
    day_first: bool | None = None
    decimal_mark: Literal[".", ","] | None = None
    blanks: list[str] = Field(default=[])
    states: dict[str, Annotated[str, AfterValidator(_checked_state)]] = Field(default={})
    tres_names: dict[str, str] = Field(default={})

    @model_validator(mode="after")
    def _gives_runs(self) -> Self:
        if "duration" not in self.columns and not (
            "end" in self.columns and ("start" in self.columns or {"submit", "wait"} <= self.columns.keys())
        ):
            raise ValueError("columns must name start and end, or duration")
        if self.per_node and "nodes" not in {*self.columns, *self.constants}:
            raise ValueError("per_node needs a column or a constant for nodes")
        return self

    def lacks(self, header: Sequence[str]) -> list[str]:
        names = set(map(plain_name, header))
        return [name for name in self.columns.values() if plain_name(name) not in names]

    def is_for(self, path: str, sheet: str) -> bool:
        is_at_path = self.path is None or fnmatchcase(path, self.path) or fnmatchcase(path, f"*/{self.path}")
        return is_at_path and (self.sheet is None or not sheet or fnmatchcase(sheet, self.sheet))


class TableSettings(Section):
    mappings: dict[str, TableMapping] = Field(default={})


def plain_name(name: str) -> str:
    """Job ID is job_id."""
    return re.sub(r"[\s_#-]+", "", name).casefold() or name.strip()
