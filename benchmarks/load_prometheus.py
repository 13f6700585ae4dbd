"""A day of 1,000 GPUs from a real Prometheus, against the same queries with their answers thrown away."""

import argparse
import random
import shutil
import sys
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

import jobledger
from jobledger.sources.prometheus.exporters import EXPORTERS, Queries
from measure import JOBLEDGER, describe_machine, measure, show, typical
from real_prometheus import real_prometheus

DAY = "2025-06-02"
MIDNIGHT = int(datetime.fromisoformat(DAY).replace(tzinfo=UTC).timestamp())
SCRAPE_SECONDS, STEP_SECONDS, GPUS_PER_NODE = 30, 300, 4
# dcgm-exporter's default ones, each with its value at 1% utilisation.
METRICS = {
    "DCGM_FI_DEV_GPU_UTIL": 1,
    "DCGM_FI_DEV_FB_USED": 800,
    "DCGM_FI_DEV_POWER_USAGE": 4.125,
    "DCGM_FI_PROF_GR_ENGINE_ACTIVE": 0.0097,
    "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE": 0.0031,
    "DCGM_FI_PROF_DRAM_ACTIVE": 0.0053,
}
_BARE = "import sys, urllib.request\nfor url in sys.argv[1:]: urllib.request.urlopen(url).read()"


class Job(NamedTuple):
    number: int
    gpu: int
    start_epoch: int
    percents: list[int]

    @property
    def end_epoch(self) -> int:
        return self.start_epoch + SCRAPE_SECONDS * len(self.percents)


def make_jobs(gpu_count: int) -> list[Job]:
    """Each GPU runs three jobs, one after the other."""
    dice, jobs = random.Random(1), list[Job]()
    for gpu in range(gpu_count):
        cuts = [0, *sorted(dice.sample(range(20, 2860, 7), 2)), 2880]
        for first, after in pairwise(cuts):
            percents = dice.choices(range(low := dice.randrange(80), low + 21), k=after - first)
            jobs.append(Job(1000 + len(jobs), gpu, MIDNIGHT + SCRAPE_SECONDS * first, percents))
    return jobs


def open_metrics(jobs: list[Job]) -> Iterator[str]:
    for name, factor in METRICS.items():
        values = [f"{percent * factor:g}" for percent in range(101)]
        for job in jobs:
            node, index = divmod(job.gpu, GPUS_PER_NODE)
            head = f'{name}{{Hostname="g{node}",UUID="GPU-{job.gpu}",gpu="{index}",hpc_job="{job.number}"}}'
            moments = range(job.start_epoch + 7, job.end_epoch, SCRAPE_SECONDS)
            yield "".join(
                f"{head} {values[each]} {moment}\n"
                for each, moment in zip(job.percents, moments, strict=True)
            )
    yield "# EOF\n"


def export(jobs: list[Job]) -> str:
    rows = (
        f"{job.number}|c|COMPLETED|{job.start_epoch}|{job.end_epoch}|{job.end_epoch - job.start_epoch}|"
        f"g{job.gpu // GPUS_PER_NODE}|cpu=8,gres/gpu:a100=1\n"
        for job in jobs
    )
    return "JobID|Cluster|State|Start|End|ElapsedRaw|NodeList|AllocTRES\n" + "".join(rows)


def bare_urls(url: str) -> list[str]:
    queries = [Queries(each, "", STEP_SECONDS) for each in EXPORTERS]
    span = {"start": MIDNIGHT + STEP_SECONDS, "end": MIDNIGHT + 86400, "step": STEP_SECONDS}
    asked = [*(each.of_counts() for each in queries), *queries[0].of_measures().values()]
    return [f"{url}/api/v1/query_range?{urlencode({'query': query, **span})}" for query in asked]


def check(folder: Path, jobs: list[Job]) -> None:
    with jobledger.connect(folder / "warehouse") as connection:
        found = dict(
            connection.execute(
                "select job_id::int, gpu_efficiency from jobs join job_efficiency using (run_id)"
            ).fetchall()
        )
    for job in jobs:
        if abs(100 * (found[job.number] or -1) - sum(job.percents) / len(job.percents)) > 0.001:
            sys.exit(f"Wrong answer: job {job.number} has the efficiency {found[job.number]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpus", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    jobs, bares, nights, loads = make_jobs(arguments.gpus), [], [], []
    with (
        tempfile.TemporaryDirectory() as name,
        real_prometheus(folder := Path(name), open_metrics(jobs)) as url,
    ):
        (folder / "jobs.txt").write_text(export(jobs))
        night = [*JOBLEDGER, "run", "--sacct", "jobs.txt", "--timezone", "UTC"]
        for _ in range(arguments.rounds):
            bares.append(measure([sys.executable, "-c", _BARE, *bare_urls(url)], folder))
            for command, times in [
                (night, nights),
                ([*night, "--prometheus", url, "--from", DAY, "--to", DAY], loads),
            ]:
                shutil.rmtree(folder / "warehouse", ignore_errors=True)
                times.append(measure(command, folder))
        check(folder, jobs)
        megabytes = sum(path.stat().st_size for path in folder.glob("warehouse/raw/prometheus_*/*")) / 1e6
    bare, without, load = typical(bares), typical(nights), typical(loads)
    print(f"{arguments.gpus:,} GPUs and {len(jobs):,} jobs, kept in {megabytes:.1f} MB; {describe_machine()}")
    show("The bare queries", bare)
    show("jobledger run --sacct", without)
    show(
        "jobledger run --sacct --prometheus",
        load,
        f"ratio {load.seconds / bare.seconds:.2f} (target: at most 2)",
    )
    print(f"What Prometheus adds to the run: ratio {(load.seconds - without.seconds) / bare.seconds:.2f}")


if __name__ == "__main__":
    main()
