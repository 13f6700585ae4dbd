"""What the report on one job says: the flags, else the samples, else nothing."""

import math
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from jobledger.errors import JobledgerError
from jobledger.reports.formats import records_of
from jobledger.store.database import Connection

MODELS = ("_monitor_totals", "_monitor_moments", "monitor_gpus")

_RUNS = """
    select *
    from _monitored_runs
    inner join _monitor_totals using (record_id)
    inner join (
        select
            reading_id, run_number, max(gpu_util_percent) as peak_gpu_util_percent,
            quantile_disc(cpu_percent, 0.95) as high_cpu_percent
        from _monitor_moments
        group by all
    ) using (reading_id, run_number)
    cross join site_thresholds
    order by start_ms, run_number
"""
_ADVICE = """
    select
        ceil(advised_cpus($high_cpu_percent * 0.01::double, $cpus::double, $headroom))::int as cpus,
        advised_gpus(ceil($gpus::double), $idle)::int as gpus,
        advised_memory($peak_memory_mib::double, null, null, $headroom) as memory_mib,
        advised_memory($peak_gpu_memory_mib::double, null, null, $headroom) as gpu_memory_mib
"""


@dataclass(frozen=True)
class Flags:
    """Those of resource_monitor_report.py."""

    csv: Path
    output: Path | None = None
    job_id: str | None = None
    job_name: str | None = None
    node: str | None = None
    start_epoch: int | None = None
    end_epoch: int | None = None
    cpu_cores: float | None = None
    gpu_count: float | None = None
    memory_limit_mb: str | None = None
    storage_path: str | None = None
    storage_before_bytes: int | None = None
    storage_after_bytes: int | None = None
    file_count_before: int | None = None
    file_count_after: int | None = None
    batch_size: str | None = None
    total_configurations: str | None = None
    atoms_per_molecule: str | None = None
    electronic_states: str | None = None
    exit_status: str | None = None


def first_known(*values: Any) -> Any:
    return next((value for value in values if value is not None), None)


def product(*factors: float | None) -> float | None:
    return None if None in factors else math.prod(factor or 0 for factor in factors)


def _short_name(host: str | None) -> str | None:
    return host and host.partition(".")[0]


class Figures:
    def __init__(self, connection: Connection, flags: Flags) -> None:
        self.flags = flags
        self.notes: list[str] = []
        self.run = run = self._chosen_run(records_of(connection.execute(_RUNS)))
        self.job_id: str | None = run["job_id"] or flags.job_id
        self.name: str | None = flags.job_name or run["job_name"]
        self.node: str | None = run["hostname"] or flags.node
        self.gpus = records_of(
            connection.execute(
                "from monitor_gpus where run_number = ? order by gpu_index", [run["run_number"]]
            )
        )

        sampled_seconds = product(run["duration_ms"], 1e-3)
        start = product(run["start_ms"], 1e-3)
        self.start_epoch = first_known(flags.start_epoch, start)
        self.end_epoch = first_known(flags.end_epoch, start and start + (sampled_seconds or 0))
        # Since the job's start, if both have a date.
        self.first_sample_seconds = None if start is None else start - self.start_epoch
        is_dated = self.start_epoch is not None and self.end_epoch is not None
        seconds = max(0, self.end_epoch - self.start_epoch) if is_dated else sampled_seconds
        self.seconds: int | None = None if seconds is None else round(seconds)
        self.hours = product(self.seconds, 1 / 3600)
        self.cpu_cores: float | None = first_known(flags.cpu_cores, run["allocated_cpus"])
        self.gpu_count: float | None = first_known(
            flags.gpu_count, run["allocated_gpus"], len(self.gpus) or None
        )

        covered = run["covered_seconds"]
        self.coverage = min((covered or 0) / seconds, 1) if seconds and sampled_seconds is not None else None
        # The samples speak for the time before and after them, as in the script, but not for a gap between them.
        self.counted_hours = product(
            self.hours, min(covered / sampled_seconds, 1) if covered and sampled_seconds else 1
        )
        self.advice = self._advice(connection)
        self._note_weaknesses()

    def _chosen_run(self, runs: list[dict[str, Any]]) -> dict[str, Any]:
        runs = self._of_the_job(runs)
        if len(runs) > 1:
            self.notes.append(
                f"The file holds {len(runs)} nodes, and the samples are of one; --node chooses it."
            )
        node = _short_name(self.flags.node)
        run = next((run for run in runs if _short_name(run["hostname"]) == node), runs[0])
        if node and run["hostname"] and _short_name(run["hostname"]) != node:
            self.notes.append(
                f"The samples are of node {run['hostname']}, and --node says {self.flags.node}."
            )
        return run

    def _of_the_job(self, runs: list[dict[str, Any]]) -> list[dict[str, Any]]:
        held, wanted = list(dict.fromkeys(run["job_id"] for run in runs)), self.flags.job_id
        if len(held) > 1:
            wanted = wanted or runs[-1]["job_id"]
            if wanted not in held:
                raise JobledgerError(f"{self.flags.csv} holds several jobs, and none is {wanted}")
            self.notes.append("The file holds several jobs; --job-id chooses one.")
            return [run for run in runs if run["job_id"] == wanted]
        if wanted and held[0] not in (None, wanted):
            # An array's task also has a plain id, and only Slurm knows which.
            if wanted.isdecimal() == held[0].isdecimal():
                raise JobledgerError(
                    f"{self.flags.csv} is of job {held[0]}, not {wanted}, by its job id column or else its path"
                )
            self.notes.append(f"The samples are of job {held[0]}; {wanted} may be another id of it, or not.")
        return runs

    def _note_weaknesses(self) -> None:
        if self.coverage is not None and self.coverage < self.run["min_coverage"]:
            self.notes.append(f"The samples cover {self.coverage:.1%} of the job, so estimates are weak.")
        if self.gpu_count is not None and len(self.gpus) > self.gpu_count:
            self.notes.append(
                "The sampler saw more GPUs than the job held; the busiest are taken as its own."
            )

    def local_time(self, epoch: float) -> datetime:
        return datetime.fromtimestamp(epoch, ZoneInfo(self.run["timezone"]))

    @property
    def gpu_memory_total_mib(self) -> float | None:
        """Of the largest GPU."""
        return max((gpu["gpu_memory_total_mib"] or 0 for gpu in self.gpus), default=0) or None

    @property
    def own_gpus(self) -> list[dict[str, Any]]:
        measured = [gpu for gpu in self.gpus if gpu["weighted_gpu_util_percent"] is not None]
        measured.sort(key=lambda gpu: gpu["weighted_gpu_util_percent"], reverse=True)
        return measured[: math.ceil(self.gpu_count or 0)]

    @property
    def used_core_hours(self) -> float | None:
        return product(self.counted_hours, self.run["weighted_cpu_percent"], 0.01)

    @property
    def own_gpu_share(self) -> float | None:
        """Their mean utilisation over time, from 0 to 1."""
        percents = [gpu["weighted_gpu_util_percent"] for gpu in self.own_gpus]
        return sum(percents) / len(percents) / 100 if percents else 0 if self.gpu_count == 0 else None

    @property
    def used_gpu_hours(self) -> float | None:
        return product(self.counted_hours, self.gpu_count, self.own_gpu_share)

    @property
    def idle_gpu_count(self) -> int:
        """A GPU that was ever busy is needed, however low its mean."""
        return sum(
            gpu["weighted_gpu_util_percent"] < 100 * self.run["idle_gpu_efficiency"]
            and gpu["peak_gpu_util_percent"] < 100 * self.run["gpu_efficiency"]
            for gpu in self.own_gpus
        )

    @property
    def advised_memory_gib(self) -> int | None:
        return math.ceil(mib / 1024) if (mib := self.advice["memory_mib"]) else None

    def _advice(self, connection: Connection) -> dict[str, Any]:
        """CPUs for the busiest twentieth of the samples, but not for a spike."""
        parameters = {
            **{
                name: self.run[name]
                for name in ("high_cpu_percent", "peak_memory_mib", "peak_gpu_memory_mib", "headroom")
            },
            **{"cpus": self.cpu_cores or None, "gpus": self.gpu_count},
            "idle": None if self.gpu_count and not self.own_gpus else self.idle_gpu_count,
        }
        advice = records_of(connection.execute(_ADVICE, parameters))[0]
        return advice | {"gpu_memory_mib": None} if advice["gpus"] == 0 else advice
