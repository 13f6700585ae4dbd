"""A generated year of PBS Pro's daily files: its first load beside that of as many sacct jobs, and one more night."""

import argparse
import math
import random
import shutil
import sys
import tempfile
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import jobledger
from jobledger.demo.generated_sacct import write_export
from measure import JOBLEDGER, Measured, describe_machine, measure, show, typical
from sacct_loads import USER_COUNT, load, stored_bytes

DAYS = 365
FIRST_EPOCH = 1_735_689_600


def clock(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def end_record(dice: random.Random, number: int, end: int, totals: Counter[str]) -> str:
    """E records are the longest, and each is a run, so a file of nothing else is the slowest to load."""
    seconds, user = dice.randrange(10, 40_000), dice.randrange(USER_COUNT)
    start = end - seconds
    submit = start - dice.randrange(5000)
    nodes, cpus, gpus = (
        dice.choice([1, 1, 1, 1, 2, 4]),
        dice.choice([1, 4, 16, 64]),
        dice.choice([0, 0, 1, 2, 4]),
    )
    hosts = [f"node{host:04}" for host in dice.sample(range(500), nodes)]
    model = f":gpu_type={dice.choice(['a100', 'h100'])}" if gpus else ""
    totals.update(runs=1, gpu_seconds=nodes * gpus * seconds, cpu_seconds=nodes * cpus * seconds)
    return (
        f"{datetime.fromtimestamp(end, UTC):%m/%d/%Y %H:%M:%S};E;{number}.pbs01;user=user{user} group=staff "
        f'account="project{user % 40}" project=_pbs_project_default jobname=run{dice.randrange(5000)} '
        f"queue={'gpu' if gpus else 'cpu'} ctime={submit} qtime={submit} etime={submit} start={start} "
        f"exec_host={'+'.join(f'{host}/{dice.randrange(8)}*{cpus}' for host in hosts)} "
        f"exec_vnode={'+'.join(f'({host}:ncpus={cpus}:ngpus={gpus}:mem={cpus << 22}kb)' for host in hosts)} "
        f"Resource_List.mem={4 * nodes * cpus}gb Resource_List.ncpus={nodes * cpus} Resource_List.ngpus={nodes * gpus} "
        f"Resource_List.nodect={nodes} Resource_List.place=scatter "
        f"Resource_List.select={nodes}:ncpus={cpus}:ngpus={gpus}:mem={4 * cpus}GB{model} Resource_List.walltime=12:00:00 "
        f"session={dice.randrange(1 << 20)} end={end} Exit_status={dice.choice([0, 0, 0, 1, 271])} "
        f"resources_used.cpupercent={dice.randrange(100 * cpus)} resources_used.cput={clock(dice.randrange(seconds * cpus))} "
        f"resources_used.mem={dice.randrange(cpus << 22)}kb resources_used.ncpus={nodes * cpus} "
        f"resources_used.vmem={dice.randrange(cpus << 23)}kb resources_used.walltime={clock(seconds)} "
        f"eligible_time={clock(start - submit)} run_count=1\n"
    )


def write_day(folder: Path, day: int, job_count: int, totals: Counter[str]) -> None:
    dice, midnight = random.Random(day), FIRST_EPOCH + day * 86400
    numbers = range(day * job_count // DAYS + 1, (day + 1) * job_count // DAYS + 1)
    ends = sorted(midnight + dice.randrange(86400) for _ in numbers)
    with (folder / "accounting" / f"{datetime.fromtimestamp(midnight, UTC):%Y%m%d}").open("w") as file:
        file.writelines(
            end_record(dice, number, end, totals) for number, end in zip(numbers, ends, strict=True)
        )


def load_pbs(folder: Path, totals: Counter[str]) -> Measured:
    measured = measure(
        [*JOBLEDGER, "run", "--jobs", "accounting", "--cluster", "pbs", "--timezone", "UTC"], folder
    )
    query = "select (select count(*) from jobs), total(gpu_hours) * 3600, total(cpu_hours) * 3600 from usage_daily"
    with jobledger.connect(folder / "warehouse") as connection:
        [found] = connection.execute(query).fetchall()
    wanted = [totals[name] for name in ("runs", "gpu_seconds", "cpu_seconds")]
    if not all(
        math.isclose(one, other, abs_tol=0.5, rel_tol=0) for one, other in zip(found, wanted, strict=True)
    ):
        sys.exit(f"Wrong answer: runs, GPU-seconds and CPU-seconds are {found}, not {wanted}")
    return measured


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, totals = Path(name), Counter[str]()
        (folder / "accounting").mkdir()
        for day in range(DAYS):
            write_day(folder, day, arguments.jobs, totals)
        sacct_totals = write_export(folder / "sacct.txt", arguments.jobs, DAYS, USER_COUNT)
        text_bytes = sum(path.stat().st_size for path in (folder / "accounting").iterdir())
        print(f"{totals['runs']:,} PBS records, {text_bytes / 1e9:.2f} GB of text; {describe_machine()}")
        sacct_loads, pbs_loads = [], []
        for _ in range(arguments.rounds):
            shutil.rmtree(folder / "warehouse", ignore_errors=True)
            sacct_loads.append(load(folder, "sacct.txt", [sacct_totals]))
            shutil.rmtree(folder / "warehouse")
            pbs_loads.append(load_pbs(folder, totals))
        sacct, pbs = typical(sacct_loads), typical(pbs_loads)
        show("jobledger run --sacct", sacct)
        show("jobledger run --jobs", pbs, f"{pbs.seconds / sacct.seconds:.2f} times that (targets: 3, 2 GB)")
        print(f"The warehouse takes {stored_bytes(folder) / text_bytes:.0%} of the text's size")
        write_day(folder, DAYS, arguments.jobs, totals)
        show("One more day", load_pbs(folder, totals))


if __name__ == "__main__":
    main()
