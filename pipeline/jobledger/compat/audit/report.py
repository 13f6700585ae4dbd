"""The JSON report of aggregate_attribution_compute.py, from the ledger's models."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jobledger.gpus.catalog import UNKNOWN, model_facts
from jobledger.ingest.discover import path_text
from jobledger.sources.logs.status import completing_commands
from jobledger.store.database import Connection

MODELS = ("log_jobs", "job_gpus", "disagreements", "rejects")

# A run with no GPU count gets one GPU, as in the script.
_GPUS_OF_RUNS = """
    select
        jobs.run_id, logs.path, jobs.job_id, jobs.array_job_id, jobs.phase, jobs.elapsed_seconds, jobs.partition_name,
        coalesce(jobs.state, logs.state),
        jobs.gpu_count is null or jobs.assumption is not distinct from 'gpu_count' as is_assumed,
        coalesce(gpus.gpu_model, if(is_assumed, catalog.gpu_model, null)),
        coalesce(gpus.gpu_count, jobs.gpu_count, 1),
        coalesce(gpus.gpu_hours, jobs.gpu_hours, jobs.elapsed_seconds / 3600) as hours,
        coalesce(gpus.h200_hours, if(is_assumed, hours * catalog.h200_factor, null), 0)
    from jobs
    inner join _report_links as links using (run_id)
    inner join _logged_runs as logs on logs.run_id = links.report_id
    left join job_gpus as gpus on gpus.run_id = jobs.run_id
    left join gpu_catalog as catalog on catalog.gpu_model = if(logs.gpu_type_hint is null, 'unknown', logs.gpu_model)
    where jobs.elapsed_seconds > 0
    order by logs.path, jobs.started_at, jobs.run_id, gpus.gpu_model
"""
_NOT_COUNTED = """
    select path, log_jobs.job_id, if(jobs.elapsed_seconds = 0, 'it ran for no time', uncounted_reason)
    from log_jobs
    left join jobs using (run_id)
    where coalesce(jobs.elapsed_seconds, 0) = 0
    union all
    select path, null, reason from rejects semi join (from manifest_readings where kind = 'logs') using (path)
    order by all
"""
_WITHOUT_LOGS = """
    select count(*), coalesce(exact_sum(gpu_hours), 0), coalesce(exact_sum(h200_hours), 0)
    from jobs
    anti join _report_links using (run_id)
    where elapsed_seconds > 0
"""


@dataclass(frozen=True)
class _Share:
    """A run's GPUs of one model; or the run itself, if it has none."""

    run_id: str
    path: str
    job_id: str | None
    array_job_id: str | None
    phase: str
    elapsed_seconds: int
    partition_name: str | None
    state: str | None
    is_assumed: bool
    gpu_model: str | None
    gpu_count: int
    gpu_hours: float
    h200_hours: float


def audit_report(connection: Connection, logs_root: Path, *, include_records: bool) -> dict[str, Any]:
    shares = [_Share(*row) for row in connection.execute(_GPUS_OF_RUNS).fetchall()]
    runs, phases = _grouped(shares, "run_id"), _grouped(shares, "phase")
    real_root, given_root = path_text(logs_root.resolve()), path_text(logs_root)

    def as_given(path: str) -> str:
        return str(Path(given_root, path.removeprefix(real_root).lstrip("/")))

    factors = dict(connection.execute("select gpu_model, h200_factor from gpu_catalog").fetchall())
    used = sorted({share.gpu_model for share in shares if share.gpu_model})
    [(unlogged_count, unlogged_hours, unlogged_h200_hours)] = connection.execute(_WITHOUT_LOGS).fetchall()
    disagreements = connection.execute(
        "select job_id, field, value, other_value, path from disagreements where source <> other_source"
    ).fetchall()
    report = {
        "logs_root": given_root,
        "n_jobs_parsed": len(runs),
        "phases": {name: _phase(phases[name]) for name in sorted(phases)},
        "totals": _totals(list(phases.values())),
        "h200_equiv_factors": {model: factors[model] for model in [*model_facts()["audit_factors"], *used]},
        "assumed": _part([share for share in shares if share.is_assumed]),
        "without_factor": _part([share for share in shares if factors.get(share.gpu_model, 0) is None]),
        "sacct_jobs_without_logs": {
            "n_jobs": unlogged_count,
            "raw_gpu_hours": round(unlogged_hours, 1),
            "h200_equiv_gpu_hours": round(unlogged_h200_hours, 1),
        },
        "not_counted": [
            {"log_path": as_given(path), "job_id": job_id, "reason": reason}
            for path, job_id, reason in connection.execute(_NOT_COUNTED).fetchall()
        ],
        "disagreements": [
            {"log_path": as_given(path), "job_id": job_id, "field": field, "sacct": ours, "log": theirs}
            for job_id, field, ours, theirs, path in disagreements
        ],
        "sacct_commands": completing_commands(connection),
    }
    if include_records:
        report["records"] = [_record(own, as_given(own[0].path)) for own in runs.values()]
    return report


def disputed_run_count(connection: Connection) -> int:
    """Of runs on which the exports differ from each other."""
    query = "select count(distinct run_id) from disagreements where source = other_source"
    [(run_count,)] = connection.execute(query).fetchall()
    return int(run_count)


def _grouped(shares: list[_Share], key: str) -> dict[str, list[_Share]]:
    groups = defaultdict(list)
    for share in shares:
        groups[getattr(share, key)].append(share)
    return groups


def _totals(groups: list[list[_Share]]) -> dict[str, float]:
    return {
        "raw_gpu_hours": round(sum((sum(each.gpu_hours for each in group) for group in groups), 0.0), 1),
        "h200_equiv_gpu_hours": round(
            sum((sum(each.h200_hours for each in group) for group in groups), 0.0), 1
        ),
    }


def _part(shares: list[_Share]) -> dict[str, float]:
    return {"n_jobs": len({share.run_id for share in shares}), **_totals([shares])}


def _phase(shares: list[_Share]) -> dict[str, Any]:
    figures = _part(shares)
    models = _grouped([share for share in shares if share.gpu_model], "gpu_model")
    return {
        "n_jobs": figures["n_jobs"],
        "raw_gpu_hours_total": figures["raw_gpu_hours"],
        "h200_equiv_gpu_hours_total": figures["h200_equiv_gpu_hours"],
        "raw_by_gpu_type": {model: _totals([models[model]])["raw_gpu_hours"] for model in sorted(models)},
    }


def _record(shares: list[_Share], log_path: str) -> dict[str, Any]:
    run = shares[0]
    gpu_count = sum(share.gpu_count for share in shares)
    return {
        "job_id": run.job_id or Path(log_path).stem,
        "array_id": run.array_job_id,
        "log_path": log_path,
        "phase": run.phase,
        "gpu_type": "+".join(dict.fromkeys(share.gpu_model or UNKNOWN for share in shares))
        if gpu_count
        else None,
        "walltime_seconds": run.elapsed_seconds,
        "gpu_count": gpu_count,
        "partition": run.partition_name,
        "state": run.state,
    }
