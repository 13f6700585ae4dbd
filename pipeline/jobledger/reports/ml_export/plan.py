"""What to export, and what every kind of export has."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import Any, ClassVar, Literal, NamedTuple

from jobledger.config import Settings
from jobledger.models.graph import column_meaning
from jobledger.reports.totals import require_tables
from jobledger.store.database import Connection, sql_name

SPLITS = ("train", "validation", "test")
Role = Literal["identifier", "feature", "target"]


@dataclass(frozen=True)
class Plan:
    split: str = "job"
    shares: tuple[float, ...] = (0.7, 0.15, 0.15)
    seed: int = 0
    lags: int = 3
    window: int = 5
    metrics: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    qualities: tuple[str, ...] = ()
    source: str | None = None
    step_seconds: int | None = None
    workers: int | None = None
    clusters: tuple[str, ...] = ()
    first_day: date | None = None
    last_day: date | None = None
    # The secret of the pseudonyms, if names are to be hidden.
    key: bytes | None = field(default=None, repr=False)


class Column(NamedTuple):
    name: str
    role: Role
    unit: str
    meaning: str
    computed_from: str
    sql: str


class Dataset(ABC):
    """One kind of export. It reads the temporary table `split_jobs`."""

    title: ClassVar[str]
    grain: ClassVar[str]
    cautions: ClassVar[str]
    # What to say when it has no job.
    absence: ClassVar[str]

    def __init__(self, connection: Connection, settings: Settings, plan: Plan) -> None:
        self.connection, self.settings, self.plan = connection, settings, plan
        # What is left out or NULL, and for how many jobs.
        self.problems: Counter[str] = Counter()
        # For the user and the card.
        self.warnings: list[str] = []

    @abstractmethod
    def keep_own_jobs(self) -> None:
        """Deletes the others from `split_jobs`."""

    @abstractmethod
    def columns(self) -> list[Column]:
        """Some units are known only once the rows have been read."""

    @abstractmethod
    def queries(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """With their parameters. Each selects `split`, `is_kept` and the columns."""

    def admit_older_tables(self) -> None:
        require_tables(self.connection, "gpu_series")

    def count_problem(self, problem: str, query: str) -> None:
        [(job_count,)] = self.connection.execute(query).fetchall()
        if job_count:
            self.problems[problem] += job_count

    def select_list(self) -> str:
        return ", ".join(f"{column.sql} as {sql_name(column.name)}" for column in self.columns())


def stored(table: str, name: str, role: Role, unit: str = "", origin: str = "") -> Column:
    return Column(name, role, unit, column_meaning(table, name) or "", origin, name)


def of_run(name: str, role: Role) -> Column:
    return stored("jobs", name, role)._replace(sql=f"jobs.{name}")


def free_names(texts: Iterable[str], taken: Iterable[str]) -> dict[str, str]:
    """A text is its own column's name, unless that is taken, is no plain name or could be a derived column's."""
    used, named = {*taken, "split", "is_kept"}, {}
    for text in dict.fromkeys(texts):
        name = re.sub(r"\W", "_", text, flags=re.ASCII).lower()
        name += "_" if re.search(r"_(lag|mean)_\d+$", name) else ""
        while name in used or not name[:1].isalpha() or name.startswith("next_"):
            name = f"metric_{name}"
        named[text] = name
        used.add(name)
    return named
