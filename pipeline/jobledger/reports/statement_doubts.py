"""What the author of a statement should check: hours that may count twice, may be too few, or may not be the project's."""

from collections.abc import Iterator
from typing import Any

from jobledger.formats.numbers import counted, format_hours
from jobledger.models.tables import column_types
from jobledger.reports.usage import Selection
from jobledger.store.database import Connection

_RUNS = """
    create temp table stated_runs as
    select *, coalesce(started_at < max(until) over earlier or until > lead(started_at) over in_order, false) as is_overlapping
    from (
        select runs.*, path, kinds, has_node_range, started_at + to_seconds(elapsed_seconds) as until
        from (from jobs as runs where gpu_hours > 0 and {condition}) as runs
        left join (
            select
                run_id, min(path) as path, min(kinds) as kinds,
                bool_or(contains(evidence, ' x the fewest nodes of ')) as has_node_range
            from log_jobs group by run_id
        ) using (run_id)
    )
    window
        in_order as (order by started_at, run_id),
        earlier as (in_order rows between unbounded preceding and 1 preceding)
"""


def doubts(connection: Connection, selection: Selection, *, with_exports: bool) -> Iterator[str]:
    # The first release read no trackers, and assumed nothing.
    if "kinds" not in column_types(connection, "log_jobs"):
        return
    condition, parameters = selection.where_counted("started_at")
    # Of a warehouse's many runs, only the logged ones can be in doubt.
    condition += " and run_id in (select run_id from log_jobs)" * (not with_exports)
    connection.execute(_RUNS.format(condition=condition), parameters)

    def found(test: str, name: str = "path") -> tuple[Any, ...] | None:
        return connection.execute(
            f"select count(*), sum(gpu_hours), array_to_string(max_by({name}, (gpu_hours, run_id), 3), ', '), "
            f"count(*) filter (is_overlapping) from stated_runs where {test} having count(*) > 0"
        ).fetchone()

    def sized(runs: tuple[Any, ...]) -> str:
        return f"{format_hours(runs[1])} GPU-hours in {counted(runs[0], 'run')}"

    if assumed := found("assumption = 'gpu_count'"):
        twice = f" {assumed[3]:,} of them ran beside another run, and count twice if they shared its GPUs."
        yield f"Check: {sized(assumed)} rest on assumed GPUs; the largest: {assumed[2]}.{twice * bool(assumed[3])}"
    if ranged := found("has_node_range and source = 'log'"):
        yield (
            f"Check: {sized(ranged)} asked for a range of nodes, and count with the fewest; the largest: {ranged[2]}. "
            "An export of sacct says how many they got."
        )
    if (undated := found("kinds = ['trainer']")) and found(
        "not list_contains(kinds, 'trainer') or len(kinds) > 1"
    ):
        yield f"Check: {sized(undated)} come from Trainer folders alone, and may repeat a logged job: {undated[2]}."
    if with_exports and (unlogged := found("path is null", "job_id")):
        yield f"Check: {sized(unlogged)} of the export count, but have no file in the project; the largest jobs: {unlogged[2]}."
