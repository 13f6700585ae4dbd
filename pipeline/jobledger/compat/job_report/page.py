"""The report on one job as a page: advice, key figures, and then its use over time."""

from collections.abc import Iterator
from typing import NamedTuple

from jobledger.compat.job_report.charts import job_plots
from jobledger.compat.job_report.figures import Figures, product
from jobledger.compat.job_report.text import report_text
from jobledger.formats.numbers import counted, format_hours
from jobledger.reports.html.page import render_page
from jobledger.reports.job.words import duration_text, number_text, size_text
from jobledger.reports.safe_text import for_terminal
from jobledger.store.database import Connection

# A sampler may start a little before its job does, or stop a little after.
_SLACK_SECONDS = 300
_GPU_COLUMNS = {
    "weighted_gpu_util_percent": ("Mean use", "{:.1f}%"),
    "peak_gpu_util_percent": ("Peak use", "{:.0f}%"),
    "peak_gpu_memory_mib": ("Peak MiB", "{:,.0f}"),
    "energy_kwh": ("kWh", "{:,.3f}"),
}


class Advice(NamedTuple):
    action: str
    reason: str


class Tile(NamedTuple):
    label: str
    figure: str
    detail: str


def report_page(connection: Connection, job: Figures) -> str:
    plots = job_plots(connection, job)
    return render_page(
        "job_report.html",
        {title: plot.chart for title, plot in plots.items()},
        title=for_terminal(f"Job {job.job_id}" if job.job_id else job.flags.csv.name),
        facts=[for_terminal(fact) for fact in _facts(job) if fact],
        advice=[*_gpu_advice(job), *_host_advice(job)],
        unadvised=_unadvised(job),
        notes=[for_terminal(note) for note in [*job.notes, *_clock_notes(job), *_reading_notes(connection)]],
        tiles=list(_tiles(job)),
        captions={title: plot.caption for title, plot in plots.items()},
        gpus=job.gpus,
        gpu_columns={
            name: each
            for name, each in _GPU_COLUMNS.items()
            if any(gpu[name] is not None for gpu in job.gpus)
        },
        text=report_text(job),
    )


def _size(mib: float | None) -> str:
    return size_text(product(mib, 2**20))


def _facts(job: Figures) -> Iterator[str | None]:
    yield job.name
    yield job.node and f"on {job.node}"
    yield ", ".join(dict.fromkeys(gpu["gpu_name"] for gpu in job.gpus if gpu["gpu_name"]))
    if job.start_epoch is not None:
        yield f"from {job.local_time(job.start_epoch):%F %R %Z}"
    yield job.flags.exit_status and f"exit status {job.flags.exit_status}"


def _gpu_advice(job: Figures) -> Iterator[Advice]:
    count, idle_count = job.advice["gpus"], job.idle_gpu_count
    if count is None or not job.gpu_count:
        return
    if not count:
        yield Advice("Request no GPU, or check that the program finds it.", "None was ever busy.")
        return
    idle = f"{idle_count} of {count + idle_count} stayed idle."
    yield Advice(f"Request {counted(count, 'GPU')}.", idle if idle_count else "That is what it had.")
    if not idle_count and (share := job.own_gpu_share) is not None and share < job.run["gpu_efficiency"]:
        yield Advice(
            "Feed the GPU faster, or request a smaller GPU or a slice.", f"Mean use was only {share:.1%}."
        )
    if mib := job.advice["gpu_memory_mib"]:
        reason = _above_peak(job, job.run["peak_gpu_memory_mib"], job.gpu_memory_total_mib)
        yield Advice(f"Choose a GPU with {_size(mib)} or more.", reason)


def _host_advice(job: Figures) -> Iterator[Advice]:
    if count := job.advice["cpus"]:
        held = f"It had {number_text(job.cpu_cores)}. " if job.cpu_cores else ""
        busy = number_text(job.run["high_cpu_percent"] / 100, 1)
        yield Advice(
            f"Request {counted(count, 'CPU')}.", f"{held}In 95% of the samples, it used at most {busy}."
        )
    if gib := job.advised_memory_gib:
        reason = _above_peak(job, job.run["peak_memory_mib"], job.run["allocated_memory_mib"])
        yield Advice(f"Request --mem={gib}G.", reason)


def _above_peak(job: Figures, peak_mib: float, held_mib: float | None) -> str:
    held = f" of {_size(held_mib)}" if held_mib else ""
    return f"The peak was {_size(peak_mib)}{held}, and {job.run['headroom']:.0%} is added."


def _unadvised(job: Figures) -> str:
    nouns = {"gpus": "GPUs", "cpus": "CPUs", "memory_mib": "memory"}
    lacking = [noun for name, noun in nouns.items() if job.advice[name] is None]
    return " or ".join(filter(None, [", ".join(lacking[:-1]), *lacking[-1:]]))


def _clock_notes(job: Figures) -> Iterator[str]:
    if job.first_sample_seconds is None or job.seconds is None:
        return
    overrun_seconds = job.first_sample_seconds + job.run["duration_ms"] / 1000 - job.seconds
    if max(-job.first_sample_seconds, overrun_seconds) > _SLACK_SECONDS:
        yield "Some samples lie outside the job's start and end. If they are the job's own, check --timezone."


def _reading_notes(connection: Connection) -> Iterator[str]:
    """The terminal has had these as warnings, but a page is passed on without them."""
    query = "select message, reject_count from manifest_readings"
    for message, reject_count in connection.execute(query).fetchall():
        if message:
            yield f"About the file: {message}."
        if reject_count:
            yield f"{counted(reject_count, 'line')} of the file could not be read."


def _tiles(job: Figures) -> Iterator[Tile]:
    run, seconds = job.run, job.seconds
    covered = f", which cover {job.coverage:.0%}" if job.coverage is not None and job.coverage < 0.995 else ""
    rounded = 60 * round(seconds / 60) if seconds and seconds > 3600 else seconds
    yield Tile("Duration", duration_text(rounded), counted(run["sample_count"], "sample") + covered)
    if job.gpu_count and job.own_gpus:
        peak = max(gpu["peak_gpu_util_percent"] for gpu in job.own_gpus)
        whose = "one GPU " * (len(job.own_gpus) > 1)
        yield Tile("GPU use, mean", f"{job.own_gpu_share:.1%}", f"{whose}peaked at {peak:.0f}%")
    if job.gpu_count and job.hours:
        used = f"{format_hours(job.used_gpu_hours)} used" if job.own_gpus else "use was not measured"
        yield Tile("GPU-hours held", format_hours(job.hours * job.gpu_count), used)
    if run["peak_gpu_memory_mib"] is not None:
        whole = f"of {_size(job.gpu_memory_total_mib)}" if job.gpu_memory_total_mib else ""
        yield Tile("GPU memory, peak", _size(run["peak_gpu_memory_mib"]), whole)
    if run["weighted_cpu_percent"] is not None:
        mean, peak = (number_text(run[f"{name}_cpu_percent"] / 100, 2) for name in ("weighted", "peak"))
        held = f" of {number_text(job.cpu_cores)}" if job.cpu_cores else ""
        yield Tile("CPUs busy, mean", mean + held, f"peaked at {peak}")
    if job.cpu_cores and job.hours:
        used_hours = job.used_core_hours
        used = "use was not measured" if used_hours is None else f"{format_hours(used_hours)} used"
        yield Tile("CPU-hours held", format_hours(job.hours * job.cpu_cores), used)
    if run["peak_memory_mib"] is not None:
        whole = f"of {_size(run['allocated_memory_mib'])}" if run["allocated_memory_mib"] else ""
        yield Tile("Memory, peak", _size(run["peak_memory_mib"]), whole)
    if run["energy_kwh"] is not None:
        whose = f"of all {len(job.gpus)} in the file" if len(job.gpus) > 1 else ""
        yield Tile(
            "GPU energy", f"{number_text(run['energy_kwh'], 4 if run['energy_kwh'] < 1 else 1)} kWh", whose
        )
