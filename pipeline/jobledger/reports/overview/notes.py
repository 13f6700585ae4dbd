"""What the report's figures leave out or guess, in words for its readers."""

from collections.abc import Iterator

from jobledger.formats.numbers import format_hours
from jobledger.reports.overview.queries import Queries
from jobledger.reports.overview.scope import Scope
from jobledger.reports.usage import unpriced_hours


def notes_of(scope: Scope, queries: Queries) -> Iterator[str]:
    [left] = queries.run("left_out").records()
    if unpriced := unpriced_hours(scope.connection, scope.selection):
        yield f"The cost leaves out {_hours(*unpriced)} that have no price."
    if left["has_other_units"]:
        yield "The cost leaves out what is charged in other units than money."
    if left["has_unknown"]:
        yield "Some runs have unknown hours, and are left out."
    if left["undated_count"]:
        undated = _hours(left["undated_gpu_hours"], left["undated_cpu_hours"])
        yield f"Runs with no date have {undated}. They are in no chart, and count only in a report on all time."
    for column, sentence in {
        "inferred_gpu_hours": "{} GPU-hours are inferred from logs or samples, and not from a scheduler's records.",
        "doubtful_gpu_hours": "{} GPU-hours rest on a guessed or disputed H200 factor.",
        "unrated_gpu_hours": "H200-equivalents leave out {} GPU-hours on models without a factor.",
        "unpowered_gpu_hours": "Energy leaves out {} GPU-hours on models of unknown power.",
        "node_measured_kwh": "{} kWh are sacct's, for whole nodes: too much for jobs that shared one.",
        "kwh_without_carbon": "Carbon leaves out {} kWh whose grid intensity is not known.",
    }.items():
        if left[column]:
            yield sentence.format(format_hours(left[column]))
    if left["overfull_hour_count"] and not scope.is_private:
        yield f"In {left['overfull_hour_count']:,} hours, jobs held more GPUs of a model than its stated capacity."


def _hours(gpu_hours: float | None, cpu_hours: float | None) -> str:
    of_cpus = f"{format_hours(cpu_hours)} CPU-hours"
    return of_cpus if gpu_hours == 0 else f"{format_hours(gpu_hours)} GPU-hours and {of_cpus}"
