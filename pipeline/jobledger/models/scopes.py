"""Which models are built for each range of job ids, which for each period of days, and which as a whole.

A header may say `Scope: range`, `day` or `whole`. Without one, a model that reads a range is itself built by range,
unless it is a mart or a check: those add up, so they are whole. A view is worked out wherever it is read.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from jobledger.models.graph import Query, load_checks, load_models

WHOLE, RANGE, DAY = "whole", "range", "day"
# Where this has rows, the range's figures depend on the time of the build.
CLOCK_MODEL = "_future_runs"
# Its days choose what the range sees of the raw tables that are kept by day.
DAYS_MODEL = "_run_days"

_RUNS_PREFIX = "_runs_from_"
_FOLDERS_BY_RANGE = ("sources", "ledger", "use")


class Stage(NamedTuple):
    """Models of one scope that can be built together. Whole ones have the even levels."""

    level: int
    scope: str


class Plan:
    def __init__(self, ranged_tables: Collection[str]) -> None:
        self.queries: dict[str, Query] = {}
        self.scopes = dict.fromkeys(ranged_tables, RANGE)
        # Through views, down to tables, raw tables and inputs.
        self.tables_read: dict[str, frozenset[str]] = {}
        self._sql: dict[str, str] = {}
        # The runs of sources that are built whole. Their ids decide which range sees each.
        self.whole_runs: list[str] = []
        for query in [*load_models().values(), *load_checks()]:
            self._add(query)
        # These judge the new database itself.
        self.last_checks = [check for check in load_checks() if self.scopes[check.name] == WHOLE]
        self.tables = [
            name
            for name, query in self.queries.items()
            if not query.is_view and not (query.is_check and self.scopes[name] == WHOLE)
        ]
        self.published = [name for name in self.tables if self.queries[name].is_published]
        self.readers = {
            name: [reader for reader in self.tables if name in self.tables_read[reader]]
            for name in self.tables
        }
        self.stages = self._stages()
        self.cached = {name for name in self.tables if self._is_needed_later(name)}

    def targets(self) -> list[tuple[Stage, list[str]]]:
        """What each stage leaves behind, in the order of building."""
        by_stage = defaultdict(list)
        for name in self.tables:
            if name in self.cached or name in self.published:
                by_stage[self.stages[name]].append(name)
        return sorted(by_stage.items())

    def sql_run_by(self, name: str) -> str:
        """Its own, and that of the views below it."""
        return self._sql[name]

    def is_read_by(self, name: str, scope: str) -> bool:
        return any(self.scopes[reader] == scope for reader in self.readers[name])

    def _add(self, query: Query) -> None:
        views = {name for name in query.reads if name in self.queries and self.queries[name].is_view}
        read = (query.reads - views).union(*(self.tables_read[view] for view in views))
        self._sql[query.name] = query.sql + "".join(self._sql[view] for view in views)
        follows_ranges = query.folder[0] in _FOLDERS_BY_RANGE and not query.is_check
        is_ranged = follows_ranges and any(self.scopes.get(name) == RANGE for name in read)
        scope = query.scope or (RANGE if is_ranged else WHOLE)
        if query.name.startswith(_RUNS_PREFIX) and scope == WHOLE:
            query = replace(query, is_view=False)
            self.whole_runs.append(query.name)
        if query.is_check:
            query = replace(query, is_published=False)
        self.queries[query.name], self.scopes[query.name], self.tables_read[query.name] = query, scope, read

    def _stages(self) -> dict[str, Stage]:
        """As early as can be; but a table that only serves others of its scope waits for the first of them."""
        stages: dict[str, Stage] = {}
        for name in self.tables:
            scope = self.scopes[name]
            earlier = [stages[each] for each in self.tables_read[name] if each in stages]
            level = max((stage.level + (stage.scope != scope) for stage in earlier), default=0)
            stages[name] = Stage(level + (level % 2 == (scope == WHOLE)), scope)
        for name in reversed(self.tables):
            later = [stages[reader] for reader in self.readers[name]]
            if (
                later
                and name not in self.published
                and {stage.scope for stage in later} == {self.scopes[name]}
            ):
                stages[name] = min(later)
        return stages

    def _is_needed_later(self, name: str) -> bool:
        query = self.queries[name]
        is_checked = any(name in self.tables_read[check.name] for check in self.last_checks)
        return (
            any(self.stages[reader] != self.stages[name] for reader in self.readers[name])
            or (is_checked and not query.is_published)
            or query.is_check
            or bool(query.kept_for)
            or name in (CLOCK_MODEL, DAYS_MODEL)
        )
