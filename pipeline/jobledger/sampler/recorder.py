"""Writes a row at each interval. It has the old sampler's columns first, so the old report reads it too."""

import csv
import os
import re
import socket
import threading
import time
from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import Path

from jobledger.errors import cause_of
from jobledger.reports.safe_text import for_spreadsheet

COLUMNS = (
    "timestamp",
    "process_cpu_percent",
    "process_memory_mb",
    "process_threads",
    "system_memory_used_mb",
    "system_memory_available_mb",
    "system_memory_percent",
    "gpu_ids",
    "gpu_memory_used_mb",
    "gpu_memory_free_mb",
    "gpu_utilization_percent",
    "gpu_power_watts",
    "gpu_names",
    "job_id",
    "job_name",
    "hostname",
    "allocated_cpus",
    "allocated_gpus",
    "allocated_memory_mb",
)
FIRST_SAMPLE_SECONDS = 0.5


def job_facts(environment: Mapping[str, str]) -> dict[str, str | None]:
    """What Slurm says of the job's part on this node."""
    get = environment.get
    task = get("SLURM_ARRAY_TASK_ID") and f"{get('SLURM_ARRAY_JOB_ID')}_{get('SLURM_ARRAY_TASK_ID')}"
    cpus, per_cpu = get("SLURM_CPUS_ON_NODE", ""), get("SLURM_MEM_PER_CPU", "")
    return {
        "job_id": task or get("SLURM_JOB_ID"),
        "job_name": for_spreadsheet(get("SLURM_JOB_NAME", "").replace("\n", " ")),
        "hostname": get("SLURMD_NODENAME") or socket.gethostname().partition(".")[0],
        "allocated_cpus": cpus,
        "allocated_gpus": get("SLURM_GPUS_ON_NODE"),
        "allocated_memory_mb": str(int(cpus) * int(per_cpu))
        if cpus.isdecimal() and per_cpu.isdecimal()
        else get("SLURM_MEM_PER_NODE"),
    }


def default_path(environment: Mapping[str, str]) -> Path:
    """Under srun, each task has a file."""
    job = job_facts(environment)["job_id"] or f"at-{datetime.now():%Y%m%d-%H%M%S}"
    is_one_of_several = environment.get("SLURM_STEP_NUM_TASKS", "1") != "1"
    task = f".task{environment.get('SLURM_PROCID')}" if is_one_of_several else ""
    return Path(re.sub(r"[^\w.-]", "_", f"resource_monitor_{job}{task}.csv"))


class Recorder(threading.Thread):
    """A thread, so that neither a failure nor a hung driver or file system can hold up the command."""

    def __init__(
        self, pid: int, path: Path, interval_seconds: float, complain: Callable[[str], None]
    ) -> None:
        super().__init__(daemon=True)
        self._pid, self._path, self._interval_seconds, self._complain = pid, path, interval_seconds, complain
        self._is_over = threading.Event()
        # Where this command's rows begin in a file that earlier ones wrote to; None until there is a row.
        self.first_byte: int | None = None

    def finish(self, timeout_seconds: float) -> None:
        self._is_over.set()
        self.join(timeout_seconds)

    def run(self) -> None:
        try:
            self._record()
        except Exception as error:
            self._complain(
                f"jobledger monitor has stopped sampling, and the command goes on: {self._path}: {cause_of(error)}"
            )

    def _record(self) -> None:
        from jobledger.sampler.devices import Gpus
        from jobledger.sampler.processes import ProcessTree

        tree, gpus, facts = ProcessTree(self._pid), Gpus(os.environ), job_facts(os.environ)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("a", newline="", encoding="utf-8") as file:
            first_byte, writer = file.tell(), csv.writer(file, lineterminator="\n")
            writer.writerow(COLUMNS)
            due, is_over = time.monotonic() + min(FIRST_SAMPLE_SECONDS, self._interval_seconds), False
            while not is_over:
                is_over = self._is_over.wait(due - time.monotonic())
                due = max(due, time.monotonic() - self._interval_seconds / 2) + self._interval_seconds
                row = {
                    "timestamp": datetime.now().astimezone().isoformat(timespec="milliseconds"),
                    **tree.sample(),
                    **gpus.sample(),
                    **facts,
                }
                writer.writerow("N/A" if row[name] in (None, "") else row[name] for name in COLUMNS)
                file.flush()
                self.first_byte = first_byte
