"""Makes up what `nvidia-smi --query-gpu` writes, for the demo and the benchmarks. No GPU was asked."""

import csv
import random
import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path

HEADER = (
    "timestamp, index, name, utilization.gpu [%], memory.used [MiB], memory.total [MiB], power.draw [W]\n"
)
_DEVICES = {
    "gpu_a100": "NVIDIA A100-SXM4-80GB",
    "gpu_h100": "NVIDIA H100 80GB HBM3",
    "gpu_h200": "NVIDIA H200",
    "gpu_l40s": "NVIDIA L40S",
}


def write_samples(
    path: Path,
    dice: random.Random,
    start: datetime,
    times: range,
    levels: Sequence[int],
    name: str = _DEVICES["gpu_a100"],
) -> int:
    """One GPU for each level of utilisation, sampled at those seconds. Returns the sum of the percentages."""
    total = 0
    with path.open("w", encoding="utf-8") as file:
        file.write(HEADER)
        for second in times:
            stamp = f"{start + timedelta(seconds=second):%Y/%m/%d %T}"
            for index, level in enumerate(levels):
                percent = level and min(max(level - 10 + int(21 * dice.random()), 0), 100)
                total += percent
                watts = 60 + 2.8 * percent + dice.random()
                file.write(
                    f"{stamp}.{index:03d}, {index}, {name}, {percent} %, {4 + 400 * level} MiB, 81920 MiB, {watts:.2f} W\n"
                )
    return total


def write_job_samples(folder: Path, export: Path, one_in: int) -> None:
    """A file for some of the one-node GPU jobs in a generated export. Some leave GPUs idle."""
    dice = random.Random(1)
    folder.mkdir(exist_ok=True)
    with export.open(encoding="utf-8") as file:
        for job in csv.DictReader(file, delimiter="|"):
            if (
                job["Partition"] in _DEVICES
                and job["NNodes"] == "1"
                and None not in job
                and dice.randrange(one_in) == 0
            ):
                gpus, seconds = (
                    int(re.findall(r"gres/gpu=(\d+)", job["AllocTRES"])[0]),
                    int(job["ElapsedRaw"]),
                )
                busy = dice.choices([dice.randint(55, 95), dice.randint(12, 40), 0], [75, 20, 5])[0]
                levels = [busy] + [busy if dice.random() < 0.85 else 0] * (gpus - 1)
                times = range(0, seconds + 1, max(30, seconds // 60))
                start = datetime.fromisoformat(job["Start"])
                write_samples(
                    folder / f"gpu-{job['JobIDRaw']}.csv",
                    dice,
                    start,
                    times,
                    levels,
                    _DEVICES[job["Partition"]],
                )
