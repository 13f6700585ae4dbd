"""Generated nvidia-smi files: `run --monitor` beside DuckDB's bare copy; and what the sampler costs."""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

import psutil

import jobledger
from jobledger.demo.generated_monitor import write_samples
from measure import JOBLEDGER, describe_machine, measure, show, typical

_COPY = """
import duckdb
duckdb.sql("copy (from read_csv('monitor/*.csv', all_varchar = true)) to 'floor.parquet' (compression zstd)")
"""
SAMPLER_SECONDS = 60


def compare_load(folder: Path, row_count: int, file_count: int, rounds: int) -> None:
    shutil.rmtree(folder / "monitor", ignore_errors=True)
    (folder / "monitor").mkdir()
    dice, times = random.Random(1), range(row_count // file_count // 4)
    total = sum(
        write_samples(
            folder / f"monitor/gpu-{300_001 + number}.csv", dice, datetime(2025, 6, 1), times, [90, 70, 40, 0]
        )
        for number in range(file_count)
    )
    floors, loads = [], []
    for _ in range(rounds):
        shutil.rmtree(folder / "warehouse", ignore_errors=True)
        floors.append(measure([sys.executable, "-c", _COPY], folder))
        loads.append(
            measure(
                [*JOBLEDGER, "run", "--monitor", "monitor", "--timezone", "UTC", "--warehouse", "warehouse"],
                folder,
            )
        )
    with jobledger.connect(folder / "warehouse") as connection:
        found = connection.execute(
            "select sum(mean_gpu_util_percent * sample_count * gpu_count) from monitor_runs"
        ).fetchall()
    if abs(found[0][0] - total) > 1:
        sys.exit(f"Wrong answer: the percentages add up to {found[0][0]}, not {total}")
    floor, load = typical(floors), typical(loads)
    print(f"{row_count:,} rows in {file_count:,} file(s); {describe_machine()}")
    show("DuckDB's bare copy", floor)
    show(
        "jobledger run --monitor",
        load,
        f"ratio {load.seconds / floor.seconds:.2f} (target: at most 3, in 2 GB)",
    )


def sampler_share(folder: Path) -> float:
    """Of one core, once it has started."""
    command = [*JOBLEDGER, "monitor", "--no-report", "--", "sleep", str(SAMPLER_SECONDS + 5)]
    with subprocess.Popen(command, cwd=folder) as sampler:
        time.sleep(3)
        before = sum(psutil.Process(sampler.pid).cpu_times()[:2])
        time.sleep(SAMPLER_SECONDS)
        return float(sum(psutil.Process(sampler.pid).cpu_times()[:2]) - before) / SAMPLER_SECONDS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        for file_count in (500, 1):
            compare_load(Path(name), arguments.rows, file_count, arguments.rounds)
        print(f"jobledger monitor: {sampler_share(Path(name)):.2%} of a core (target: under 1%)")


if __name__ == "__main__":
    main()
