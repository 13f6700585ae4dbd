"""The first load of a generated sacct export, beside DuckDB's bare copy of the same file to Parquet."""

import argparse
import math
import shutil
import sys
import tempfile
from pathlib import Path

import jobledger
from jobledger.demo.generated_sacct import TIMEZONE, Totals, write_export
from measure import JOBLEDGER, describe_machine, measure, typical

# The floor skips the rows with a bar in a name, which jobledger has to repair.
BARE_COPY = """
import duckdb
duckdb.execute('''
    copy (from read_csv('sacct.txt', delim = '|', header = true, quote = '', all_varchar = true, ignore_errors = true))
    to 'copy.parquet'
''')
"""


def check_answers(warehouse: Path, expected: Totals) -> None:
    query = (
        "select (select count(*) from jobs), sum(gpu_hours) * 3600, sum(cpu_hours) * 3600 from usage_daily"
    )
    with jobledger.connect(warehouse) as connection:
        [found] = connection.execute(query).fetchall()
    wanted = (expected.runs, expected.gpu_seconds, expected.cpu_seconds)
    if not all(
        math.isclose(one, other, abs_tol=0.5, rel_tol=0) for one, other in zip(found, wanted, strict=True)
    ):
        sys.exit(f"Wrong answer: runs, GPU-seconds and CPU-seconds are {found}, not {wanted}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        export, warehouse = folder / "sacct.txt", folder / "warehouse"
        totals = write_export(export, arguments.jobs, days=365, user_count=400)
        floors, loads = [], []
        for _ in range(arguments.rounds):
            shutil.rmtree(warehouse, ignore_errors=True)
            floors.append(measure([sys.executable, "-c", BARE_COPY], folder))
            loads.append(
                measure(
                    [*JOBLEDGER, "run", "--sacct", export, "--timezone", TIMEZONE, "--warehouse", warehouse],
                    folder,
                )
            )
            check_answers(warehouse, totals)
        floor, load = typical(floors), typical(loads)
        stored_bytes = sum(path.stat().st_size for path in warehouse.rglob("*") if path.is_file())
        print(f"{totals.runs:,} jobs, {export.stat().st_size / 1e9:.2f} GB of text; {describe_machine()}")
        print(f"DuckDB's bare copy  {floor.seconds:5.1f} s  {floor.peak_gb:.2f} GB")
        print(f"jobledger run       {load.seconds:5.1f} s  {load.peak_gb:.2f} GB")
        print(
            f"Ratio {load.seconds / floor.seconds:.2f} (target: at most 3, in at most 2 GB); the answers agree"
        )
        print(f"The warehouse takes {stored_bytes / export.stat().st_size:.0%} of the text's size")


if __name__ == "__main__":
    main()
