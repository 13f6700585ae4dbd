"""What each exporter calls its metrics and labels, and the PromQL that sums them up."""

from collections.abc import Mapping
from dataclasses import dataclass

# The most that each can be. DCGM marks what it does not know with values from 2^47 up, and one such spoils a mean.
_LIMITS = {"percent": 100.5, "mib": 2**24, "watts": 10_000}
_WITH_PEAK = ("gpu_util_percent", "gpu_memory_mib", "power_watts")
_ACTIVITIES = tuple(f"{unit}_active_percent" for unit in ("sm", "tensor", "memory", "fp16", "fp32", "fp64"))
MEASURES = (*_WITH_PEAK, *(f"peak_{name}" for name in _WITH_PEAK), *_ACTIVITIES)

_MIB = 2**-20


@dataclass(frozen=True)
class Exporter:
    name: str
    job_labels: tuple[str, ...]
    # For each measure: its metrics, each with the factor to its unit. The first that a series has counts.
    metrics: Mapping[str, Mapping[str, float]]
    # A metric whose value is the job's id.
    job_metric: str | None = None
    # A metric that is there only when its utilisation is the SMs' activity.
    sm_activity_mark: str | None = None
    # Otherwise a GPU has no series between jobs, and its index counts from the job's first GPU.
    watches_nodes: bool = True


EXPORTERS = (
    Exporter(
        "dcgm-exporter",
        ("hpc_job", "jobid"),
        {
            # A slice has only the second.
            "gpu_util_percent": {"DCGM_FI_DEV_GPU_UTIL": 1, "DCGM_FI_PROF_GR_ENGINE_ACTIVE": 100},
            "gpu_memory_mib": {"DCGM_FI_DEV_FB_USED": 1},
            "power_watts": {"DCGM_FI_DEV_POWER_USAGE": 1},
            "sm_active_percent": {"DCGM_FI_PROF_SM_ACTIVE": 100},
            "tensor_active_percent": {"DCGM_FI_PROF_PIPE_TENSOR_ACTIVE": 100},
            "memory_active_percent": {"DCGM_FI_PROF_DRAM_ACTIVE": 100},
            **{
                f"fp{bits}_active_percent": {f"DCGM_FI_PROF_PIPE_FP{bits}_ACTIVE": 100}
                for bits in (16, 32, 64)
            },
        },
    ),
    Exporter(
        "jobstats",
        ("jobid",),
        # Those that end in _percent are shares from 0 to 1.
        {
            "gpu_util_percent": {"nvidia_gpu_duty_cycle": 1, "nvidia_gpu_graphics_util_percent": 100},
            "gpu_memory_mib": {"nvidia_gpu_memory_used_bytes": _MIB},
            "power_watts": {"nvidia_gpu_power_usage_milliwatts": 1e-3},
            "sm_active_percent": {"nvidia_gpu_sm_util_percent": 100},
            "tensor_active_percent": {"nvidia_gpu_any_tensor_util_percent": 100},
            "memory_active_percent": {"nvidia_gpu_dram_bw_util_percent": 100},
            **{
                f"fp{bits}_active_percent": {f"nvidia_gpu_fp{bits}_util_percent": 100}
                for bits in (16, 32, 64)
            },
        },
        job_metric="nvidia_gpu_jobId",
    ),
    Exporter(
        "slurm-job-exporter",
        ("slurmjobid",),
        {
            "gpu_util_percent": {"slurm_job_utilization_gpu": 1},
            "gpu_memory_mib": {"slurm_job_memory_usage_gpu": _MIB},
            "power_watts": {"slurm_job_power_gpu": 1e-3},
            "tensor_active_percent": {"slurm_job_tensor_gpu": 1},
            "memory_active_percent": {"slurm_job_utilization_gpu_memory": 1},
            **{f"fp{bits}_active_percent": {f"slurm_job_fp{bits}_gpu": 1} for bits in (16, 32, 64)},
        },
        sm_activity_mark="slurm_job_sm_occupancy_gpu",
        watches_nodes=False,
    ),
)


@dataclass(frozen=True)
class Queries:
    exporter: Exporter
    selector: str
    step_seconds: int

    def of_counts(self) -> str:
        names = [name for measure in _WITH_PEAK for name in self.exporter.metrics[measure]]
        return " or ".join(self.over_step("count", name) for name in names)

    def of_measures(self) -> dict[str, str]:
        means = {measure: self._of("avg", measure) for measure in self.exporter.metrics}
        return means | {f"peak_{measure}": self._of("max", measure) for measure in _WITH_PEAK}

    def of_job_ids(self, metric: str) -> str:
        """Of the steps in which the id stays the same."""
        return f"({self.over_step('max', metric)} == {self.over_step('min', metric)}) > 0"

    def over_step(self, function: str, metric: str) -> str:
        # Before version 3, a window has both its ends, and a sample on the edge would be in two steps.
        window_ms = self.step_seconds * 1000 - 1
        return f"{function}_over_time({metric}{{{self.selector.strip().removeprefix('{').removesuffix('}')}}}[{window_ms}ms])"

    def _of(self, function: str, measure: str) -> str:
        # NaN fails the comparisons too.
        limit = _LIMITS[measure.rpartition("_")[2]]
        return " or ".join(
            f"(({self.over_step(function, name)} * {factor} >= 0) <= {limit})"
            for name, factor in self.exporter.metrics[measure].items()
        )
