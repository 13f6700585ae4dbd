"""What to export, and the columns that this gives."""

import re
from dataclasses import dataclass, field
from datetime import date
from typing import Literal, NamedTuple

from jobledger.models.graph import column_meaning
from jobledger.store.database import sql_name

SPLITS = ("train", "validation", "test")


@dataclass(frozen=True)
class Plan:
    split: str = "job"
    shares: tuple[float, ...] = (0.7, 0.15, 0.15)
    seed: int = 0
    lags: int = 3
    window: int = 5
    # The column of each extra metric, by the metric's name in the archive.
    metrics: dict[str, str] = field(default_factory=dict)
    clusters: tuple[str, ...] = ()
    qualities: tuple[str, ...] = ()
    first_day: date | None = None
    last_day: date | None = None


class Column(NamedTuple):
    name: str
    role: Literal["identifier", "feature", "target"]
    unit: str
    meaning: str
    computed_from: str
    sql: str


def metric_columns(metrics: tuple[str, ...]) -> dict[str, str]:
    """A metric keeps its name as its column, unless that is taken or is no plain name."""
    taken = {column.name for column in columns(Plan(lags=64), {})}
    named: dict[str, str] = {}
    for metric in metrics:
        name = re.sub(r"\W", "_", metric, flags=re.ASCII).lower()
        while name in taken or name in ("archive_key", "split") or not name[:1].isalpha():
            name = f"metric_{name}"
        named.setdefault(metric, name)
        taken.add(name)
    return named


_IDENTIFIERS = "cluster job_id started_at user_name subcluster hostname sampled_at quality"
# The columns of roofline_samples that are known at their own timestep, with units and what they derive from.
_PRESENT = [
    ("timestep", "", ""),
    ("node_count", "", ""),
    ("is_shared", "", ""),
    ("gflops", "GFLOP/s", ""),
    ("gbytes_per_s", "GB/s", ""),
    ("simd_peak_gflops", "GFLOP/s", ""),
    ("peak_gbytes_per_s", "GB/s", ""),
    ("arith_intensity", "flop/byte", "gflops, gbytes_per_s"),
    ("attainable_gflops", "GFLOP/s", "arith_intensity, the peaks"),
    ("roof_fraction", "fraction", "gflops, attainable_gflops"),
    ("bound", "", "arith_intensity, the peaks"),
]
_RATES = {"gflops": "GFLOP/s", "gbytes_per_s": "GB/s"}


def columns(plan: Plan, metric_units: dict[str, str]) -> list[Column]:
    """Their SQL reads the window `series`: one node of one job, by timestep. Ranges leave a gap NULL."""

    def stored(name: str, role: Literal["identifier", "feature"], unit: str = "", origin: str = "") -> Column:
        return Column(name, role, unit, column_meaning("roofline_samples", name) or "", origin, name)

    found = [stored(name, "identifier") for name in _IDENTIFIERS.split()]
    found += [stored(name, "feature", unit, origin) for name, unit, origin in _PRESENT]
    for metric, name in plan.metrics.items():
        meaning = f"The node's last {metric} at or before this timestep."
        found.append(Column(name, "feature", metric_units.get(metric, ""), meaning, "", sql_name(name)))
    for rate, unit in _RATES.items():
        for lag in range(1, plan.lags + 1):
            sql = f"first({rate}) over (series range between {lag} preceding and {lag} preceding)"
            found.append(
                Column(
                    f"{rate}_lag_{lag}",
                    "feature",
                    unit,
                    f"{rate} at timestep - {lag}.",
                    f"earlier {rate}",
                    sql,
                )
            )
        meaning = f"The mean of {rate} over the {plan.window} timesteps before this one, as far as they have samples."
        sql = f"avg({rate}) over (series range between {plan.window} preceding and 1 preceding)"
        found.append(Column(f"{rate}_mean_{plan.window}", "feature", unit, meaning, f"earlier {rate}", sql))
    for name, unit in (_RATES | {"bound": ""}).items():
        sql = f"first({name}) over (series range between 1 following and 1 following)"
        found.append(
            Column(f"next_{name}", "target", unit, f"{name} at timestep + 1.", f"the next row's {name}", sql)
        )
    return found
