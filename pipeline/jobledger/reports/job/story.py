"""All that is told of a job, as `--format json` prints it."""

import json
from collections import defaultdict
from datetime import timedelta
from decimal import Decimal

from jobledger.models.graph import read_sql
from jobledger.reports.formats import records_of
from jobledger.reports.job.advice import next_request
from jobledger.reports.job.find import Job
from jobledger.reports.job.queries import Record, ask
from jobledger.reports.job.words import exit_meaning, reason_meaning
from jobledger.reports.narrow import in_ranges, keep, narrow, narrow_view
from jobledger.store.database import Connection

MAX_RUNS_TOLD = 10
SIMILAR_DAYS = 14
_BY_RANGE = (
    "job_gpus",
    "job_requests",
    "job_efficiency",
    "gpu_use",
    "monitor_runs",
    "log_jobs",
    "corrections",
    "disagreements",
)
_BY_JOB_ID = ("charges", "unpriced_usage", "adjustments")


def tell_job(connection: Connection, job: Job, *, with_every_run: bool) -> Record:
    _narrow_to(connection, job)
    [summary] = ask(connection, "summary")
    story = {
        "job_id": job.job_id,
        "kind": job.kind,
        "cluster": job.cluster,
        "timezone": job.timezone,
    } | summary
    story["outcomes"] = [each | {"meaning": exit_meaning(each)} for each in ask(connection, "outcomes")]
    story["reasons"] = [
        each | {"meaning": reason_meaning(each["reason"])} for each in ask(connection, "reasons")
    ]
    story["spread"] = {each.pop("figure"): each for each in ask(connection, "spread")}
    story["runs"] = _runs(connection, None if with_every_run else MAX_RUNS_TOLD)
    story["charge"] = _charge(connection, job)
    story["findings"] = ask(connection, "findings")
    story["origins"] = ask(connection, "origins")
    [(is_slurm,)] = connection.execute("select bool_and(is_slurm) from jobs").fetchall()
    story["next_request"] = next_request(ask(connection, "advice"), is_slurm=is_slurm)
    story["other_jobs"] = [
        {
            "job_id": each.job_id,
            "cluster": each.cluster,
            "user_name": each.runs[0].user_name,
            "submitted_on": each.day,
        }
        for each in job.others
    ]
    # Last, because it narrows the tables to other runs.
    story["similar"] = _similar(connection)
    return story


def _narrow_to(connection: Connection, job: Job) -> None:
    connection.execute("set TimeZone = ?", [job.timezone])
    keep(
        connection,
        "jobs",
        f"from jobledger.jobs where {in_ranges(run.id_range for run in job.runs)} and job_id between $least and $most "
        "and run_id in (select unnest(from_json($run_ids, '[\"varchar\"]')))",
        least=min(run.job_id for run in job.runs),
        most=max(run.job_id for run in job.runs),
        # DuckDB takes long over each item of a list.
        run_ids=json.dumps([run.run_id for run in job.runs]),
    )
    narrow(connection, _BY_RANGE, _BY_JOB_ID)
    keep(
        connection,
        "cpu_runs_on_gpu_nodes",
        "from jobledger.cpu_runs_on_gpu_nodes semi join jobs using (run_id) "
        "where usage_date between (select min(started_at)::date - 1 from jobs) and (select max(started_at)::date + 1 from jobs)",
    )
    narrow_view(connection, "waste_findings")
    is_one_task = job.kind == "task" and "[" not in job.job_id
    keep(connection, "job_runs", read_sql("report/job/runs.sql"), is_one_task=is_one_task)


def _runs(connection: Connection, limit: int | None) -> list[Record]:
    """The last ones, in order."""
    query = """
        from job_runs
        order by array_task_id desc, try_cast(split_part(job_id, '+', 2) as int) desc, job_id desc, run_number desc
        limit ?
    """
    return [
        run | {"exit_meaning": exit_meaning(run), "reason_meaning": reason_meaning(run["reason"])}
        for run in reversed(records_of(connection.execute(query, [limit])))
    ]


def _charge(connection: Connection, job: Job) -> Record:
    lines = ask(connection, "charge_lines")
    credits = ask(connection, "credits", job_id=job.job_id, number=job.runs[0].number)
    totals: dict[str, Record] = defaultdict(lambda: {"charged": Decimal(0), "credited": Decimal(0)})
    for line in lines:
        totals[line["unit"]]["charged"] += line["amount"]
    for credit in credits:
        # A credit that names only an id may be meant for any job that had it by then.
        rivals = [each for each in job.others if not each.day or each.day <= credit["given_at"].date()]
        is_certain = credit.pop("names_run") or not rivals
        credit["is_counted"] = credit.pop("is_own") and is_certain
        totals[credit["unit"]]["credited"] += credit["amount"] * credit["is_counted"]
    return {
        "totals": [
            {"unit": unit, **sums, "net": sums["charged"] - sums["credited"]} for unit, sums in totals.items()
        ],
        "lines": lines,
        "unpriced": ask(connection, "unpriced"),
        "invoices": ask(connection, "charge_months"),
        "adjustments": ask(connection, "adjustments"),
        "credits": credits,
    }


def _similar(connection: Connection) -> Record | None:
    """Of the job's first run."""
    query = """
        select
            submitted_at, cluster, partition_name, coalesce(requested_gpu_count, gpu_count) as gpu_count,
            coalesce(requested_gpu_model, if(gpus[1].gpu_model <> gpus[-1].gpu_model, 'mixed', gpus[1].gpu_model)) as gpu_model,
            coalesce(requested_node_count, node_count) as node_count
        from job_runs order by submitted_at, array_task_id, job_id limit 1
    """
    [first] = records_of(connection.execute(query))
    if not (moment := first.pop("submitted_at")):
        return None
    place = {name: first.pop(name) for name in ("cluster", "partition_name")}
    window = {"first_at": moment - timedelta(SIMILAR_DAYS), "last_at": moment + timedelta(SIMILAR_DAYS)}
    keep(connection, "jobs", read_sql("report/job/similar_runs.sql"), **place, **window)
    # As views, so that only the few columns are read that matter here.
    connection.execute("drop table job_gpus; drop table job_requests")
    narrow(connection, ["job_gpus", "job_requests"], kind="view")
    narrow_view(connection, "job_waits")
    [waits] = ask(connection, "similar_waits", **first)
    return place | first | window | waits
