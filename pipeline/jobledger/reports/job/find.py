"""Which runs an id means. Slurm uses ids again, and every cluster has its own."""

import re
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from jobledger.errors import JobledgerError, WrongCallError
from jobledger.formats.array_ranges import holds_task
from jobledger.models.graph import read_sql
from jobledger.reports.totals import has_table, require_tables
from jobledger.states import INTERRUPTED_STATES, UNFINISHED_STATES
from jobledger.store.database import Connection

# A step, or a range of tasks, stands for its job.
_ID = re.compile(r"0*([0-9]{1,18})(?:([_+])0*([0-9]{1,10})|_\[.*)?(?:\.[\w+]+)?")
_WHOLE = re.compile(r"(.+)", re.DOTALL)
# As PBS and LSF print it: 123[4].pbs-server
_OTHER_ID = re.compile(r"^([0-9]+)(?:\[([0-9]*)\])?(?:\.[A-Za-z][\w.-]*)?$")
# A job that has ended can be requeued only while the controller remembers it.
_REQUEUE_SECONDS = 86400
_LONGEST_PAUSE_SECONDS = 180 * 86400


class Run(NamedTuple):
    run_id: str
    id_range: int
    cluster: str
    job_id: str
    job_id_raw: str | None
    array_job_id: str | None
    user_name: str | None
    job_name: str | None
    state: str | None
    submit_epoch: float | None
    end_epoch: float | None

    @property
    def number(self) -> str:
        return self.array_job_id or self.job_id.partition("+")[0]


@dataclass
class Job:
    job_id: str
    kind: str
    runs: list[Run]
    timezone: str
    # That have had the same id, on any cluster.
    others: list["Job"] = field(default_factory=list)

    @property
    def cluster(self) -> str:
        return self.runs[0].cluster

    @property
    def day(self) -> date | None:
        epoch = next((run.submit_epoch for run in self.runs if run.submit_epoch is not None), None)
        return None if epoch is None else datetime.fromtimestamp(epoch, ZoneInfo(self.timezone)).date()

    @property
    def description(self) -> str:
        return f"{self.job_id} of {self.runs[0].user_name or 'an unknown user'} on {self.day or 'an unknown day'}"


def find_job(connection: Connection, text: str, cluster: str | None, day: date | None) -> Job:
    # A table of jobs may have any text as an id.
    query = "select 1 from jobs where job_id = ? and job_id_raw = job_id and not is_slurm limit 1"
    is_listed = has_table(connection, "job_requests") and connection.execute(query, [text.strip()]).fetchall()
    if not (
        parsed := _WHOLE.fullmatch(text.strip())
        if is_listed
        else _ID.fullmatch(_OTHER_ID.sub(_as_slurm_id, text.strip()))
    ):
        raise WrongCallError(f"{text!r} is no job id. Give one such as 123, 123_4 or 123+1.")
    require_tables(connection, "job_requests", "gpu_use")
    number, job_id = parsed[1], "".join(parsed.groups(""))
    zones = dict(connection.execute("select cluster, timezone from clusters order by cluster").fetchall())
    if cluster is not None and cluster not in zones:
        raise WrongCallError(
            f"There is no cluster {cluster!r}. The ledger has: {', '.join(zones) or 'none'}."
        )
    rows = connection.execute(read_sql("report/job/candidates.sql"), {"number": number}).fetchall()
    wholes = _as_jobs([Run(*row) for row in rows])
    everywhere = [job for runs in wholes if (job := _meant(runs, job_id, zones[runs[0].cluster]))]
    jobs = [job for job in everywhere if cluster in (None, job.cluster)]
    if not jobs:
        place = f"on {cluster}" if cluster else "in the ledger"
        raise JobledgerError(
            f"There is no job {job_id} {place}. {_hint(connection, job_id, everywhere, wholes)}"
        )
    if len({job.cluster for job in jobs}) > 1:
        latest = {job.cluster: job.description for job in jobs}
        listed = "; ".join(f"{name} has {description}" for name, description in sorted(latest.items()))
        raise WrongCallError(f"Several clusters have that id: {listed}. Say which with --cluster.")
    if not (begun := [job for job in jobs if not (day and job.day and job.day > day)]):
        raise JobledgerError(f"No job had the id {job_id} by {day}. The first is {jobs[0].description}.")
    begun[-1].others = [job for job in everywhere if job is not begun[-1]]
    return begun[-1]


def _as_slurm_id(found: re.Match[str]) -> str:
    return "_".join(filter(None, found.groups()))


def _as_jobs(runs: list[Run]) -> list[list[Run]]:
    """Splits runs, in the order of their submission, into those of each job."""
    jobs: list[list[Run]] = []
    latest: dict[tuple[str, str], tuple[list[Run], dict[str, Run]]] = {}
    for run in runs:
        job, by_id = latest.get((run.cluster, run.number), ([], {}))
        if not job or not _goes_on(by_id.get(run.job_id, job[-1]), run):
            job, by_id = latest[run.cluster, run.number] = [], {}
            jobs.append(job)
        job.append(run)
        by_id[run.job_id] = run
    return jobs


def _goes_on(earlier: Run, run: Run) -> bool:
    # A fixed width may have cut a name, and marks that with a plus.
    names = sorted(name for name in (earlier.user_name, run.user_name) if name)
    if (
        len(names) == 2
        and names[0] != names[1]
        and not (names[0].endswith("+") and names[1].startswith(names[0][:-1]))
    ):
        return False
    if earlier.submit_epoch is None or run.submit_epoch is None:
        return True
    is_sibling = earlier.job_id != run.job_id and _kind(earlier) == _kind(run)
    may_pause = is_sibling or earlier.state in (*INTERRUPTED_STATES, *UNFINISHED_STATES)
    pause_seconds = run.submit_epoch - (earlier.end_epoch or earlier.submit_epoch)
    return pause_seconds < (_LONGEST_PAUSE_SECONDS if may_pause else _REQUEUE_SECONDS)


def _kind(run: Run) -> str:
    return "array" if run.array_job_id else "heterogeneous job" if "+" in run.job_id else "job"


def _meant(runs: list[Run], job_id: str, timezone: str) -> Job | None:
    """What the id means of this job: all, one task or part, or nothing."""
    if runs[0].number == job_id:
        return Job(job_id, _kind(runs[0]), runs, timezone)
    if own := [run for run in runs if job_id in (run.job_id, run.job_id_raw)]:
        kind = {"array": "task", "heterogeneous job": "part"}.get(_kind(own[0]), "job")
        return Job(own[0].job_id, kind, own, timezone)
    number, _, task = job_id.partition("_")
    ranges = [run for run in runs if task and run.number == number and holds_task(run.job_id, int(task))]
    return Job(job_id, "task", ranges[-1:], timezone) if ranges else None


def _hint(connection: Connection, job_id: str, elsewhere: list[Job], wholes: list[list[Run]]) -> str:
    if elsewhere:
        return f"Try --cluster {elsewhere[-1].cluster}."
    number = re.split("[_+]", job_id)[0]
    if any(runs[0].number == number for runs in wholes):
        return f"`jobledger job {number}` shows what there is of that job."
    [(first, last)] = connection.execute("select min(first_day), max(last_day) from usage_totals").fetchall()
    period = f"It has usage from {first} to {last}. " if first else ""
    return (
        f"{period}A newer job comes with the next `jobledger run`, and `jobledger status` names missing days."
    )
