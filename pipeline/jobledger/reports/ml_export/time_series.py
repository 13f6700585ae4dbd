"""What the exports with timesteps share: lags, targets, and chunks of whole series."""

from typing import Any, ClassVar

from jobledger.config import Settings
from jobledger.errors import WrongCallError
from jobledger.reports.ml_export.extra_metrics import ExtraMetrics
from jobledger.reports.ml_export.plan import Column, Dataset, Plan, free_names
from jobledger.sources.archive.source import access_of
from jobledger.store.database import Connection, sql_name

VALUES_PER_CHUNK = 15_000_000

_CHUNKS = """
    select min(key), max(key)
    from (select key, (sum(row_count) over (order by key) - row_count) // ? as chunk from ({sizes}) as sizes (key, row_count))
    group by chunk order by chunk
"""
# Columns that the queries use, and a metric of the archive must not hide.
_INNER_NAMES = (
    "archive_key",
    "gpu_index",
    "step",
    "step_seconds",
    "is_in_time",
    "is_slice",
    "latest_epoch",
    "activity",
    "place",
    "shown_run_id",
)


class TimeSeries(Dataset):
    """Its queries define the window `series`, ordered by timestep."""

    identifiers: ClassVar[list[Column]]
    # The features that are known at their own timestep.
    present: ClassVar[list[Column]]
    always_lagged: ClassVar[tuple[str, ...]]
    usual_targets: ClassVar[tuple[str, ...]]
    # Features that are text, and so have no mean.
    classes: ClassVar[tuple[str, ...]]
    qualities: ClassVar[tuple[str, ...]]

    def __init__(self, connection: Connection, settings: Settings, plan: Plan) -> None:
        super().__init__(connection, settings, plan)
        if odd := [quality for quality in plan.qualities if quality not in self.qualities]:
            raise WrongCallError(
                f"These samples are never {odd[0]}. --quality takes {', '.join(self.qualities)}."
            )
        own = [column.name for column in self.present]
        names = free_names(
            (name for name in (*plan.metrics, *plan.targets) if name not in own),
            [*own, *(column.name for column in self.identifiers), *_INNER_NAMES],
        )
        self.extra = ExtraMetrics(names, access_of(settings), self.problems)

    def columns(self) -> list[Column]:
        present = {column.name: column for column in self.present} | {
            metric: Column(
                name,
                "feature",
                self.extra.units.get(metric, ""),
                f"The archive's last {metric} at or before this timestep.",
                "",
                sql_name(name),
            )
            for metric, name in self.extra.columns.items()
        }
        lagged = dict.fromkeys([*self.always_lagged, *self.plan.metrics, *self.plan.targets])
        return [
            *self.identifiers,
            *present.values(),
            *(column for metric in lagged for column in self._past(present[metric])),
            *(_next(present[metric]) for metric in dict.fromkeys(self.plan.targets or self.usual_targets)),
        ]

    def chunks(self, sizes: str) -> list[dict[str, Any]]:
        """The first and the last key of each. `sizes` selects each key and its number of rows."""
        rows = self.connection.execute(_CHUNKS.format(sizes=sizes), [VALUES_PER_CHUNK // len(self.columns())])
        return [{"first": first, "last": last} for first, last in rows.fetchall()]

    def _past(self, column: Column) -> list[Column]:
        name, size = column.name, self.plan.window
        earlier = column._replace(computed_from=f"earlier {name}")
        lags = [
            earlier._replace(
                name=f"{name}_lag_{lag}",
                meaning=f"{name} at timestep - {lag}.",
                sql=_steps_away(column, "lag", lag),
            )
            for lag in range(1, self.plan.lags + 1)
        ]
        mean = earlier._replace(
            name=f"{name}_mean_{size}",
            meaning=f"The mean of {name} over the {size} timesteps before this one, as far as they have samples.",
            sql=f"avg({column.sql}) over (series range between {size} preceding and 1 preceding)",
        )
        return lags if name in self.classes else [*lags, mean]


def _steps_away(column: Column, function: str, steps: int) -> str:
    """NULL in a gap, and never a value from further away. A RANGE frame would say the same, ten times as slowly."""
    cases = " ".join(
        f"when abs(samples.timestep - {function}(samples.timestep, {rows}) over series) = {steps} "
        f"then {function}({column.sql}, {rows}) over series"
        for rows in range(steps, 0, -1)
    )
    return f"case {cases} end"


def _next(column: Column) -> Column:
    return Column(
        f"next_{column.name}",
        "target",
        column.unit,
        f"{column.name} at timestep + 1.",
        f"the next row's {column.name}",
        _steps_away(column, "lead", 1),
    )
