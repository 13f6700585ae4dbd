"""`jobledger job` against the start of the program. long_history.py runs it on its years of priced jobs."""

from pathlib import Path

import jobledger
from jobledger.demo.generated_sacct import TIMEZONE, write_export
from measure import JOBLEDGER, measure, show, typical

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


def write_array(path: Path, first_id: int) -> None:
    """One job's rows, once for each task, in the middle of the last year."""
    write_export(path, 1, 1, 1, first_id, 180)
    header, rows = path.read_text().split("\n", 1)
    with path.open("w") as file:
        file.write(f"{header}\n")
        for task in range(TASK_COUNT):
            for row in rows.splitlines(keepends=True):
                numbered = row.replace(f"|{first_id}", f"|{first_id + (task + 1) % TASK_COUNT}", 1)
                file.write(numbered.replace(str(first_id), f"{first_id}_{task}", 1))


def stories(warehouse: Path, free_id: int, rounds: int = 7) -> None:
    write_array(warehouse.parent / "array.txt", free_id)
    measure([*JOBLEDGER, "run", "--sacct", "array.txt", "--timezone", TIMEZONE], warehouse.parent)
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
