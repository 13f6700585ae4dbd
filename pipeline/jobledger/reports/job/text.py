"""A job's story for the terminal."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime

from jobledger.formats.numbers import counted, format_hours
from jobledger.reports.job.charge_text import charge_lines
from jobledger.reports.job.queries import Record
from jobledger.reports.job.story import SIMILAR_DAYS
from jobledger.reports.job.words import duration_text, number_text, size_text

MAX_OUTCOMES = 10
MAX_OF_A_TOPIC = 3
MAX_GPUS = 8


def story_lines(story: Record) -> Iterator[str]:
    yield from _heading(story)
    if story["kind"] == "array":
        yield from _section("Tasks", _outcomes(story))
        yield from _section("Over its runs", _spread(story["spread"]))
    else:
        if earlier := story["run_count"] - len(story["runs"]):
            yield from ["", f"{counted(earlier, 'earlier run')} left out here; --format json has them all."]
        for run in story["runs"]:
            yield from _section(_run_title(story, run), _run(run))
    yield from _section("Queue", _queue(story))
    yield from _section("Charge", list(charge_lines(story["charge"])) or [_no_charge(story)])
    yield from _section("Worth a look", map(_finding, story["findings"]))
    yield from _section("Where the figures come from", _origins(story))
    # Not indented: sbatch reads only lines that begin with #SBATCH.
    yield from ["", "Next time", *story["next_request"]]


def _section(title: str, lines: Iterable[str]) -> list[str]:
    indented = [f"  {line}".rstrip() for line in lines]
    return ["", title, *indented] if indented else []


def _table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)) for row in rows]


def _moment(moment: datetime | None) -> str:
    return f"{moment:%F %T %Z}" if moment else "unknown"


def _percent(share: float) -> str:
    return f"{share:.1%}" if share < 0.1 else f"{share:.0%}"


def _heading(story: Record) -> Iterator[str]:
    name = f" ({story['job_name']})" if story["job_name"] else ""
    yield f"{story['kind'].capitalize()} {story['job_id']}{name} on {story['cluster']}"
    labels = {
        "user_name": "User",
        "account": "account",
        "group_name": "group",
        "partition_name": "partition",
        "qos": "QOS",
    }
    yield ", ".join(f"{label} {story[key] or 'unknown'}" for key, label in labels.items())
    tasks = (
        f"{counted(story['task_count'], 'task')}; "
        if story["kind"] == "array" and story["task_count"]
        else ""
    )
    lacking = story["uncounted_run_count"]
    yield (
        f"{tasks}{format_hours(story['gpu_hours'])} GPU-hours, {format_hours(story['h200_hours'])} H200-equivalents, "
        f"{format_hours(story['cpu_hours'])} CPU-hours"
        + (f"; hours of {counted(lacking, 'run')} are unknown, and left out" if lacking else "")
    )
    if story["kind"] == "array":
        ended = f", last ended {_moment(story['ended_at'])}" if story["ended_at"] else ""
        yield f"Submitted {_moment(story['submitted_at'])}{ended}"


def _outcome(run: Record, meaning: str | None) -> str:
    code = "" if run["exit_code"] is None else f", exit code {run['exit_code']}:{run['exit_signal'] or 0}"
    unknown = ", exit code unknown" if not code and run["state"] in ("FAILED", "COMPLETED") else ""
    return f"{run['state'] or 'State unknown'}{code}{unknown}" + (f" ({meaning})" if meaning else "")


def _run_title(story: Record, run: Record) -> str:
    part = f"Part {run['job_id']}, run" if story["kind"] == "heterogeneous job" else "Run"
    return f"{part} {run['run_number']}: {_outcome(run, run['exit_meaning'])}"


def _run(run: Record) -> Iterator[str]:
    yield from _table(list(_times(run)))
    yield ""
    rows = _resources(run)
    yield from _table(rows if run["has_started"] else [row[:2] for row in rows])
    if gpus := run["gpu_use"]:
        yield from ["", *_each_gpu(gpus)]


def _times(run: Record) -> Iterator[list[str]]:
    if run["follows_resize"]:
        yield ["Resized", _moment(run["started_at"])]
    else:
        yield ["Submitted", _moment(run["submitted_at"])]
        yield from _waits(run)
    if run["has_started"]:
        until = f" to {_moment(run['ended_at'])}" if run["ended_at"] else ""
        since = f", from {_moment(run['started_at'])}{until}" if run["started_at"] else ""
        yield [
            "Ran",
            f"{duration_text(run['elapsed_seconds'])}{' so far' * (run['is_finished'] is False)}{since}",
        ]
        if run["suspended_seconds"]:
            yield ["Suspended", f"{duration_text(run['suspended_seconds'])} besides, and kept its GPUs"]
        yield ["Nodes", run["node_list"] or "unknown"]
    elif run["ended_at"]:
        yield ["Ended", f"{_moment(run['ended_at'])}, without having started"]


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
        since = f"since {_moment(run['eligible_at'] or run['submitted_at'])}"
        queued = duration_text(run["queued_seconds"])
        if is_waiting:
            queued = since if run["queued_seconds"] is None else f"{queued} so far, {since}"
        yield ["Queued", queued + (", with any time on hold" if hold is None and queued != "unknown" else "")]
    yield ["Reason", _reason(run["reason"], run["reason_meaning"])]


def _reason(reason: str | None, meaning: str | None) -> str:
    return "unknown" if reason is None else f"{reason} ({meaning})" if meaning else reason


def _gpus(count: int | None, model: str | None) -> str:
    words = {None: "", "unknown": " of no named model", "mixed": " of several models"}
    return "unknown" if count is None else f"{count}{words.get(model, f' {model}')}"


def _resources(run: Record) -> list[list[str]]:
    def used(text: str, share: float | None) -> str:
        return text if share is None else f"{text} ({_percent(share)})"

    cpu, peak = run["cpu_efficiency"], run["peak_memory_bytes"]
    is_peak_true = peak is not None and "memory" not in (run["impossible"] or "")
    held_gpus = ", ".join(
        " ".join(filter(None, [_gpus(each["gpu_count"], each["gpu_model"]), each["mig_profile"]]))
        for each in run["gpus"] or []
    )
    return [
        ["", "asked for", "held", "used"],
        ["Nodes", number_text(run["requested_node_count"]), number_text(run["node_count"]), ""],
        [
            "GPUs",
            _gpus(run["requested_gpu_count"], run["requested_gpu_type"] or run["requested_gpu_model"]),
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
        f"{_percent(peak)} busy at the peak, mean unknown"
        if mean is None
        else f"{_percent(mean)} {busy} on average",
        run["idle_gpu_count"] and f"{run['idle_gpu_count']} idle",
        coverage is not None and coverage < 0.995 and f"measured over {_percent(coverage)} of its GPU-hours",
    ]
    return ", ".join(part for part in parts if part)


_OF_A_GPU: dict[str, tuple[str, Callable[[float], str]]] = {
    "mean_gpu_util_percent": ("busy", "{:.0f}%".format),
    "peak_gpu_util_percent": ("at most", "{:.0f}%".format),
    "sm_active_percent": ("SMs", "{:.0f}%".format),
    "tensor_active_percent": ("tensor cores", "{:.0f}%".format),
    "peak_gpu_memory_mib": ("peak memory", lambda mib: size_text(mib * 2**20)),
    "mean_power_watts": ("power", "{:.0f} W".format),
    "coverage": ("measured", _percent),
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
    yield from _table(rows)


def _outcomes(story: Record) -> Iterator[str]:
    rows = [
        [
            f"{each['task_count']:,}{'' if each['is_last'] else ' earlier'}",
            _outcome(each, each["meaning"]),
            ", ".join(each["some_job_ids"])
            + (", ..." if each["task_count"] > 3 == len(each["some_job_ids"]) else ""),
        ]
        for each in story["outcomes"]
    ]
    yield from _table(rows[:MAX_OUTCOMES])
    if rest := rows[MAX_OUTCOMES:]:
        yield f"{counted(len(rest), 'more outcome')}, in --format json"


_SPREAD: dict[str, tuple[str, Callable[[float], str]]] = {
    "on_hold_seconds": ("On hold", duration_text),
    "queued_seconds": ("Queued", duration_text),
    "time_limit_seconds": ("Time asked for", duration_text),
    "elapsed_seconds": ("Time used", duration_text),
    "node_count": ("Nodes held", number_text),
    "requested_gpu_count": ("GPUs asked for", number_text),
    "gpu_count": ("GPUs held", number_text),
    "gpu_efficiency": ("GPU use, mean", _percent),
    "gpu_peak_efficiency": ("GPU use, peak", _percent),
    "peak_gpu_memory_bytes": ("GPU memory, peak", size_text),
    "requested_cpu_count": ("CPUs asked for", number_text),
    "cpu_count": ("CPUs held", number_text),
    "cpu_efficiency": ("CPU use, mean", _percent),
    "requested_memory_bytes": ("Memory asked for", size_text),
    "peak_memory_bytes": ("Memory, peak", size_text),
}


def _spread(spread: Record) -> list[str]:
    has_no_gpu = spread.get("gpu_count", {}).get("most") == 0
    rows = [["", "runs", "median", "least", "most"]]
    for name, (label, show) in _SPREAD.items():
        if figure := spread.get(name):
            ends = [f"{show(figure[end])} ({figure[f'{end}_job_id']})" for end in ("least", "most")]
            is_uniform = show(figure["least"]) == show(figure["most"])
            rows.append(
                [
                    label,
                    f"{figure['run_count']:,}",
                    show(figure["median"]),
                    *(["", ""] if is_uniform else ends),
                ]
            )
        elif name not in ("gpu_peak_efficiency", "peak_gpu_memory_bytes") and not (
            name == "gpu_efficiency" and has_no_gpu
        ):
            rows.append([label, "0", "unknown", "", ""])
    return _table(rows)


def _queue(story: Record) -> Iterator[str]:
    for each in story["reasons"][:MAX_OF_A_TOPIC] if story["kind"] == "array" else []:
        yield f"Reason of {counted(each['run_count'], 'run')}: {_reason(each['reason'], each['meaning'])}"
    if not (similar := story["similar"]):
        yield "What similar jobs waited is unknown, since this one has no time of submission."
        return
    count, nodes = similar["gpu_count"], similar["node_count"]
    likeness = [
        f"partition {similar['partition_name'] or 'unknown'}",
        "no GPU" if count == 0 else f"GPUs: {_gpus(count, similar['gpu_model'])}",
        "nodes: unknown" if nodes is None else counted(nodes, "node"),
    ]
    whose = "Jobs like its first part" if story["kind"] == "heterogeneous job" else "Similar jobs"
    yield f"{whose} ({', '.join(likeness)}), within {SIMILAR_DAYS} days of it:"
    has_unstarted = similar["waiting_count"] or similar["abandoned_count"]
    if similar["job_count"]:
        median, most = (duration_text(similar[f"{name}_wait_seconds"]) for name in ("median", "p90"))
        tenth = f", nine in ten within {most}" if similar["job_count"] >= 10 else ""
        yield f"  {counted(similar['job_count'], 'run')} started, after a median of {median} in the queue{tenth}"
    else:
        yield "  no other run started" if has_unstarted else "  there was no other"
    if has_unstarted:
        yield f"  {similar['waiting_count']:,} still waited, and {similar['abandoned_count']:,} ended without starting"


def _no_charge(story: Record) -> str:
    if story["gpu_hours"] == story["cpu_hours"] == 0:
        return "None: it has held nothing."
    return "Unknown: the tables were built without rates."


def _finding(finding: Record) -> str:
    runs = (
        f"{finding['run_count']:,} runs, such as {finding['job_id']}: "
        if finding["run_count"] > 1
        else f"{finding['job_id']}: "
    )
    return f"{runs}{finding['evidence']}. {finding['advice']}."


def _origins(story: Record) -> list[str]:
    rows = []
    for topic, group in itertools.groupby(story["origins"], lambda each: each["topic"]):
        origins, label = list(group), topic[0].upper() + topic[1:]
        for each in origins[:MAX_OF_A_TOPIC]:
            share = f" ({each['run_count']:,} of {story['run_count']:,} runs)"
            rows.append([label, each["text"] + share * (each["run_count"] < story["run_count"])])
        if rest := origins[MAX_OF_A_TOPIC:]:
            rows.append([label, f"{len(rest):,} more, in --format json"])
    return _table(rows)
