"""A generated sacct export: its first load beside the baselines, small runs, and the report."""

import argparse
import csv
import itertools
import re
import shutil
import sqlite3
import sys
import tempfile
from pathlib import Path

import jobledger
from jobledger.demo.generated_sacct import Totals, write_export
from measure import JOBLEDGER, describe_machine, measure, show, typical
from sacct_loads import USER_COUNT, bare_copy, load, stored_bytes

SLICE_ROWS = 90_000
SCRIPTS_COLUMNS = (
    "JobID State User Account Partition Elapsed AllocTRES NodeList ReqMem MaxRSS ExitCode AllocCPUS TotalCPU"
)


def beside_slurm2sql(folder: Path, rows_per_second: float) -> None:
    with (folder / "sacct.txt").open() as export, (folder / "slice.csv").open("w", newline="") as sliced:
        # It cannot mend a bar in a name, and reads the number of CPUs under another title.
        lines = (
            line.replace("|lr=", " lr=").replace("AllocCPUS", "NCPUS")
            for line in itertools.islice(export, 1 + SLICE_ROWS)
        )
        csv.writer(sliced).writerows(line.rstrip("\n").split("|") for line in lines)
    rival = measure([sys.executable, "-m", "slurm2sql", "slice.sqlite", "--csv-input", "slice.csv"], folder)
    [(job_count, gpu_seconds)] = sqlite3.connect(folder / "slice.sqlite").execute(
        "select count(*), sum(NGpus * Elapsed) from allocations"
    )
    query = f"select sum(gpu_count * elapsed_seconds) from (from jobs order by job_id_raw limit {job_count})"
    with jobledger.connect(folder / "warehouse") as connection:
        if connection.execute(query).fetchall() != [(gpu_seconds,)]:
            sys.exit(f"Wrong answer: slurm2sql has {gpu_seconds} GPU-seconds in the slice")
    show(
        f"slurm2sql, {SLICE_ROWS:,} rows",
        rival,
        f"jobledger has {rows_per_second * rival.seconds / SLICE_ROWS:.0f} times its rows/s (target: 40)",
    )


def beside_the_script(folder: Path, script: Path, totals: Totals, rounds: int) -> None:
    (own := folder / "script").mkdir()
    with (folder / "sacct.txt").open() as export, (own / "sacct.txt").open("w") as reordered:
        rows = (line.replace("|lr=", " lr=").rstrip("\n").split("|") for line in export)
        header = next(rows)
        first = [header.index(name) for name in SCRIPTS_COLUMNS.split()]
        order = first + [index for index in range(len(header)) if index not in first]
        reordered.writelines(
            "|".join(row[index] for index in order) + "\n" for row in itertools.chain([header], rows)
        )
    olds, news = [], []
    for _ in range(rounds):
        shutil.rmtree(own / "warehouse", ignore_errors=True)
        olds.append(measure([sys.executable, script, "sacct.txt"], own))
        news.append(load(own, "sacct.txt", [totals]))
    # The script counts only these models, and puts the steps under a user without a name.
    theirs = re.findall(r"name= (\S+) , gpu_hours= ([\d.]+)", (own / "user_dictionary.csv").read_text())
    query = (
        "select user_name, sum(gpu_hours) from usage_daily where gpu_model in ('a100', 'h100') group by all"
    )
    with jobledger.connect(own / "warehouse") as connection:
        ours = dict(connection.execute(query).fetchall())
    if len(theirs) != len(ours) or any(abs(ours[user] - float(hours)) > 0.06 for user, hours in theirs):
        sys.exit("Wrong answer: the script's GPU-hours differ")
    old, new = typical(olds), typical(news)
    show("day_gpu_usage.py", old)
    show(
        "jobledger run, columns in its order",
        new,
        f"{new.seconds / old.seconds:.2f} times the script (target: under 1)",
    )
    shutil.rmtree(own)


def small_runs(folder: Path, totals: Totals, rounds: int) -> None:
    published = (database := folder / "warehouse" / "jobledger.duckdb").stat().st_mtime_ns
    idle = typical([load(folder, "sacct.txt", [totals]) for _ in range(rounds)])
    if database.stat().st_mtime_ns != published:
        sys.exit("Wrong: a run with nothing new built the database again")
    (own := folder / "one").mkdir()
    one, imports, runs = write_export(own / "sacct.txt", 1, 1, 1), [], []
    for _ in range(rounds):
        shutil.rmtree(own / "warehouse", ignore_errors=True)
        imports.append(measure([sys.executable, "-c", "import dagster"], own))
        runs.append(load(own, "sacct.txt", [one]))
    show("import dagster", importing := typical(imports))
    for name, measured in ("A run with nothing new", idle), ("A first run of one job", typical(runs)):
        show(name, measured, f"{measured.seconds / importing.seconds:.2f} times that (target: 3)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--reference", type=Path, help="the folder of day_gpu_usage.py")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        totals = write_export(folder / "sacct.txt", arguments.jobs, 365, USER_COUNT)
        text_bytes = (folder / "sacct.txt").stat().st_size
        print(f"{totals.runs:,} jobs, {text_bytes / 1e9:.2f} GB of text; {describe_machine()}")
        floors, loads = [], []
        for _ in range(arguments.rounds):
            shutil.rmtree(folder / "warehouse", ignore_errors=True)
            floors.append(bare_copy(folder, "sacct.txt"))
            loads.append(load(folder, "sacct.txt", [totals]))
        floor, first = typical(floors), typical(loads)
        show("DuckDB's bare copy", floor)
        show("jobledger run", first, f"{first.seconds / floor.seconds:.2f} times the floor (target: 2.5)")
        print(f"The warehouse takes {stored_bytes(folder) / text_bytes:.0%} of the text's size (target: 40%)")
        report = typical([measure([*JOBLEDGER, "report"], folder) for _ in range(arguments.rounds)])
        size_mb = (folder / "report.html").stat().st_size / 1e6
        show(
            "jobledger report",
            report,
            f"{report.seconds / first.seconds:.2f} of the load, {size_mb:.1f} MB (targets: 1, 10 MB)",
        )
        beside_slurm2sql(folder, 3 * totals.runs / first.seconds)
        small_runs(folder, totals, arguments.rounds)
        if arguments.reference:
            beside_the_script(
                folder, arguments.reference.absolute() / "day_gpu_usage.py", totals, arguments.rounds
            )


if __name__ == "__main__":
    main()
