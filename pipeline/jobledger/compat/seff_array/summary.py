"""The figures of one job or array."""

import math
from collections import Counter
from collections.abc import Iterable
from statistics import fmean
from typing import Any

from jobledger.errors import JobledgerError
from jobledger.formats.array_ranges import holds_task
from jobledger.formats.slurm import format_duration
from jobledger.models.graph import read_sql
from jobledger.reports.formats import records_of
from jobledger.reports.job.advice import memory_option
from jobledger.states import CONTINUED_STATES, INTERRUPTED_STATES, UNFINISHED_STATES
from jobledger.store.database import Connection

MODELS = ("jobs", "job_efficiency")
KINDS = ("cpu", "gpu", "memory", "time")
WORST_TASK_COUNT = 5

Task = dict[str, Any]

_RUNS = """
    with named as (
        select
            *, coalesce(nullif(node_count, 0), 1) as nodes,
            $id in (job_id, array_job_id, split_part(job_id, '+', 1)) as is_named
        from jobs
        where (is_named or job_id_raw = $id or (contains(job_id, '[') and array_job_id = split_part($id, '_', 1)))
            and (cluster in (coalesce($cluster, cluster), 'unknown'))
    )
    select
        job_id, array_job_id, is_named, job_name, cluster, user_name, unix_group, state,
        coalesce(task_count, 1) as task_count, epoch(coalesce(submitted_at, started_at)) as submit_epoch, elapsed_seconds,
        node_count, counted_gpu_count as gpu_count, counted_cpu_count as cpu_count, requested_cpu_count, requested_memory_bytes,
        time_limit_seconds, used_cpu_seconds, peak_memory_bytes, cpu_efficiency, gpu_efficiency, memory_efficiency,
        time_efficiency, idle_gpu_count, impossible, note, columns('^gpu_(peak_efficiency|source)$'),
        {
            'cpus': advised_cpus(nullif(cpu_efficiency, 0) * counted_cpu_count / nodes, counted_cpu_count / nodes, headroom),
            -- Slurm wants a GPU on each of the job's nodes.
            'gpus': if(idle_gpu_count < counted_gpu_count, greatest(advised_gpus(counted_gpu_count, idle_gpu_count), nodes), 0),
            'mib': advised_memory(
                if(contains(impossible, 'memory') and state is distinct from 'OUT_OF_MEMORY', null, peak_memory_bytes),
                requested_memory_bytes, state, headroom
            ) / 2 ** 20 / nodes,
            'minutes': advised_seconds(elapsed_seconds, state, headroom) / 60
        } as advice
    from named
    inner join job_efficiency using (run_id)
    cross join (select headroom from efficiency_thresholds)
    order by array_task_id, job_id, submit_epoch nulls first, started_at
"""


def summarize_array(connection: Connection, job_id: str, cluster: str | None) -> dict[str, Any]:
    # A database of the first release lacks them.
    connection.execute(read_sql("use/advice.macros.sql").replace("create macro", "create temp macro"))
    runs = _runs_of_job(records_of(connection.execute(_RUNS, {"id": job_id, "cluster": cluster})), job_id)
    tasks = list({run["job_id"]: run for run in runs}.values())
    latest = {id(task) for task in tasks}
    ended = [
        task
        for task in tasks
        if task["state"] not in (*UNFINISHED_STATES, *CONTINUED_STATES)
        and task["elapsed_seconds"] is not None
    ]
    ended = [task for task in ended if task["elapsed_seconds"] or task["state"] != "CANCELLED"]
    finished = [task for task in ended if task["state"] != "CANCELLED"] or ended
    # Means and peaks never share a figure. The one that more tasks have is shown.
    has_peaks = len(_known(finished, "gpu_peak_efficiency")) > len(_known(finished, "gpu_efficiency"))
    shown = {kind: f"{kind}_efficiency" for kind in KINDS} | (
        {"gpu": "gpu_peak_efficiency"} if has_peaks else {}
    )
    states: Counter[str] = Counter()
    for task in tasks:
        states[task["state"] or "UNKNOWN"] += task["task_count"]
    return {
        "job_id": job_id,
        "is_array": any(task["array_job_id"] for task in tasks),
        **{
            name: next(iter(_known(tasks, name)), None)
            for name in ("job_name", "cluster", "user_name", "unix_group")
        },
        "requests": _requests(tasks),
        "states": dict(sorted(states.items())),
        "earlier_runs": dict(
            Counter(
                run["state"] for run in runs if id(run) not in latest and run["state"] in INTERRUPTED_STATES
            )
        ),
        "finished_count": len(finished),
        "counts_cancelled": any(task["state"] == "CANCELLED" for task in finished),
        **{
            f"mean_{name}": _mean(_known(finished, name))
            for name in (
                *(f"{kind}_efficiency" for kind in (*KINDS, "gpu_peak")),
                "peak_memory_bytes",
                "elapsed_seconds",
            )
        },
        "gpu_statistic": "peak" if has_peaks else "mean",
        "histograms": {kind: _histogram(_known(finished, name)) for kind, name in shown.items()},
        "worst_tasks": [task["job_id"] for task in _worst(finished, shown["gpu"])],
        "suggested_sbatch": _suggestions(finished),
        "notes": _notes(finished),
        "tasks": list(map(_shown_of, tasks)),
    }


def _shown_of(task: Task) -> Task:
    shown = task.copy()
    del shown["is_named"], shown["submit_epoch"], shown["advice"]
    return shown


def _runs_of_job(runs: list[Task], job_id: str) -> list[Task]:
    """By its own id; else by Slurm's number for a task; else the pending range that holds the task."""
    own = [run for run in runs if run["is_named"]] or [
        run for run in runs if _may_hold(run["job_id"], job_id)
    ]
    if not own:
        raise JobledgerError(f"Job {job_id} was not found")
    if len(clusters := sorted({run["cluster"] for run in own})) > 1:
        raise JobledgerError(
            f"Several clusters have a job {job_id} ({', '.join(clusters)}); say which with --cluster"
        )
    # Ids are used again, so an older job may have had this one.
    newest = max(own, key=lambda run: run["submit_epoch"] or 0)
    return [
        run | {"task_count": 1} if "_" in job_id else run
        for run in own
        if run["user_name"] == newest["user_name"]
        and (newest["submit_epoch"] or 0) - (run["submit_epoch"] or math.inf) < 180 * 86400
    ]


def _may_hold(found_id: str, job_id: str) -> bool:
    if "[" not in found_id or "_" not in job_id:
        return True
    return holds_task(found_id, int(job_id.partition("_")[2]))


def _known(tasks: Iterable[Task], name: str) -> list[Any]:
    return [value for task in tasks if (value := task.get(name)) is not None]


def _mean(values: list[float]) -> float | None:
    return fmean(values) if values else None


def _requests(tasks: list[Task]) -> dict[str, Any]:
    """The least and the most that any task asked for."""
    started = [task for task in tasks if task["elapsed_seconds"] or task["gpu_count"]]
    names = ("requested_cpu_count", "cpu_count", "node_count", "requested_memory_bytes", "time_limit_seconds")
    spans = {
        name: [min(values), max(values)] if (values := _known(started or tasks, name)) else None
        for name in names
    }
    return spans | {"mean_gpu_count": _mean(_known(started, "gpu_count"))}


def _histogram(fractions: list[float]) -> list[int] | None:
    """By tenths. The last has what is over 100% too."""
    tenths = Counter(min(int(round(fraction * 10, 9)), 9) for fraction in fractions)
    return [tenths[tenth] for tenth in range(10)] if fractions else None


def _worst(tasks: list[Task], gpu_name: str) -> list[Task]:
    """By their GPUs where those were measured, else by their CPUs."""
    name = gpu_name if _known(tasks, gpu_name) else "cpu_efficiency"
    return sorted((task for task in tasks if task[name] is not None), key=lambda task: task[name])[
        :WORST_TASK_COUNT
    ]


def _suggestions(tasks: list[Task]) -> list[str]:
    """Enough for the most demanding task."""

    def most(name: str) -> int:
        return math.ceil(round(max([task["advice"][name] or 0 for task in tasks], default=0), 6))

    # Tasks that failed or were cancelled say nothing of how long the work takes.
    is_timed = any(task["state"] in ("COMPLETED", "TIMEOUT") for task in tasks)
    cpus, mib, time = most("cpus"), most("mib"), most("minutes") if is_timed else 0
    idle = [task for task in tasks if task["idle_gpu_count"] is not None and task["gpu_count"]]
    gpus = most("gpus") if idle else max(_known(tasks, "gpu_count"), default=0)
    options = [
        cpus and f"--cpus-per-task={cpus}  # if each node runs one task",
        gpus and f"--gpus={gpus}",
        mib and f"--mem={memory_option(mib)}",
        time and f"--time={format_duration(time * 60)}",
    ]
    return [f"#SBATCH {option}" for option in options if option] + (
        ["# No GPU was used."] if idle and not gpus else []
    )


def _notes(tasks: list[Task]) -> list[str]:
    notes = Counter(note for task in tasks for note in (task["note"] or "").split("; ") if note)
    notes["a figure cannot be true, and is left out"] = len(_known(tasks, "impossible"))
    notes["used more memory than requested"] = sum(each > 1 for each in _known(tasks, "memory_efficiency"))
    return [f"{count} of {len(tasks)}: {note}" for note, count in notes.items() if count]
