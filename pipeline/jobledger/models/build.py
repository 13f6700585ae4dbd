"""A database in which models can run, and a way to run a few of them without publishing."""

from collections import ChainMap
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager

import duckdb

from jobledger.config import Settings
from jobledger.errors import JobledgerError, cause_of
from jobledger.gpus.site import SiteGpus
from jobledger.models.book_tables import BOOK_TABLES, book_select
from jobledger.models.charging import formula_macro
from jobledger.models.graph import macros_sql, models_needed_for
from jobledger.models.site_inputs import define_functions, site_inputs
from jobledger.models.spans import Span
from jobledger.models.stored_inputs import manifest_inputs, raw_selects
from jobledger.models.tables import EncodedInput, ModelSource, create_encoded, encode
from jobledger.models.unit import definition, naming_errors
from jobledger.store.database import Connection, scratch_connection
from jobledger.store.mail_log import MailLog
from jobledger.store.manifest import Manifest
from jobledger.store.warehouse import Warehouse


def all_inputs(
    manifest: Manifest, settings: Settings, sources: Sequence[ModelSource]
) -> dict[str, EncodedInput]:
    inputs = [manifest_inputs(manifest, settings, sources), site_inputs(settings, SiteGpus(settings))]
    inputs += [source.inputs(manifest, settings) for source in sources]
    return {name: encode(schema, rows) for name, (schema, rows) in ChainMap(*map(dict, inputs)).items()}


def define_language(connection: Connection, settings: Settings) -> None:
    """The functions and macros that models call."""
    define_functions(connection, SiteGpus(settings))
    connection.execute(macros_sql())
    connection.execute(formula_macro(settings.cost))


@contextmanager
def model_connection(warehouse: Warehouse, settings: Settings) -> Iterator[Connection]:
    """A scratch database without tables. The caller holds the lock."""
    try:
        with scratch_connection(warehouse, settings.memory_limit) as connection:
            define_language(connection, settings)
            yield connection
    except duckdb.Error as error:
        hint = (
            " Raise memory_limit in the settings." if isinstance(error, duckdb.OutOfMemoryException) else ""
        )
        raise JobledgerError(
            f"The tables of {warehouse.root} could not be built: {cause_of(error)}{hint}"
        ) from error


@contextmanager
def model_inputs(
    warehouse: Warehouse, manifest: Manifest, settings: Settings, sources: Sequence[ModelSource]
) -> Iterator[Connection]:
    """A scratch database with everything that the models read. The caller holds the lock."""
    inputs = all_inputs(manifest, settings, sources)
    with model_connection(warehouse, settings) as connection:
        for table, select in raw_selects(warehouse, manifest, sources).items():
            connection.execute(f"create view raw_{table} as {select}")
        # The few models that are run this way bill nothing.
        for table in BOOK_TABLES:
            connection.execute(
                f"create {definition(table, book_select([], MailLog(), table, Span()), is_view=True)}"
            )
        # With one source, its readings are all the readings.
        first_names: dict[EncodedInput, str] = {}
        for name, encoded in inputs.items():
            if (first := first_names.setdefault(encoded, name)) == name:
                create_encoded(connection, name, encoded)
            else:
                connection.execute(f"create table {name} as from {first}")
        yield connection


def run_models(
    connection: Connection, names: Iterable[str], raw_tables: Collection[str] | None = None
) -> None:
    """Build some models, and those that they read, as one range."""
    for model in models_needed_for(names, raw_tables):
        with naming_errors(model.name):
            connection.execute(f"create {definition(model.name, model.sql, is_view=model.is_view)}")
