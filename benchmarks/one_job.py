"""`jobledger job` on years of priced jobs, against the start of the program."""

import argparse
import tempfile
from pathlib import Path

import jobledger
from jobledger.demo.generated_sacct import write_export
from long_history import NEXT_ID, PRICES, History
from measure import JOBLEDGER, describe_machine, measure, show, typical

TASK_COUNT = 10_000
_IDS = """
    with singles as (select job_id, submitted_at from jobs where job_id = job_id_raw)
    select 'The first job', arg_min(job_id, submitted_at) from singles
    union all
    select 'The last job', arg_max(job_id, submitted_at) from singles
    union all
    select 'A task, by its raw id', max(job_id_raw) from jobs where job_id_raw <> array_job_id
    union all
    (
        select format('An array of {:,} tasks', count(*)), array_job_id from jobs where array_job_id is not null
        group by array_job_id order by count(*) desc limit 1
    )
"""


def write_array(path: Path) -> None:
    """One job's rows, once for each task, in the middle of the last year."""
    write_export(path, 1, 1, 1, NEXT_ID, 180)
    header, rows = path.read_text().split("\n", 1)
    with path.open("w") as file:
        file.write(f"{header}\n")
        for task in range(TASK_COUNT):
            for row in rows.splitlines(keepends=True):
                numbered = row.replace(f"|{NEXT_ID}", f"|{NEXT_ID + (task + 1) % TASK_COUNT}", 1)
                file.write(numbered.replace(str(NEXT_ID), f"{NEXT_ID}_{task}", 1))


def build(history: History) -> Path:
    (history.folder / "jobledger.toml").write_text(PRICES)
    history.first_load()
    write_array(history.folder / "array.txt")
    measure([*JOBLEDGER, "run", "--sacct", "array.txt", "--timezone", "America/New_York"], history.folder)
    return history.folder / "warehouse"


def stories(warehouse: Path, rounds: int) -> None:
    with jobledger.connect(warehouse) as connection:
        [(run_count,)] = connection.execute("select count(*) from jobs").fetchall()
        ids = [(name, job_id) for name, job_id in connection.execute(_IDS).fetchall() if job_id]
    print(f"{run_count:,} runs")
    for name, job_id in ids:
        commands = [*JOBLEDGER, "job", "--help"], [*JOBLEDGER, "job", job_id, "--warehouse", str(warehouse)]
        pairs = [[measure(command, warehouse.parent) for command in commands] for _ in range(rounds)]
        start, story = map(typical, zip(*pairs, strict=True))
        more = f"{story.seconds - start.seconds:.2f} s more (target: 1)"
        show(
            name,
            story,
            f"{story.seconds / start.seconds:.1f} times the start's {start.seconds:.2f} s; {more}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warehouse", type=Path, help="one that is built already")
    parser.add_argument("--jobs", type=int, default=1_000_000, help="in each year")
    parser.add_argument("--years", type=int, default=10)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--exports", type=Path, help="a folder that keeps the generated files for next time")
    arguments = parser.parse_args()
    print(describe_machine())
    with tempfile.TemporaryDirectory() as name:
        exports = (arguments.exports or Path(name)).absolute()
        warehouse = arguments.warehouse or build(
            History(Path(name), exports, arguments.jobs, arguments.years)
        )
        stories(warehouse.absolute(), arguments.rounds)


if __name__ == "__main__":
    main()
