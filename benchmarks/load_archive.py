"""A generated job archive: `run --archive` and `roofline`, beside the script that they replace."""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

import duckdb
import numpy as np

import jobledger
from jobledger.demo.generated_archive import CLUSTER, write_archive, write_cluster, write_job
from measure import JOBLEDGER, Measured, describe_machine, measure, show, typical

POINTS = "select count(*), round(sum(efficiency), 2) from "


def load(archive: Path, folder: Path, workers: int, sample_count: int) -> Measured:
    warehouse = folder / "warehouse"
    shutil.rmtree(warehouse, ignore_errors=True)
    flags: list[str | Path] = [
        "--archive",
        archive,
        "--timezone",
        "UTC",
        "--workers",
        str(workers),
        "--warehouse",
        warehouse,
    ]
    measured = measure([*JOBLEDGER, "run", *flags], folder)
    with jobledger.connect(warehouse) as connection:
        if connection.execute("select count(*) from roofline_samples").fetchall() != [(sample_count,)]:
            sys.exit(f"Wrong answer: the archive has {sample_count} samples")
    return measured


def dataframes(program: list[str], archive: Path, folder: Path, workers: int, save_format: str) -> Measured:
    """Runs the script or its replacement, and checks its Parquet files against the warehouse."""
    with tempfile.TemporaryDirectory(dir=folder) as output:
        flags = [
            "--base-path",
            str(archive / CLUSTER),
            "--processes",
            str(workers),
            "--save-format",
            save_format,
        ]
        measured = measure([*program, *flags], Path(output))
        if save_format == "parquet":
            written = duckdb.execute(POINTS + "read_parquet(?)", [f"{output}/**/*.parquet"]).fetchall()
            with jobledger.connect(folder / "warehouse") as connection:
                if written != connection.execute(POINTS + "roofline_legacy_points").fetchall():
                    sys.exit(f"Wrong answer: the files of {program[-1]} differ from roofline_legacy_points")
    return measured


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=3000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--workers", type=int, default=min(os.cpu_count() or 1, 12))
    parser.add_argument("--reference", type=Path, help="the folder of roofline_dataframes.py")
    arguments = parser.parse_args()
    workers, ours = arguments.workers, [*JOBLEDGER, "roofline"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        archive, huge = folder / "archive", folder / "huge"
        sample_count = write_archive(archive, arguments.jobs, days=90)
        packed_gb = sum(path.stat().st_size for path in archive.rglob("*.gz")) / 1e9
        print(f"{arguments.jobs:,} jobs, {sample_count:,} samples, {packed_gb:.2f} GB packed")
        print(f"{workers} workers; {describe_machine()}")
        run = typical([load(archive, folder, workers, sample_count) for _ in range(arguments.rounds)])
        show("jobledger run --archive", run)
        one, two = (
            run
            if count == workers
            else typical([load(archive, folder, count, sample_count) for _ in range(arguments.rounds)])
            for count in (1, 2)
        )
        show("with one worker", one, f"two are {one.seconds / two.seconds:.2f} times as fast (target: 1.7)")
        parquet = dataframes(ours, archive, folder, workers, "parquet")
        show("jobledger roofline --save-format parquet", parquet)
        if arguments.reference:
            script = [sys.executable, str(arguments.reference.absolute() / "roofline_dataframes.py")]
            for save_format, rival, target in [("both", run, 25), ("parquet", parquet, 3)]:
                old = dataframes(script, archive, folder, workers, save_format)
                show(
                    f"the script, --save-format {save_format}",
                    old,
                    f"ratio {old.seconds / rival.seconds:.1f} (target: {target})",
                )

        write_cluster(huge)
        sample_count = write_job(huge, 1, 1754020800, nodes=512, seconds=86400, dice=np.random.default_rng(1))
        show(
            "512 nodes for 24 hours: run --archive",
            load(huge, folder, workers, sample_count),
            "(target: 1 GB)",
        )
        show("512 nodes for 24 hours: roofline", dataframes(ours, huge, folder, workers, "parquet"))


if __name__ == "__main__":
    main()
