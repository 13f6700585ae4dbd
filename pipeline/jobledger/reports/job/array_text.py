"""An array: how its tasks ended, and how their figures are spread."""

from collections.abc import Callable, Iterator

from jobledger.formats.numbers import counted
from jobledger.reports.job.queries import Record
from jobledger.reports.job.words import (
    duration_text,
    number_text,
    outcome_text,
    percent_text,
    size_text,
    table_lines,
)

MAX_OUTCOMES = 10


def outcome_lines(story: Record) -> Iterator[str]:
    rows = [
        [
            f"{each['task_count']:,}{'' if each['is_last'] else ' earlier'}",
            outcome_text(each, each["meaning"]),
            ", ".join(each["some_job_ids"])
            + (", ..." if each["task_count"] > 3 == len(each["some_job_ids"]) else ""),
        ]
        for each in story["outcomes"]
    ]
    yield from table_lines(rows[:MAX_OUTCOMES])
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
    "gpu_efficiency": ("GPU use, mean", percent_text),
    "gpu_peak_efficiency": ("GPU use, peak", percent_text),
    "peak_gpu_memory_bytes": ("GPU memory, peak", size_text),
    "requested_cpu_count": ("CPUs asked for", number_text),
    "cpu_count": ("CPUs held", number_text),
    "cpu_efficiency": ("CPU use, mean", percent_text),
    "requested_memory_bytes": ("Memory asked for", size_text),
    "peak_memory_bytes": ("Memory, peak", size_text),
}


def spread_lines(spread: Record) -> list[str]:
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
    return table_lines(rows)
