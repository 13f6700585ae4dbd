"""Ten years of a million jobs each, beside one. The exports are packed with zstd, to spare 11 GB of disk."""

import argparse
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import pyarrow as pa

from jobledger.demo.generated_sacct import Totals, write_export
from measure import JOBLEDGER, describe_machine, measure, show, typical
from sacct_loads import USER_COUNT, load, stored_bytes


def write_year(folder: Path, job_count: int, year: int) -> Totals:
    text = folder / f"{year}.txt"
    totals = write_export(text, job_count, 365, USER_COUNT, 1_000_000 + year * job_count, 365 * (year - 9))
    with text.open("rb") as plain, pa.CompressedOutputStream(str(folder / f"{year}.zst"), "zstd") as packed:
        shutil.copyfileobj(plain, packed)
    text.unlink()
    return totals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1_000_000, help="in each year")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with ProcessPoolExecutor() as pool:
            years = list(pool.map(partial(write_year, folder, arguments.jobs), range(10)))
        print(f"{arguments.jobs:,} jobs a year; {describe_machine()}")
        (folder / "jobledger.toml").write_text('memory_limit = "2GB"')
        ones = []
        for _ in range(3):
            ones.append(load(folder, "9.zst", years[9:]))
            shutil.rmtree(folder / "warehouse")
        show("One year", one := typical(ones))
        ten = load(folder, "*.zst", years)
        show("Ten years", ten, f"{ten.seconds / one.seconds:.1f} times one (targets: 12, 4 GB)")
        print(f"The warehouse takes {stored_bytes(folder) / 1e9:.1f} GB")
        usage = typical([measure([*JOBLEDGER, "usage", "--by", "user"], folder) for _ in range(5)])
        importing = typical([measure([sys.executable, "-c", "import duckdb"], folder) for _ in range(5)])
        show("import duckdb", importing)
        show(
            "jobledger usage --by user",
            usage,
            f"{usage.seconds / importing.seconds:.1f} times that (target: 4)",
        )


if __name__ == "__main__":
    main()
