"""What speaks against closing a month."""

from collections.abc import Iterator, Mapping
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from jobledger.config import Settings
from jobledger.day_ranges import as_ranges, days_in, next_month, range_text
from jobledger.formats.numbers import counted, format_hours
from jobledger.reports.billing import unpriced_lines
from jobledger.reports.freshness import known_days
from jobledger.reports.usage import Selection
from jobledger.sources.registry import SOURCES
from jobledger.store.database import Connection, sql_text
from jobledger.store.manifest import Manifest

_WHOLE_SOURCES = [label for source in SOURCES for label in source.lists_every_job_as]
_TERM_COLUMNS = {"qos": "qos", "partition": "partition_name", "account": "account", "state": "state"}
_DAY = timedelta(1)


class MonthCheck:
    def __init__(self, connection: Connection, manifest: Manifest, settings: Settings, month: date) -> None:
        self._connection, self._settings = connection, settings
        self._is_pulled = {
            name for file in manifest.files if file.path in manifest.pulls for name in file.clusters
        }
        self._first, self._last = month, next_month(month) - _DAY
        self._known: Mapping[str, set[date]] = known_days(connection, manifest, _WHOLE_SOURCES)

    def obstacles(self) -> Iterator[str]:
        """Each stops the closing, unless it is forced."""
        zones = [zone for (zone,) in self._connection.execute("select timezone from clusters").fetchall()]
        today = min((datetime.now(ZoneInfo(zone)).date() for zone in zones), default=date.today())
        if today <= self._last:
            yield f"It is not over: its last day is {self._last}."
        else:
            yield from self._gaps()
            for cluster, is_running in self._ending_with_month().items():
                if is_running:
                    yield f"{cluster} has missing hours: its data ends on {self._last}, with jobs still running. Export it again."
        if not self._settings.cost.rates:
            yield "The settings have no rates, so all usage is unpriced. List them under [cost]."
        yield from unpriced_lines(self._connection, Selection(self._first, self._last))

    def warnings(self) -> Iterator[str]:
        for cluster, days in self._known.items():
            if self._first < min(days) <= self._last:
                yield f"The data of {cluster} begins on {min(days)}. Earlier runs that come later will be adjustments."
        for cluster, is_running in self._ending_with_month().items():
            if not is_running:
                yield f"The data of {cluster} ends on {self._last}. If it was exported on that day, some may be missing."
        yield from self._without_end()
        yield from self._doubtful_charges()
        [(undated, ungrouped, gpu_hours)] = self._connection.execute(
            """
            select
                count(distinct run_id) filter (usage_date is null),
                count(distinct run_id) filter (usage_date is not null),
                coalesce(sum(quantity) filter (usage_date is null and basis = 'gpu_hour'), 0)::double
            from charges
            where usage_date is null or (group_name is null and usage_date between ? and ?)
            """,
            [self._first, self._last],
        ).fetchall()
        if undated:
            yield f"No invoice has the {counted(undated, 'run')} without a date ({format_hours(gpu_hours)} GPU-hours)."
        if ungrouped:
            yield f"An invoice without a group has the {counted(ungrouped, 'run')} without an account."

    def _ending_with_month(self) -> dict[str, bool]:
        """The clusters whose exports show nothing after the last day, and whether that day has a running job."""
        rows = self._connection.execute(
            """
            select cluster, bool_or(state = 'RUNNING' and usage_date = $last) is true from usage_outcomes
            where usage_date >= $last group by cluster having max(usage_date) = $last order by cluster
            """,
            {"last": self._last},
        ).fetchall()
        return {
            name: is_running
            for name, is_running in rows
            if name in self._known and name not in self._is_pulled
        }

    def _doubtful_charges(self) -> Iterator[str]:
        cost = self._settings.cost
        doubts = {
            f"bool_or({column} is null)": f"no {key}, so no rate or factor for one applies"
            for key, column in _TERM_COLUMNS.items()
            if any(getattr(each, key, None) for each in [*cost.rates, *cost.factors])
        }
        if cost.currency in cost.units() and len(cost.units()) > 1:
            doubts[f"not bool_or(unit = {sql_text(cost.currency)})"] = (
                "no charge in money, only in another unit"
            )
        for test, doubt in doubts.items():
            runs = f"select min(job_id) as job_id from charges where usage_date between ? and ? group by run_id having {test}"
            query = f"select count(*), min(job_id) from ({runs})"
            [(count, job_id)] = self._connection.execute(query, [self._first, self._last]).fetchall()
            if count:
                yield f"{counted(count, 'run')}, such as job {job_id}, with {doubt}."

    def _gaps(self) -> Iterator[str]:
        has_usage = self._connection.execute(
            "select 1 from usage_daily where usage_date between ? and ? limit 1", [self._first, self._last]
        ).fetchall()
        month_before = (self._first - _DAY).replace(day=1)
        # A cluster that has been silent for a whole month is taken to be retired.
        running = {
            name: days
            for name, days in self._known.items()
            if min(days) <= self._last and max(days) >= month_before
        }
        if not (has_usage or running):
            yield "All its days are missing: the warehouse has no data for it."
        for cluster, days in running.items():
            if missing := days_in([(max(self._first, min(days)), self._last)]) - days:
                named = ", ".join(map(range_text, as_ranges(missing)))
                yield (
                    f"{cluster} has missing days, on which no job ended: {named}. Give their accounting files to --jobs."
                    if self._is_of_other_scheduler(cluster)
                    else f"{cluster} has missing days, which were not pulled and on which no job ended: {named}. "
                    "Export them, or use `run --pull --from DAY --to DAY`."
                )

    def _is_of_other_scheduler(self, cluster: str) -> bool:
        """By the last run that had ended when the month did, since a cluster may have moved to Slurm."""
        query = "select arg_max(is_slurm, ended_at) from jobs where cluster = ? and ended_at < ? and list_contains(?, source)"
        [(is_slurm,)] = self._connection.execute(
            query, [cluster, self._last + _DAY, _WHOLE_SOURCES]
        ).fetchall()
        return is_slurm is False

    def _without_end(self) -> Iterator[str]:
        rows = self._connection.execute(
            """
            select cluster, count(*), min(job_id) from jobs inner join clusters using (cluster)
            where not is_slurm and not is_finished and timezone(timezone, started_at)::date <= ?
            group by cluster order by cluster
            """,
            [self._last],
        ).fetchall()
        for cluster, count, job_id in rows:
            yield (
                f"{cluster} has {counted(count, 'run')}, such as job {job_id}, with a start but no end yet. "
                "Their hours in this month will be adjustments."
            )
