"""The settings file, `jobledger.toml`."""

import difflib
import re
import shlex
import tomllib
from collections import Counter
from collections.abc import Mapping
from datetime import date
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from jobledger.errors import UnreadableFileError, WrongCallError, cause_of
from jobledger.hostlist import expand_hosts
from jobledger.text import whole_text

TEMPLATE = Path(__file__).with_name("config_template.toml")
LOG_PATTERN_GROUPS = (
    *("job_id", "job_name", "cluster", "user", "account", "partition", "state", "start", "end", "elapsed"),
    *("elapsed_seconds", "nodes", "tres", "gpu_model", "gpu_count", "gpus_per_node"),
)
# The phases of aggregate_attribution_compute.py, by keyword.
DEFAULT_PHASES = {
    **dict.fromkeys(["soc91_enrich", "enrich_pool"], "1_enrichment"),
    **dict.fromkeys(["attribution", "tracstar"], "2_attribution"),
    "precond": "2c_preconditioner",
    **dict.fromkeys(["unlearn", "ngdiff"], "3_unlearning"),
    "eval_unlearn": "3_unlearning_eval",
    **dict.fromkeys(["evaluation", "olmes", "eval_arc", "eval_bbh"], "4_evaluation"),
}


def checked_zone(name: str) -> str:
    """The zone's name as the time zone database spells it."""
    zones = {zone.lower(): zone for zone in available_timezones() - {"localtime", "Factory"}}
    if name.lower() not in zones:
        raise ValueError(f"{name!r} is not a time zone; give a name such as America/New_York or UTC")
    return zones[name.lower()]


def _checked_host_list(host_list: str) -> str:
    expand_hosts(host_list)
    return host_list


def _checked_log_pattern(pattern: str) -> str:
    try:
        groups = set(re.compile(pattern.encode()).groupindex)
    except re.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
    if not groups or groups - set(LOG_PATTERN_GROUPS):
        raise ValueError(
            f"{pattern!r} needs groups such as (?P<elapsed>...), named {', '.join(LOG_PATTERN_GROUPS)}"
        )
    return pattern


def _checked_command(command: str) -> str:
    if not shlex.split(command):
        raise ValueError("the command is empty")
    return command


def _checked_tree(parents: dict[str, str]) -> dict[str, str]:
    try:
        TopologicalSorter({unit: [parent] for unit, parent in parents.items()}).prepare()
    except CycleError as error:
        raise ValueError(f"a unit lies below itself: {' > '.join(error.args[1])}") from None
    return parents


CommandLine = Annotated[str, AfterValidator(_checked_command)]
Zone = Annotated[str, AfterValidator(checked_zone)]
HostList = Annotated[str, AfterValidator(_checked_host_list)]
Rate = Annotated[float, Field(ge=0, le=1e9, strict=True)]
Share = Annotated[float, Field(ge=0, le=1, strict=True)]
MonitorField = Literal[
    "time",
    "elapsed_seconds",
    "job_id",
    "hostname",
    "gpu_index",
    "gpu_name",
    "gpu_util_percent",
    "gpu_memory_mib",
    "gpu_memory_total_mib",
    "power_watts",
    "temperature_celsius",
    "cpu_percent",
    "memory_mib",
    "node_memory_mib",
    "node_memory_percent",
    "ignore",
]
Pue = Annotated[float, Field(ge=1, le=10, strict=True)]
Peak = Annotated[float, Field(gt=0, le=1e12, strict=True)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _name_the_mistyped_key(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        if len(lowered := {key.lower(): value for key, value in values.items()}) < len(values):
            raise ValueError("a key is there twice, in different letter case")
        for key in values:
            if key.lower() not in cls.model_fields:
                close = difflib.get_close_matches(key.lower(), cls.model_fields, n=1)
                hint = f"did you mean {close[0]!r}?" if close else f"known: {', '.join(cls.model_fields)}"
                raise ValueError(f"unknown key {key!r}; {hint}")
        return lowered


class Sources(Section):
    sacct: list[str] = []
    sacct_columns: str | None = None
    logs: list[str] = []
    monitor: list[str] = []
    archive: list[str] = []


class Logs(Section):
    patterns: list[Annotated[str, AfterValidator(_checked_log_pattern)]] = []


class Monitor(Section):
    columns: dict[str, MonitorField] = {}
    gap_intervals: float = Field(default=10, ge=1)
    gap_seconds: float = Field(default=60, ge=0)


class Waste(Section):
    min_run_minutes: Rate = 10
    min_coverage: Share = 0.5
    gpu_efficiency: Share = 0.25
    idle_gpu_efficiency: Share = 0.02
    memory_efficiency: Share = 0.25
    min_unused_memory_gib: Rate = 2
    time_efficiency: Share = 0.25
    headroom: Rate = 0.2


class Pull(Section):
    enabled: bool = False
    sacct_command: CommandLine = "sacct"
    look_back_days: int = Field(default=2, ge=0)
    window_days: int = Field(default=7, ge=1)
    timeout_seconds: float = Field(default=900, gt=0)
    retries: int = Field(default=2, ge=0, le=10)
    retry_wait_seconds: Rate = 3


class Schedule(Section):
    hour: int = Field(default=2, ge=0, le=23)
    minute: int = Field(default=30, ge=0, le=59)
    stale_after_hours: float = Field(default=36, gt=0)
    kept_runs: int = Field(default=60, ge=1)


class Gpus(Section):
    factors: Literal["audit", "datasheet"] = "audit"
    h200_factors: dict[str, Rate] = {}
    weights: dict[str, Rate] = {}
    rgu: dict[str, Rate] = {}
    aliases: dict[str, str] = {}
    node_aliases: dict[HostList, dict[str, str]] = {}
    nodes: dict[HostList, str] = {}
    partitions: dict[str, str] = {}


class Archive(Section):
    max_unpacked_mib: int = Field(default=768, ge=1)


class Peaks(Section):
    scalar_gflops: Peak | None = None
    simd_gflops: Peak | None = None
    gbytes_per_s: Peak | None = None
    nodes: HostList | None = None


class Cluster(Section):
    timezone: Zone | None = None
    sacct_command: CommandLine | None = None
    gpu_nodes: dict[HostList, str] = {}
    gpu_partitions: dict[str, str] = {}
    peaks: dict[str, Peaks] = {}
    pue: Pue | None = None
    grid_grams_per_kwh: Rate | None = None


class Groups(Section):
    accounts: dict[str, str] = {}
    users: dict[str, str] = {}
    parents: Annotated[dict[str, str], AfterValidator(_checked_tree)] = {}
    associations: Path | None = None


class Price(Section):
    gpu_hour: Rate | None = None
    cpu_hour: Rate | None = None
    from_day: date | None = None
    gpu_model: str | None = None
    partition: str | None = None
    cluster: str | None = None

    @model_validator(mode="after")
    def _has_a_rate(self) -> Self:
        if self.gpu_hour is None and self.cpu_hour is None:
            raise ValueError("give gpu_hour, cpu_hour or both")
        return self


class Cost(Section):
    currency: str = Field(default="", max_length=12)
    rates: list[Price] = []

    @model_validator(mode="after")
    def _no_two_rates_for_the_same(self) -> Self:
        for kind in ("gpu_hour", "cpu_hour"):
            scopes = Counter(
                (each.from_day, each.gpu_model, each.partition, each.cluster)
                for each in self.rates
                if getattr(each, kind) is not None
            )
            if max(scopes.values(), default=0) > 1:
                raise ValueError(f"two rates give {kind} for the same model, partition, cluster and from_day")
        return self


class Energy(Section):
    pue: Pue = 1
    grid_grams_per_kwh: Rate | None = None
    use_sacct_energy: bool = True


class Capacity(Section):
    gpu_model: str
    gpu_count: int = Field(ge=0, le=10**8)
    partitions: list[str] = []
    cluster: str | None = None
    from_day: date | None = None
    to_day: date | None = None


class Report(Section):
    output: Path | None = None
    period: Literal["all", "last-30-days", "this-month", "last-month"] = "last-30-days"
    per: Literal["group", "user", "cluster"] | None = None


class Owner(Section):
    nodes: HostList | None = None
    partitions: list[str] | None = None
    cluster: str | None = None


class Settings(Section):
    warehouse: Path | None = None
    timezone: Zone | None = None
    cluster: str | None = None
    memory_limit: str = Field(default="2GB", pattern=r"^\d+(\.\d+)? ?[MGT]i?B$")
    worker_timeout_seconds: float = Field(default=600, gt=0)
    first_day: date | None = None
    sql_folder: Path | None = None
    sources: Sources = Sources()
    pull: Pull = Pull()
    schedule: Schedule = Schedule()
    logs: Logs = Logs()
    phases: dict[Annotated[str, Field(min_length=1)], str] = DEFAULT_PHASES
    monitor: Monitor = Monitor()
    waste: Waste = Waste()
    archive: Archive = Archive()
    gpus: Gpus = Gpus()
    clusters: dict[str, Cluster] = {}
    groups: Groups = Groups()
    owners: dict[str, Owner] = {}
    cost: Cost = Cost()
    energy: Energy = Energy()
    capacity: list[Capacity] = []
    report: Report = Report()

    def zone_of(self, cluster: str) -> str | None:
        return self.clusters.get(cluster, Cluster()).timezone or self.timezone


def load_settings(path: Path | None) -> Settings:
    """The settings in the file, or the defaults without one. Paths in it are relative to its folder."""
    if path is None:
        return Settings()
    try:
        settings = Settings.model_validate(tomllib.loads(whole_text(path)))
    except (UnreadableFileError, RecursionError, tomllib.TOMLDecodeError) as error:
        raise WrongCallError(f"{path}: {cause_of(error)}") from None
    except ValidationError as error:
        raise WrongCallError("\n".join(f"{path}: {_describe(fault)}" for fault in error.errors())) from None
    return _anchored(settings, path.absolute().parent)


def _describe(fault: Mapping[str, Any]) -> str:
    place = ".".join(str(part) for part in fault["loc"] if part != "[key]")
    cause = str(fault["msg"]).removeprefix("Value error, ")
    return f"{place}: {cause}" if place else cause


def _anchored(settings: Settings, folder: Path) -> Settings:
    def anchored(path: Path | None) -> Path | None:
        return path and folder / path.expanduser()

    sources = {
        kind: [str(folder / Path(path).expanduser()) for path in paths]
        for kind, paths in settings.sources
        if isinstance(paths, list)
    }
    return settings.model_copy(
        update={
            "warehouse": anchored(settings.warehouse),
            "sql_folder": anchored(settings.sql_folder),
            "groups": settings.groups.model_copy(
                update={"associations": anchored(settings.groups.associations)}
            ),
            "report": settings.report.model_copy(update={"output": anchored(settings.report.output)}),
            "sources": settings.sources.model_copy(update=sources),
        }
    )
