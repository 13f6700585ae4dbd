"""A job's story for the terminal."""

import itertools
from collections.abc import Iterable, Iterator

from jobledger.formats.numbers import counted, format_hours
from jobledger.reports.job.array_text import outcome_lines, spread_lines
from jobledger.reports.job.charge_text import charge_lines
from jobledger.reports.job.queries import Record
from jobledger.reports.job.run_text import run_lines, run_title
from jobledger.reports.job.story import SIMILAR_DAYS
from jobledger.reports.job.words import (
    duration_text,
    gpus_text,
    moment_text,
    reason_text,
    table_lines,
)

MAX_OF_A_TOPIC = 3


def story_lines(story: Record) -> Iterator[str]:
    yield from _heading(story)
    if story["kind"] == "array":
        yield from _section("Tasks", outcome_lines(story))
        yield from _section("Over its runs", spread_lines(story["spread"]))
    else:
        if earlier := story["run_count"] - len(story["runs"]):
            yield from ["", f"{counted(earlier, 'earlier run')} left out here; --format json has them all."]
        for run in story["runs"]:
            yield from _section(run_title(story, run), run_lines(run))
    yield from _section("Queue", _queue(story))
    yield from _section("Charge", list(charge_lines(story["charge"])) or [_no_charge(story)])
    yield from _section("Worth a look", map(_finding, story["findings"]))
    yield from _section("Where the figures come from", _origins(story))
    # Not indented: sbatch reads only lines that begin with #SBATCH.
    yield from ["", "Next time", *story["next_request"]]


def _section(title: str, lines: Iterable[str]) -> list[str]:
    indented = [f"  {line}".rstrip() for line in lines]
    return ["", title, *indented] if indented else []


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
        ended = f", last ended {moment_text(story['ended_at'])}" if story["ended_at"] else ""
        yield f"Submitted {moment_text(story['submitted_at'])}{ended}"


def _queue(story: Record) -> Iterator[str]:
    for each in story["reasons"][:MAX_OF_A_TOPIC] if story["kind"] == "array" else []:
        yield f"Reason of {counted(each['run_count'], 'run')}: {reason_text(each['reason'], each['meaning'])}"
    if not (similar := story["similar"]):
        yield "What similar jobs waited is unknown, since this one has no time of submission."
        return
    count, nodes = similar["gpu_count"], similar["node_count"]
    likeness = [
        f"partition {similar['partition_name'] or 'unknown'}",
        "no GPU" if count == 0 else f"GPUs: {gpus_text(count, similar['gpu_model'])}",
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
    return table_lines(rows)
