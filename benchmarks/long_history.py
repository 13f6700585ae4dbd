"""Years of a million jobs each: their first load from zstd, a night on top, closing a month, and queries."""

import argparse
import json
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from functools import partial
from pathlib import Path

import pyarrow as pa

from jobledger.demo.generated_sacct import Totals, write_export
from measure import JOBLEDGER, Measured, describe_machine, measure, show, typical
from one_job import stories
from sacct_loads import USER_COUNT, bare_copy, load, stored_bytes

NIGHT_JOBS = 3000
# Of the first job after the history.
NEXT_ID = 40_000_000
PRICES = """
[cost]
currency = "EUR"
rates = [
    { gpu_hour = 1.10 },
    { cpu_hour = 0.01 },
    { partition = "cpu", per_hour = "0.01 * greatest(cpu_count, memory_gib / 4)", minimum_minutes = 15 },
]
factors = [{ state = "TIMEOUT", factor = 1.5 }]

[[budgets]]
group = "gen_vision"
amount = 1000000
from_day = 2026-01-01
"""


def write_year(exports: Path, job_count: int, years_ago: int) -> tuple[Path, Totals]:
    packed, noted = (exports / f"{job_count}-{years_ago:02}.{ending}" for ending in ("zst", "json"))
    if not noted.exists():
        text, first_id = packed.with_suffix(".txt"), NEXT_ID - (years_ago + 1) * job_count
        totals = write_export(text, job_count, 365, USER_COUNT, first_id, -365 * years_ago)
        with text.open("rb") as plain, pa.CompressedOutputStream(str(packed), "zstd") as output:
            shutil.copyfileobj(plain, output)
        text.unlink()
        noted.write_text(json.dumps(asdict(totals)))
    return packed, Totals(**json.loads(noted.read_text()))


class History:
    def __init__(self, folder: Path, exports: Path, job_count: int, year_count: int) -> None:
        self.name = f"{job_count * year_count:,} jobs"
        self.folder = folder / str(job_count * year_count)
        (self.folder / "years").mkdir(parents=True)
        with ProcessPoolExecutor() as pool:
            years = list(pool.map(partial(write_year, exports, job_count), range(year_count)))
        for number, (path, _) in enumerate(reversed(years)):
            (self.folder / "years" / f"{number:02}.zst").symlink_to(path)
        self.totals = [totals for _, totals in years]

    def first_load(self) -> Measured:
        shutil.rmtree(self.folder / "warehouse", ignore_errors=True)
        return load(self.folder, "years/*.zst", self.totals)

    def night(self, number: int) -> Measured:
        export, first_id = self.folder / f"night-{number}.txt", NEXT_ID + NIGHT_JOBS * number
        self.totals.append(write_export(export, NIGHT_JOBS, 1, USER_COUNT, first_id, 365 + number))
        return load(self.folder, export.name, self.totals)


def first_loads(history: History, rounds: int) -> Measured:
    pairs = [(bare_copy(history.folder, "years/*.zst"), history.first_load()) for _ in range(rounds)]
    floor, first = map(typical, zip(*pairs, strict=True))
    show("DuckDB's bare copy", floor)
    show(
        f"First load of {history.name}", first, f"{first.seconds / floor.seconds:.2f} times that (target: 2)"
    )
    database_gb = (history.folder / "warehouse" / "jobledger.duckdb").stat().st_size / 1e9
    print(
        f"The warehouse takes {stored_bytes(history.folder) / 1e9:.2f} GB, its database {database_gb:.2f} GB"
    )
    return first


def nights(short: History, long: History) -> None:
    short.first_load()
    pairs = [(short.night(number), long.night(number)) for number in range(3)]
    early, late = map(typical, zip(*pairs, strict=True))
    show(f"A night on {short.name}", early)
    show(f"A night on {long.name}", late, f"{late.seconds / early.seconds:.2f} times that (target: 1.5)")


def usage(history: History) -> None:
    commands = [sys.executable, "-c", "import duckdb"], [*JOBLEDGER, "usage", "--by", "user"]
    pairs = [[measure(command, history.folder) for command in commands] for _ in range(9)]
    importing, answer = map(typical, zip(*pairs, strict=True))
    show("import duckdb", importing)
    show(
        "jobledger usage --by user",
        answer,
        f"{answer.seconds / importing.seconds:.1f} times that (target: 3)",
    )


def closings(history: History) -> None:
    (history.folder / "jobledger.toml").write_text(PRICES)
    show("Pricing all of its history", measure([*JOBLEDGER, "run"], history.folder))
    # The first night after so large a change copies the database.
    history.night(3)
    pairs = [
        (history.night(4 + number), measure([*JOBLEDGER, "close", month], history.folder))
        for number, month in enumerate(["2026-04", "2026-05", "2026-06"])
    ]
    night, closing = map(typical, zip(*pairs, strict=True))
    show(f"A night on {history.name}, with rates", night)
    show("Closing a month", closing, f"{closing.seconds / night.seconds:.2f} times that (target: 1)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1_000_000, help="in each year")
    parser.add_argument("--rounds", type=int, default=3, help="of the first load")
    parser.add_argument("--longest", type=int, default=30, help="years, loaded once; 0 leaves it out")
    parser.add_argument("--exports", type=Path, help="a folder that keeps the generated files for next time")
    arguments = parser.parse_args()
    print(describe_machine())
    with tempfile.TemporaryDirectory() as name:
        history = partial(History, Path(name), (arguments.exports or Path(name)).absolute())
        ten = history(arguments.jobs, 10)
        first = first_loads(ten, arguments.rounds)
        nights(history(arguments.jobs // 10, 1), ten)
        usage(ten)
        closings(ten)
        usage(ten)
        stories(ten.folder / "warehouse", NEXT_ID + 1_000_000)
        show(
            "report --period last-30-days",
            measure([*JOBLEDGER, "report", "--period", "last-30-days"], ten.folder),
        )
        shutil.rmtree(ten.folder)
        if arguments.longest:
            longest = history(arguments.jobs, arguments.longest)
            measured = longest.first_load()
            per_job = measured.seconds / arguments.longest / (first.seconds / 10)
            remark = f"{per_job:.2f} times as long for a job (targets: 1, 2 GB)"
            show(f"First load of {longest.name}", measured, remark)
            show(f"A night on {longest.name}", typical([longest.night(number) for number in range(3)]))


if __name__ == "__main__":
    main()
