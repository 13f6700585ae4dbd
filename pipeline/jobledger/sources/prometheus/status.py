"""Prometheus' lines in what `run` and `status` print."""

from datetime import date, timedelta
from typing import NamedTuple

from jobledger.formats.numbers import counted
from jobledger.store.database import Connection

MAX_LAG = timedelta(days=3)


class _Held(NamedTuple):
    days: list[date]
    run_count: int


def summary(connection: Connection) -> list[str]:
    if not (held := _held(connection)):
        return []
    days = f"{counted(len(held.days), 'day')}, {held.days[0]} to {held.days[-1]}"
    return [f"Prometheus: {days}; {counted(held.run_count, 'run')} measured"]


def findings(connection: Connection) -> list[str]:
    if not (held := _held(connection)):
        return []
    lines = []
    [(last_day,)] = connection.execute(
        "select max(last_day) from usage_totals where gpu_hours > 0"
    ).fetchall()
    if last_day and last_day - held.days[-1] > MAX_LAG:
        lines.append(
            f"Prometheus' samples end on {held.days[-1]}, and it keeps the later ones only for its retention."
        )
    if not held.run_count:
        lines.append(
            "None of Prometheus' samples fits a run. Load the jobs of those days, with JobIDRaw and NodeList, "
            "and check job_label, host_label and cluster under [prometheus]."
        )
    return lines


def _held(connection: Connection) -> _Held | None:
    days = connection.execute(
        "select distinct right(path, 10)::date as day from source_files "
        "where kind = 'prometheus' and record_count > 0 order by day"
    ).fetchall()
    if not days:
        return None
    [(run_count,)] = connection.execute(
        "select count(distinct run_id) from gpu_use where source = 'prometheus'"
    ).fetchall()
    return _Held([day for (day,) in days], run_count)
