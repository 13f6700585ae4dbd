"""The settings that are no one source's. `settings.py` adds the others, and reads the file."""

import shlex
from collections import Counter
from datetime import date
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Literal, Self, TypeVar
from zoneinfo import available_timezones

from pydantic import AfterValidator, AwareDatetime, Field, model_validator

from jobledger.config.charging import HOUR_UNITS, Budget, Cost
from jobledger.config.groups import Groups
from jobledger.config.notify import Notify
from jobledger.config.section import ForDays, Rate, Section, Share
from jobledger.formats.hostlist import expand_hosts

# The phases of aggregate_attribution_compute.py, by keyword.
DEFAULT_PHASES = {
    **dict.fromkeys(["soc91_enrich", "enrich_pool"], "1_enrichment"),
    **dict.fromkeys(["attribution", "tracstar"], "2_attribution"),
    "precond": "2c_preconditioner",
    **dict.fromkeys(["unlearn", "ngdiff"], "3_unlearning"),
    "eval_unlearn": "3_unlearning_eval",
    **dict.fromkeys(["evaluation", "olmes", "eval_arc", "eval_bbh"], "4_evaluation"),
}
# Where none of those is found. Each is the start of a word, or with a blank after it the whole word.
GENERAL_PHASES = {
    "pretraining": ["pretrain", "pre train"],
    "fine_tuning": ["finetun", "fine tun", "sft ", "lora ", "qlora ", "dpo ", "rlhf "],
    "4_evaluation": ["eval", "benchmark"],
    "sweeps": [
        "sweep",
        "hpo ",
        "hparam",
        "hyperparam",
        "hyperopt",
        "hypopt",
        "optuna",
        "gridsearch",
        "grid search",
    ],
    "inference": ["inference", "infer ", "predict ", "generate ", "serve "],
    "data": ["data ", "dataprep", "preprocess", "preproc ", "tokenize ", "download"],
}


def checked_zone(name: str) -> str:
    """The zone's name as the time zone database spells it."""
    # The search for all zones opens every file of the database, so the usual spelling is looked up first.
    if name != "Factory" and name in files("tzdata").joinpath("zones").read_text("ascii").split():
        return name
    zones = {zone.lower(): zone for zone in available_timezones() - {"localtime", "Factory"}}
    if name.lower() not in zones:
        raise ValueError(f"{name!r} is not a time zone; give a name such as America/New_York or UTC")
    return zones[name.lower()]


def _checked_host_list(host_list: str) -> str:
    expand_hosts(host_list)
    return host_list


def _checked_command(command: str) -> str:
    if not shlex.split(command):
        raise ValueError("the command is empty")
    return command


CommandLine = Annotated[str, AfterValidator(_checked_command)]
Zone = Annotated[str, AfterValidator(checked_zone)]
HostList = Annotated[str, AfterValidator(_checked_host_list)]
Pue = Annotated[float, Field(ge=1, le=10, strict=True)]
Peak = Annotated[float, Field(gt=0, le=1e12, strict=True)]


Chosen = TypeVar("Chosen", bound=Section)


class Sources(Section):
    """Each source adds the list of its paths."""

    sacct_columns: str | None = None


class Waste(Section):
    min_run_minutes: Rate = 10
    min_coverage: Share = 0.5
    gpu_efficiency: Share = 0.25
    idle_gpu_efficiency: Share = 0.02
    memory_efficiency: Share = 0.25
    min_unused_memory_gib: Rate = 2
    time_efficiency: Share = 0.25
    headroom: Rate = 0.2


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


class Energy(Section):
    pue: Pue = 1
    grid_grams_per_kwh: Rate | None = None
    use_sacct_energy: bool = True


class Capacity(ForDays):
    gpu_model: str
    gpu_count: int = Field(ge=0, le=10**8)
    partitions: list[str] = []
    cluster: str | None = None


class Correction(Section):
    run_id: str
    reason: str = Field(pattern=r"\S")
    exclude: bool = False
    user: str | None = None
    account: str | None = None
    partition: str | None = None
    started_at: AwareDatetime | None = None
    elapsed_seconds: int | None = Field(default=None, ge=0, lt=864_000_000)
    cpu_count: int | None = Field(default=None, ge=0, le=10**8)
    gpu_count: int | None = Field(default=None, ge=0, le=10**8)
    gpu_model: str | None = None

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if self.exclude == bool(self.model_fields_set - {"run_id", "reason", "exclude"}):
            raise ValueError("give either exclude = true or the right values")
        if bool(self.gpu_count) != bool(self.gpu_model):
            raise ValueError("gpu_count and gpu_model go together; the model may be 'unknown'")
        return self


def _one_for_each_run(corrections: list[Correction]) -> list[Correction]:
    for run_id, count in Counter(each.run_id for each in corrections).items():
        if count > 1:
            raise ValueError(f"{run_id!r} is corrected {count} times")
    return corrections


class Report(Section):
    output: Path | None = None
    period: Literal["all", "last-30-days", "this-month", "last-month"] = "last-30-days"
    per: Literal["group", "department", "user", "cluster"] | None = None


class Owner(Section):
    nodes: HostList | None = None
    partitions: list[str] | None = None
    cluster: str | None = None


class Settings(Section):
    warehouse: Path | None = None
    timezone: Zone | None = None
    cluster: str | None = None
    memory_limit: str = Field(default="1GB", pattern=r"^\d+(\.\d+)? ?[MGT]i?B$")
    range_records: int = Field(default=131_072, ge=1)
    worker_timeout_seconds: float = Field(default=600, gt=0)
    first_day: date | None = None
    sql_folder: Path | None = None
    sources: Sources = Sources()
    schedule: Schedule = Schedule()
    phases: dict[Annotated[str, Field(min_length=1)], str] = DEFAULT_PHASES
    waste: Waste = Waste()
    gpus: Gpus = Gpus()
    clusters: dict[str, Cluster] = {}
    groups: Groups = Groups()
    owners: dict[str, Owner] = {}
    cost: Cost = Cost()
    budgets: list[Budget] = []
    energy: Energy = Energy()
    capacity: list[Capacity] = []
    corrections: Annotated[list[Correction], AfterValidator(_one_for_each_run)] = []
    report: Report = Report()
    notify: Notify = Notify()

    @model_validator(mode="after")
    def _budgets_can_be_spent(self) -> Self:
        units = [*self.cost.units(), *HOUR_UNITS]
        for number, budget in enumerate(self.budgets):
            if (unit := budget.unit or self.cost.currency) not in units:
                raise ValueError(
                    f"budgets.{number}.unit: no rate is in {unit or 'money'}; known: {', '.join(map(repr, units))}"
                )
        return self

    def zone_of(self, cluster: str) -> str | None:
        return self.clusters.get(cluster, Cluster()).timezone or self.timezone

    def section(self, kind: type[Chosen]) -> Chosen:
        """One that a source has added."""
        return next(value for _, value in self if isinstance(value, kind))
