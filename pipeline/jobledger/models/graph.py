"""The SQL files as a graph. What a model depends on is read from its own SQL."""

import itertools
import json
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from jobledger.errors import JobledgerError
from jobledger.shipped_files import SQL_FOLDER
from jobledger.store.database import Connection, new_connection

MODEL_LAYERS = ("staging", "core", "marts")
_PRIVATE_PREFIXES = ("stg_", "int_")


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
        return "Kept as a view." in self.description

    @property
    def checked_model(self) -> str:
        return self.description.rpartition("Checks: ")[2].strip()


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
    with new_connection() as connection:
        return [_load(path, connection) for path in sorted((SQL_FOLDER / layer).glob("*.sql"))]


def _load(path: Path, connection: Connection) -> Query:
    sql = path.read_text(encoding="utf-8")
    [(serialized,)] = connection.execute("select json_serialize_sql(?)", [sql]).fetchall()
    tree = json.loads(serialized)
    if tree["error"] or len(tree["statements"]) != 1:
        raise JobledgerError(f"{path} is not one select: {tree.get('error_message', 'it has several')}")
    nodes = list(_nodes(tree))
    tables = {node["table_name"] for node in nodes if node.get("type") == "BASE_TABLE"}
    own_names = {entry["key"] for node in nodes for entry in node.get("cte_map", {}).get("map", [])}
    header = itertools.takewhile(lambda line: line.startswith("--"), sql.splitlines())
    description = " ".join(line.removeprefix("--").strip() for line in header)
    return Query(path.stem, path.parent.name, sql, description, frozenset(tables - own_names))


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    waiting = [tree]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            yield value
            waiting += value.values()
        elif isinstance(value, list):
            waiting += value
