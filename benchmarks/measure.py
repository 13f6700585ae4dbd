"""Times whole commands, start-up included, and reads their peak memory from the operating system."""

import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

JOBLEDGER = [sys.executable, "-m", "jobledger"]


@dataclass(frozen=True)
class Measured:
    seconds: float
    # Of the largest single process.
    peak_gb: float


def measure(command: Sequence[str | Path], folder: Path) -> Measured:
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            sys.exit(
                f"{' '.join(map(str, command))} failed:\n{output.read().decode(errors='replace')[-3000:]}"
            )
    return Measured(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9)


def typical(runs: Sequence[Measured]) -> Measured:
    """The median time, and the highest peak."""
    return Measured(statistics.median(run.seconds for run in runs), max(run.peak_gb for run in runs))


def describe_machine() -> str:
    return f"{os.cpu_count()} CPUs, {platform.machine()}, Python {platform.python_version()}"
