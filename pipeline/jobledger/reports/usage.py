"""Hours by some dimensions, for a period and a selection."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from jobledger.formats.near_names import nearest_hint
from jobledger.formats.numbers import format_hours
from jobledger.reports.totals import ensure_totals
from jobledger.store.database import Connection, sql_name, sql_text

# The column that each choice of --by gives, and its SQL.
DIMENSIONS = {
    "user": ("user_name", "user_name"),
    "group": ("group_name", "group_name"),
    "department": ("department", "department"),
    "account": ("account", "account"),
    "partition": ("partition_name", "partition_name"),
    "gpu": ("gpu_model", "gpu_model"),
    "phase": ("phase", "phase"),
    "cluster": ("cluster", "cluster"),
    "day": ("usage_date", "usage_date"),
    "week": ("week", "date_trunc('week', usage_date)::date"),
    "month": ("month", "strftime(usage_date, '%Y-%m')"),
}
_PERIODS = ("day", "week", "month")
_PLACES = "(select cluster as of_cluster, group_name as of_group, department, from_day, to_day from organisation_history)"
_IS_PLACED = "of_cluster = cluster and of_group = group_name and is_within(usage_date, from_day, to_day)"
_IN_DEPARTMENTS = f"exists (from {_PLACES} where list_contains(?, department) and {_IS_PLACED})"
# Gives a table of days the column `department`.
WITH_DEPARTMENT = f"left join {_PLACES} on {_IS_PLACED}"


@dataclass(frozen=True)
class Selection:
    first_day: date | None = None
    last_day: date | None = None
    clusters: tuple[str, ...] = ()
    users: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    accounts: tuple[str, ...] = ()
    partitions: tuple[str, ...] = ()
    phases: tuple[str, ...] = ()
    departments: tuple[str, ...] = ()

    def names(self) -> dict[str, tuple[str, ...]]:
        """The names asked for, by column."""
        columns = ("cluster", "user_name", "group_name", "account", "partition_name", "phase")
        values = (self.clusters, self.users, self.groups, self.accounts, self.partitions, self.phases)
        return {column: names for column, names in zip(columns, values, strict=True) if names}

    def where(self, *, with_undated: bool = False) -> tuple[str, list[Any]]:
        """A condition on usage_daily, and its parameters."""
        tests: dict[str, Any] = {
            f"list_contains(?, {column})": list(names) for column, names in self.names().items()
        }
        if self.departments:
            tests[_IN_DEPARTMENTS] = list(self.departments)
        for comparison, day in ((">=", self.first_day), ("<=", self.last_day)):
            if day:
                tests[f"coalesce(usage_date {comparison} ?, {with_undated})"] = day
        return " and ".join(["true", *tests]), list(tests.values())

    def where_counted(self, moment: str = "counted_at") -> tuple[str, list[Any]]:
        """A condition on a table of runs, which belong to the local day of their `moment`."""
        condition, parameters = self.where()
        zone = "(select timezone from clusters as zones where zones.cluster = runs.cluster)"
        return condition.replace("usage_date", f"timezone({zone}, {moment})::date"), parameters


class SelectedUsage:
    """Rows, total and caveats from one pass over the days, kept in a temporary table: one per connection."""

    def __init__(self, connection: Connection, selection: Selection, *dimensions: str) -> None:
        self.connection = connection
        self.selection = selection
        self.dimensions = list(dict.fromkeys(dimensions)) or ["gpu"]
        labels = ", ".join(f"{DIMENSIONS[each][1]} as by_{each}" for each in self.dimensions)
        ensure_totals(connection)
        has_days = selection.first_day or selection.last_day or selection.departments
        if has_days or set(dimensions) & {*_PERIODS, "department"}:
            table, charges, has_unknown = "usage_daily", "charges", "gpu_hours is null or cpu_hours is null"
        else:
            table, charges, has_unknown = "usage_totals", "charge_totals", "has_unknown"
        join = WITH_DEPARTMENT if "department" in dimensions else ""
        condition, parameters = selection.where()
        connection.execute(
            f"create or replace temp table selected_usage as select {labels}, gpu_model, "
            f"total(columns('_hours$')), bool_or({has_unknown}) as has_unknown "
            f"from {table} {join} where {condition} group by all",
            parameters,
        )
        self._amounts = _charge_columns(connection)
        if self._amounts:
            connection.execute(
                f"create or replace temp table selected_charges as select {labels}, unit, sum(amount) as amount "
                f"from {charges} {join} where {condition} group by all",
                parameters,
            )

    def rows_query(self) -> str:
        """Periods are in their order, and all else has the largest first."""
        labels = [f"by_{each}" for each in self.dimensions]
        names = ", ".join(f"by_{each} as {DIMENSIONS[each][0]}" for each in self.dimensions)
        order = [f"by_{each}" for each in self.dimensions if each in _PERIODS]
        order += ["gpu_hours desc nulls last", "cpu_hours desc nulls last", *labels]
        keys = ", ".join(labels)
        rows = f"(select {keys}, total(columns('_hours$')) from selected_usage group by {keys})"
        if self._amounts:
            charged = f"select ({keys},) as key, {self._amounts} from selected_charges group by {keys}"
            rows = f"(select * exclude (key) from {rows} left join ({charged}) on key is not distinct from ({keys},))"
        return f"select {names}, * exclude ({keys}) from {rows} order by {', '.join(order)}"

    def total(self) -> tuple[Any, ...]:
        query = "from (select total(columns('_hours$')) from selected_usage)"
        query += f", (select {self._amounts} from selected_charges)" * bool(self._amounts)
        [sums] = self.connection.execute(query).fetchall()
        return "total", *[""] * (len(self.dimensions) - 1), *sums

    def unpriced_caveats(self) -> list[str]:
        return (
            [f"The charges leave out {text}."]
            if (text := unpriced_text(self.connection, self.selection))
            else []
        )

    def caveats(self) -> list[str]:
        """What the selected figures guess or leave out."""
        sums = self.connection.execute(
            """
            select
                sum(gpu_hours) filter (factor_doubt is not null),
                string_agg(distinct gpu_model, ', ' order by gpu_model) filter (factor_doubt is not null),
                sum(gpu_hours) filter (h200_factor is null),
                sum(gpu_hours) filter (weight is null),
                string_agg(distinct gpu_model, ', ' order by gpu_model) filter (weight is null),
                bool_or(has_unknown)
            from selected_usage left join gpu_catalog using (gpu_model)
            """
        ).fetchall()
        [(doubtful, doubtful_models, unrated, unweighted, unweighted_models, has_unknown)] = sums
        caveats = [
            doubtful
            and f"{format_hours(doubtful)} GPU-hours rest on a guessed or disputed H200 factor ({doubtful_models}).",
            unrated
            and f"h200_hours leaves out {format_hours(unrated)} GPU-hours on models without a factor.",
            unweighted
            and f"weighted_gpu_hours leaves out {format_hours(unweighted)} GPU-hours without a weight ({unweighted_models}).",
            has_unknown and "Some runs have unknown hours and are left out; `jobledger status` says which.",
            _undated_caveat(self.connection, self.selection),
            *unmatched_names(self.connection, self.selection),
        ]
        return [caveat for caveat in caveats if caveat]


def _charge_columns(connection: Connection) -> str:
    """SQL for one column for each unit: `cost` for money, and `charge_UNIT` for the others."""
    units = connection.execute(
        "select unit, unit in (select currency from clusters) as is_money from (select distinct unit from charge_totals) "
        "order by is_money desc, unit"
    ).fetchall()
    return ", ".join(
        f"(sum(amount) filter (unit = {sql_text(unit)}))::double as {sql_name('cost' if is_money else f'charge_{unit}')}"
        for unit, is_money in units
    )


def unpriced_hours(connection: Connection, selection: Selection) -> tuple[float | None, float | None] | None:
    """GPU-hours and CPU-hours, if any usage is unpriced."""
    condition, parameters = selection.where()
    query = (
        f"select total(gpu_hours), total(cpu_hours) from unpriced_usage where {condition} having count(*) > 0"
    )
    return connection.execute(query, parameters).fetchone()


def unpriced_text(connection: Connection, selection: Selection) -> str | None:
    if not (hours := unpriced_hours(connection, selection)):
        return None
    gpu, cpu = map(format_hours, hours)
    return f"{gpu} GPU-hours and {cpu} CPU-hours that have no price; the table unpriced_usage says why"


def _undated_caveat(connection: Connection, selection: Selection) -> str | None:
    if not (selection.first_day or selection.last_day):
        return None
    condition, parameters = selection.where(with_undated=True)
    query = f"select count(*), sum(gpu_hours), sum(cpu_hours) from usage_daily where usage_date is null and {condition}"
    [(rows, gpu_hours, cpu_hours)] = connection.execute(query, parameters).fetchall()
    if not rows:
        return None
    return f"Runs with no date are in no period: {format_hours(gpu_hours)} GPU-hours, {format_hours(cpu_hours)} CPU-hours."


def unmatched_names(connection: Connection, selection: Selection) -> list[str]:
    def known(column: str) -> list[str | None]:
        return [
            name for (name,) in connection.execute(f"select distinct {column} from usage_daily").fetchall()
        ]

    return [
        f"No usage has the {column} {name!r}.{nearest_hint(name, known(column))}"
        for column, names in selection.names().items()
        for name in names
        if not connection.execute(f"select 1 from usage_daily where {column} = ? limit 1", [name]).fetchall()
    ]
