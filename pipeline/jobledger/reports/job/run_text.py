"""One run of a job: its times, and what it asked for, held and used."""

from collections.abc import Callable, Iterator

from jobledger.reports.job.queries import Record
from jobledger.reports.job.words import (
    duration_text,
    gpus_text,
    moment_text,
    number_text,
    outcome_text,
    percent_text,
    reason_text,
    size_text,
    table_lines,
)

MAX_GPUS = 8


def run_title(story: Record, run: Record) -> str:
    part = f"Part {run['job_id']}, run" if story["kind"] == "heterogeneous job" else "Run"
    return f"{part} {run['run_number']}: {outcome_text(run, run['exit_meaning'])}"


def run_lines(run: Record) -> Iterator[str]:
    yield from table_lines(list(_times(run)))
    yield ""
    rows = _resources(run)
    yield from table_lines(rows if run["has_started"] else [row[:2] for row in rows])
    if gpus := run["gpu_use"]:
        yield from ["", *_each_gpu(gpus)]


def _times(run: Record) -> Iterator[list[str]]:
    if run["follows_resize"]:
        yield ["Resized", moment_text(run["started_at"])]
    else:
        yield ["Submitted", moment_text(run["submitted_at"])]
        yield from _waits(run)
    if run["has_started"]:
        until = f" to {moment_text(run['ended_at'])}" if run["ended_at"] else ""
        since = f", from {moment_text(run['started_at'])}{until}" if run["started_at"] else ""
        yield [
            "Ran",
            f"{duration_text(run['elapsed_seconds'])}{' so far' * (run['is_finished'] is False)}{since}",
        ]
        if run["suspended_seconds"]:
            yield ["Suspended", f"{duration_text(run['suspended_seconds'])} besides, and kept its GPUs"]
        yield ["Nodes", run["node_list"] or "unknown"]
    elif run["ended_at"]:
        yield ["Ended", f"{moment_text(run['ended_at'])}, without having started"]


def _waits(run: Record) -> Iterator[list[str]]:
    is_waiting = run["state"] == "PENDING"
    if is_waiting and run["is_eligible"] is False:
        yield ["On hold", "still, when it was last exported"]
    else:
        hold = run["on_hold_seconds"]
        yield [
            "On hold",
            duration_text(hold) + (", until it was eligible to start" if hold and run["is_eligible"] else ""),
        ]
        since = f"since {moment_text(run['eligible_at'] or run['submitted_at'])}"
        queued = duration_text(run["queued_seconds"])
        if is_waiting:
            queued = since if run["queued_seconds"] is None else f"{queued} so far, {since}"
        yield ["Queued", queued + (", with any time on hold" if hold is None and queued != "unknown" else "")]
    yield ["Reason", reason_text(run["reason"], run["reason_meaning"])]


def _resources(run: Record) -> list[list[str]]:
    def used(text: str, share: float | None) -> str:
        return text if share is None else f"{text} ({percent_text(share)})"

    cpu, peak = run["cpu_efficiency"], run["peak_memory_bytes"]
    is_peak_true = peak is not None and "memory" not in (run["impossible"] or "")
    held_gpus = ", ".join(
        " ".join(filter(None, [gpus_text(each["gpu_count"], each["gpu_model"]), each["mig_profile"]]))
        for each in run["gpus"] or []
    )
    return [
        ["", "asked for", "held", "used"],
        ["Nodes", number_text(run["requested_node_count"]), number_text(run["node_count"]), ""],
        [
            "GPUs",
            gpus_text(run["requested_gpu_count"], run["requested_gpu_type"] or run["requested_gpu_model"]),
            held_gpus or number_text(run["gpu_count"]),
            _gpu_use(run),
        ],
        [
            "CPUs",
            number_text(run["requested_cpu_count"]),
            number_text(run["cpu_count"]),
            used(
                "unknown" if cpu is None else f"{number_text(cpu * run['counted_cpu_count'], 2)} on average",
                cpu,
            ),
        ],
        [
            "Memory",
            size_text(run["requested_memory_bytes"]),
            size_text(run["held_memory_bytes"]),
            used(f"{size_text(peak)} at the peak" if is_peak_true else "unknown", run["memory_efficiency"]),
        ],
        [
            "Time",
            duration_text(run["time_limit_seconds"]),
            "",
            # The limit holds for all sizes together.
            used(
                duration_text(run["elapsed_seconds"]),
                None if run["follows_resize"] else run["time_efficiency"],
            ),
        ],
    ]


def _gpu_use(run: Record) -> str:
    mean, peak, coverage = run["gpu_efficiency"], run["gpu_peak_efficiency"], run["gpu_coverage"]
    if mean is None and peak is None:
        return "" if run["gpu_count"] == 0 else "unknown"
    busy = "of the SMs active" if "SMs" in (run["note"] or "") else "busy"
    parts = [
        f"{percent_text(peak)} busy at the peak, mean unknown"
        if mean is None
        else f"{percent_text(mean)} {busy} on average",
        run["idle_gpu_count"] and f"{run['idle_gpu_count']} idle",
        coverage is not None
        and coverage < 0.995
        and f"measured over {percent_text(coverage)} of its GPU-hours",
    ]
    return ", ".join(part for part in parts if part)


_OF_A_GPU: dict[str, tuple[str, Callable[[float], str]]] = {
    "mean_gpu_util_percent": ("busy", "{:.0f}%".format),
    "peak_gpu_util_percent": ("at most", "{:.0f}%".format),
    "sm_active_percent": ("SMs", "{:.0f}%".format),
    "tensor_active_percent": ("tensor cores", "{:.0f}%".format),
    "peak_gpu_memory_mib": ("peak memory", lambda mib: size_text(mib * 2**20)),
    "mean_power_watts": ("power", "{:.0f} W".format),
    "coverage": ("measured", percent_text),
}


def _each_gpu(gpus: list[Record]) -> Iterator[str]:
    columns = {name: each for name, each in _OF_A_GPU.items() if any(gpu[name] is not None for gpu in gpus)}
    if len(gpus) > MAX_GPUS:
        yield f"The {MAX_GPUS} least busy of {len(gpus):,}; --format json has them all."
        gpus = sorted(
            gpus, key=lambda gpu: (gpu["mean_gpu_util_percent"] is None, gpu["mean_gpu_util_percent"] or 0)
        )
    rows = [["GPU", *(label for label, _ in columns.values()), "by"]]
    for gpu in gpus[:MAX_GPUS]:
        place = [gpu[key] for key in ("hostname", "gpu_index", "mig_slice") if gpu[key] is not None]
        figures = ["unknown" if gpu[name] is None else show(gpu[name]) for name, (_, show) in columns.items()]
        rows.append(["/".join(map(str, place)), *figures, gpu["source"]])
    yield from table_lines(rows)
