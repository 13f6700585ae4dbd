"""Times whole commands, start-up included, and reads their peak memory from the operating system."""

import os
import platform
import statistics
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

JOBLEDGER = [sys.executable, "-m", "jobledger"]
# An installed package has its bytecode, and a benchmark has a warehouse and a history of its own.
_UNSET = ("PYTHONDONTWRITEBYTECODE", "JOBLEDGER_WAREHOUSE", "JOBLEDGER_CONFIG", "DAGSTER_HOME")


@dataclass(frozen=True)
class Measured:
    seconds: float
    # Of the largest single process.
    peak_gb: float


# A child starts out with its parent's peak, so a small process in between starts the command.
_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


def measure(command: Sequence[str | Path], folder: Path) -> Measured:
    finished = subprocess.run(
        [sys.executable, "-c", _LAUNCHER, *command],
        cwd=folder,
        env={name: value for name, value in os.environ.items() if name not in _UNSET},
        capture_output=True,
        text=True,
    )
    if finished.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{finished.stderr[-3000:]}")
    seconds, peak = map(float, finished.stdout.split())
    return Measured(seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e9)


def typical(runs: Sequence[Measured]) -> Measured:
    """The median time, and the highest peak."""
    return Measured(statistics.median(run.seconds for run in runs), max(run.peak_gb for run in runs))


def show(name: str, measured: Measured, remark: str = "") -> None:
    print(f"{name:44}{measured.seconds:7.2f} s {measured.peak_gb:5.2f} GB  {remark}", flush=True)


def describe_machine() -> str:
    return f"{os.cpu_count()} CPUs, {platform.machine()}, Python {platform.python_version()}"
