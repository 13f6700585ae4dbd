"""The SQL files as a graph. What a model depends on is read from its own SQL."""

import itertools
import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

from jobledger.shipped_files import SQL_FOLDER

MODEL_LAYERS = ("staging", "core", "marts")
SITE_LAYER = "site"
_PRIVATE_PREFIXES = ("stg_", "int_")
_NOT_CODE = re.compile(r"--.*|'[^']*'|distinct from")
_TABLE = re.compile(r"\b(?:from|join)\s+(\w+)\b(?![(.])")
_OWN_NAME = re.compile(r"(?m)^(?:with (?:recursive )?)?(\w+)(?: \([\w, ]+\))? as (?:materialized )?\(")


@dataclass(frozen=True)
class Query:
    """One file: a model, or a check that passes when it selects no row."""

    name: str
    layer: str
    sql: str
    description: str
    reads: frozenset[str]

    @property
    def is_published(self) -> bool:
        return not self.name.startswith(_PRIVATE_PREFIXES)

    @property
    def is_view(self) -> bool:
        return "Kept as a view." in self.description and self.layer != SITE_LAYER

    @property
    def checked_model(self) -> str:
        return self.description.partition("Checks: ")[2].partition(" ")[0]


@cache
def load_models() -> dict[str, Query]:
    """Every model, after those that it reads."""
    models = {query.name: query for layer in MODEL_LAYERS for query in _load_layer(layer)}
    graph = {name: sorted(model.reads & models.keys()) for name, model in models.items()}
    return {name: models[name] for name in TopologicalSorter(graph).static_order()}


@cache
def load_checks() -> list[Query]:
    return _load_layer("checks")


def models_needed_for(names: Iterable[str]) -> list[Query]:
    """The named models and all that they read, in order."""
    needed = set(names)
    for model in reversed(load_models().values()):
        if model.name in needed:
            needed |= model.reads
    return [model for model in load_models().values() if model.name in needed]


def read_sql(name: str) -> str:
    return (SQL_FOLDER / name).read_text(encoding="utf-8")


@cache
def _meanings() -> dict[str, dict[str, str]]:
    return tomllib.loads(read_sql("columns.toml"))


def column_meaning(table: str, column: str) -> str | None:
    return _meanings().get(table, {}).get(column) or _meanings()["all"].get(column)


def _load_layer(layer: str) -> list[Query]:
    return [load_query(path, layer) for path in sorted((SQL_FOLDER / layer).glob("*.sql"))]


def load_query(path: Path, layer: str) -> Query:
    """DuckDB's parser would add a third of a second to every command. A test holds this to the same answers."""
    sql = path.read_text(encoding="utf-8-sig", errors="replace")
    code = _NOT_CODE.sub(" ", sql).lower()
    header = itertools.takewhile(lambda line: line.startswith("--"), sql.splitlines())
    description = " ".join(line.removeprefix("--").strip() for line in header)
    return Query(
        path.stem, layer, sql, description, frozenset(_TABLE.findall(code)) - set(_OWN_NAME.findall(code))
    )
