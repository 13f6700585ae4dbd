"""Builds, stage by stage, those pieces whose fingerprints are neither in the cache nor in the next database."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

from jobledger.gpus.catalog import devices, model_facts
from jobledger.models.book_tables import BOOK_TABLES, book_select, book_state
from jobledger.models.cache import Contents, Piece
from jobledger.models.dated_tables import DatedTables
from jobledger.models.fingerprint import digest_of
from jobledger.models.graph import SHAPE_ENDING, with_sources
from jobledger.models.id_index import IdIndex
from jobledger.models.periods import DAY_NUMBER, Periods, day_filter
from jobledger.models.ranges import IdRanges
from jobledger.models.scopes import CLOCK_MODEL, DAY, DAYS_MODEL, RANGE, WHOLE, Plan
from jobledger.models.spans import Span
from jobledger.models.stored_inputs import range_readings, raw_schemas, raw_selects
from jobledger.models.tables import EncodedInput, ModelSource, files_select
from jobledger.models.unit import Step, Unit
from jobledger.models.workers import Workers
from jobledger.store.book import load_book
from jobledger.store.mail_log import load_mail_log
from jobledger.store.manifest import Manifest
from jobledger.store.schema import is_viewed
from jobledger.store.warehouse import Warehouse

_DOING = {WHOLE: "Building tables", RANGE: "Building ranges of job ids", DAY: "Summing up periods"}


class Stages:
    def __init__(
        self,
        warehouse: Warehouse,
        manifest: Manifest,
        sources: Sequence[ModelSource],
        inputs: Mapping[str, EncodedInput],
        workers: Workers,
    ) -> None:
        self._manifest, self._inputs, self._workers, self._cache = manifest, inputs, workers, workers.cache
        self._job_ids = [source.job_ids for source in sources if source.job_ids]
        self._book = load_book(warehouse, manifest)
        self._mail = load_mail_log(warehouse, manifest)
        self._files = {file.reading_id: file for file in manifest.files}
        self._raw = {
            f"raw_{table}": select for table, select in raw_selects(warehouse, manifest, sources).items()
        }
        self._whole_states = {name: digest_of(encoded.rows) for name, encoded in inputs.items()} | {
            name: digest_of([part.name for part in manifest.parts if f"raw_{part.table}" == name])
            for name in self._raw
        }
        self._dated = DatedTables(warehouse, manifest, sources)
        self._gpu_names = digest_of(workers.settings.gpus.model_dump_json(), devices(), model_facts())
        self._earlier_pieces = list(self._cache.pieces.values())
        self._fingerprints: dict[tuple[str, Span], str] = {}
        self.index = IdIndex(warehouse, workers, raw_schemas(sources), workers.settings.range_records)
        self.plan = Plan([f"raw_{table}" for ids in self._job_ids for table in ids.tables])
        self.seconds: Counter[str] = Counter()
        self.rebuilt: dict[str, set[Span]] = defaultdict(set)

    def run(self, placed: Contents) -> None:
        """`placed` is what the next database holds already."""
        clocks = self._cache.clocks
        clocks |= {low: (time.time_ns(), True) for low, (_, is_due) in clocks.items() if is_due}
        for stage, targets in self.plan.targets():
            units = [
                self._unit(stage.scope, span, stale)
                for span in self.spans(stage.scope)
                if (stale := [name for name in targets if self._is_stale(name, span, placed)])
            ]
            self.rebuilt[stage.scope].update(unit.span for unit in units)
            for done in self._workers.run(units, _DOING[stage.scope]):
                self.seconds.update(done.seconds)
        for piece in self.pieces(CLOCK_MODEL):
            clocks[piece.span.low] = clocks.get(piece.span.low, (0, False))[0], piece.row_count > 0

    def spans(self, scope: str) -> list[Span]:
        return [Span()] if scope == WHOLE else (self._ranges if scope == RANGE else self._periods).spans

    def fingerprints(self, name: str) -> dict[str, Span]:
        return {self._fingerprint(name, span): span for span in self.spans(self.plan.scopes[name])}

    def pieces(self, name: str) -> list[Piece]:
        return [self._cache.pieces[key] for key in self.fingerprints(name)]

    def unit_for(self, name: str) -> Unit:
        """Sets up what a whole check reads, but for the published tables."""
        unit = Unit(self._cache.folder, Span())
        for table in sorted(self.plan.tables_read[name] - set(self.plan.published)):
            self._supply(unit, WHOLE, table)
        return unit

    @cached_property
    def _ranges(self) -> IdRanges:
        whole_runs = [piece for name in self.plan.whole_runs for piece in self.pieces(name)]
        return IdRanges(self.index, self._manifest, self._job_ids, whole_runs)

    @cached_property
    def _periods(self) -> Periods:
        dated = [
            name
            for name in self.plan.tables
            if self.plan.scopes[name] == RANGE and self.plan.is_read_by(name, DAY)
        ]
        return Periods({name: self.pieces(name) for name in dated}, self._workers.settings.range_records)

    def _is_stale(self, name: str, span: Span, placed: Contents) -> bool:
        key = self._fingerprint(name, span)
        is_placed = name not in self.plan.cached and key in placed.get(name, {})
        return key not in self._cache.pieces and not is_placed

    def _fingerprint(self, name: str, span: Span) -> str:
        """Of all that the piece is built from. The code is not in it, since other code starts with an empty cache."""
        if (name, span) not in self._fingerprints:
            scope, sql = self.plan.scopes[name], self.plan.sql_run_by(name)
            self._fingerprints[name, span] = digest_of(
                name,
                span.low,
                [self._state(table, scope, span) for table in sorted(self.plan.tables_read[name])],
                "identify_gpu(" in sql and self._gpu_names,
                "now()" in sql and self._cache.clocks.get(span.low, (0, False))[0],
            )
        return self._fingerprints[name, span]

    def _state(self, table: str, scope: str, span: Span) -> object:
        """Differs whenever what a model of this scope and span sees of the table does."""
        own_scope = self.plan.scopes.get(table)
        if table in self._dated and scope == RANGE:
            return self._dated.state(table, self._days_of(span))
        if table in self._raw and scope == RANGE:
            raw_name = table.removeprefix("raw_")
            if own_scope == RANGE:
                return self._ranges.raw_state(raw_name, span)
            # A range knows of samples through the rows of their files, which have a memo_key.
            if is_viewed(raw_name):
                return None
        if table == "manifest_readings" and scope == RANGE:
            return digest_of(self._input(table, scope, span).rows)
        if table in BOOK_TABLES:
            return book_state(self._book, self._mail, table, span)
        if table in self._whole_states:
            return self._whole_states[table]
        if own_scope == scope:
            return self._fingerprint(table, span)
        if own_scope == WHOLE:
            [piece] = self.pieces(table)
            is_sliced = scope == RANGE and piece.has_record_id
            return self._ranges.record_state(piece, span) if is_sliced else piece.contents.get(0)
        return self._periods.state(table, span) if scope == DAY else list(self.fingerprints(table))

    def _days_of(self, span: Span) -> Collection[int]:
        return self._cache.pieces[self._fingerprint(DAYS_MODEL, span)].contents.keys()

    def _input(self, name: str, scope: str, span: Span) -> EncodedInput:
        if name == "manifest_readings" and scope == RANGE:
            return range_readings(self._files[each] for each in sorted(self._ranges.reading_ids(span)))
        return self._inputs[name]

    def _unit(self, scope: str, span: Span, stale: Sequence[str]) -> Unit:
        plan, unit, stage = self.plan, Unit(self._cache.folder, span), self.plan.stages[stale[0]]
        needed, read, steps = set(stale), set[str](), []
        for name, query in reversed(plan.queries.items()):
            is_at_hand = (
                name in plan.stages
                and name not in stale
                and (plan.stages[name] != stage or name in plan.cached)
            )
            if name not in needed or is_at_hand:
                continue
            if name.endswith(SHAPE_ENDING):
                query = with_sources(
                    query, [part for part in sorted(query.reads) if self._has_rows(part, scope, span)]
                )
            is_target = name in stale
            steps.append(
                Step(
                    name,
                    f"select found::varchar as found from ({query.sql}\n) as found limit 5"
                    if query.is_check
                    else query.sql,
                    query.is_view,
                    self._fingerprint(name, span) if is_target else None,
                    is_read_later=name in read,
                    with_id_range=is_target and scope == RANGE and query.is_published,
                    hashed_by=self._hashed_by(name) if is_target else None,
                    kept_for=query.kept_for,
                    kept_paths=tuple(self._cache.paths(self._kept(name, span))) if query.kept_for else (),
                )
            )
            needed |= query.reads
            read |= query.reads
        for table in sorted(needed - {step.name for step in steps}):
            self._supply(unit, scope, table, as_table=any(step.kept_for == table for step in steps))
        unit.steps += reversed(steps)
        return unit

    def _supply(self, unit: Unit, scope: str, table: str, *, as_table: bool = False) -> None:
        if table in self._inputs:
            unit.inputs[table] = self._input(table, scope, unit.span)
        else:
            unit.steps.append(Step(table, self._select(table, scope, unit.span), is_view=not as_table))

    def _select(self, table: str, scope: str, span: Span) -> str:
        own_scope = self.plan.scopes.get(table)
        if table in BOOK_TABLES:
            return book_select(self._book, self._mail, table, span)
        if table in self._dated and scope == RANGE:
            return self._dated.select(table, self._days_of(span))
        if table in self._raw:
            is_ranged = own_scope == scope == RANGE
            return (
                self._ranges.raw_select(table.removeprefix("raw_"), span) if is_ranged else self._raw[table]
            )
        pieces = (
            [self._cache.pieces[self._fingerprint(table, span)]] if own_scope == scope else self.pieces(table)
        )
        if (own_scope, scope) == (WHOLE, RANGE) and pieces[0].has_record_id:
            return self._ranges.record_select(pieces[0], span)
        columns = "* exclude (id_range)" if own_scope == RANGE and table in self.plan.published else "*"
        if (own_scope, scope) == (RANGE, DAY):
            paths = self._cache.paths(self._periods.pieces(table, span) or pieces[:1])
            return f"select {columns} {files_select(paths)} where {day_filter(span)}"
        paths = self._cache.paths([piece for piece in pieces if piece.row_count] or pieces[:1])
        return f"select {columns} {files_select(paths)}"

    def _has_rows(self, name: str, scope: str, span: Span) -> bool:
        """Whether a source's model may have any. One that reads no record has none."""
        if name in self._dated and scope == RANGE:
            return bool(self._dated.parts(name, self._days_of(span)))
        if name in self._raw:
            table = name.removeprefix("raw_")
            if self.plan.scopes.get(name) == scope == RANGE:
                return self._ranges.has_rows(table, span)
            # A range has samples only if it has rows of their files.
            is_hidden = scope == RANGE and is_viewed(table)
            return not is_hidden and any(part.table == table for part in self._manifest.parts)
        if name in self._inputs:
            return False
        if name in self.plan.stages and self.plan.scopes[name] == WHOLE != scope:
            return self._state(name, scope, span) is not None
        return any(self._has_rows(each, scope, span) for each in self.plan.tables_read[name])

    def _hashed_by(self, name: str) -> str | None:
        scope = self.plan.scopes[name]
        if scope == WHOLE and (self.plan.is_read_by(name, RANGE) or self.plan.is_read_by(name, DAY)):
            return "0"
        is_dated = name == DAYS_MODEL or (scope == RANGE and self.plan.is_read_by(name, DAY))
        return DAY_NUMBER if is_dated else None

    def _kept(self, name: str, span: Span) -> list[Piece]:
        return [
            piece
            for piece in self._earlier_pieces
            if piece.table == name and piece.row_count and piece.span.overlaps(span)
        ]
