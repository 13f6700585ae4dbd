"""Tells whether the published database is out of date, without building anything."""

import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import duckdb
import msgspec
import xxhash

from jobledger.config import Settings
from jobledger.errors import JobledgerError
from jobledger.gpus.catalog import devices, model_facts
from jobledger.models.graph import load_checks, load_models
from jobledger.models.organisation import parent_rows
from jobledger.models.site_sql import load_site_queries
from jobledger.models.tables import ModelSource
from jobledger.shipped_files import SQL_FOLDER
from jobledger.store.book import load_book
from jobledger.store.database import open_published
from jobledger.store.mail_log import mail_log_size
from jobledger.store.manifest import Manifest
from jobledger.store.warehouse import Warehouse

PACKAGE_FOLDER = Path(__file__).parent.parent
_NO_BEARING_ON_TABLES = {
    "warehouse",
    "memory_limit",
    "worker_timeout_seconds",
    "sources",
    "first_day",
    "schedule",
    "notify",
}


def digest_of(*values: object) -> str:
    return xxhash.xxh3_128_hexdigest(msgspec.json.encode(values))


def code_digest() -> str:
    """Of the models, the Python and the libraries that make the tables."""
    queries = [query.sql for query in [*load_models().values(), *load_checks()]]
    return digest_of(_files_digest(), queries, duckdb.__version__, msgspec.__version__, sys.version_info[:2])


@cache
def _files_digest() -> str:
    python = PACKAGE_FOLDER.rglob("*.py")
    paths = [*sorted(python), *sorted(SQL_FOLDER.rglob("*.sql")), *sorted(SQL_FOLDER.rglob("*.toml"))]
    return digest_of([xxhash.xxh3_64_hexdigest(path.read_bytes()) for path in paths])


def fingerprint(
    warehouse: Warehouse, manifest: Manifest, settings: Settings, sources: Sequence[ModelSource]
) -> str:
    """Changes whenever a rebuild could give other tables."""
    digest = xxhash.xxh3_128(msgspec.json.encode([manifest.files, manifest.cluster_zones, manifest.parts]))
    digest.update(msgspec.json.encode([page.checksum for page in load_book(warehouse, manifest)]))
    digest.update(msgspec.json.encode(mail_log_size(warehouse)))
    if manifest.viewed_parts():
        # Other programs than jobledger find a view's files by the path that it was published with.
        digest.update(bytes(warehouse.root))
    digest.update(msgspec.json.encode([devices(), model_facts(), parent_rows(settings.groups)]))
    digest.update(
        settings.model_dump_json(include=Settings.model_fields.keys() - _NO_BEARING_ON_TABLES).encode()
    )
    digest.update(msgspec.json.encode([source.inputs(manifest, settings) for source in sources]))
    digest.update(code_digest().encode())
    digest.update(
        msgspec.json.encode(
            [(each.path, each.problem, each.query.sql) for each in load_site_queries(settings)]
        )
    )
    return digest.hexdigest()


def is_published(
    warehouse: Warehouse, manifest: Manifest, settings: Settings, sources: Sequence[ModelSource]
) -> bool:
    """Whether the database is what a rebuild would give."""
    try:
        with open_published(warehouse) as connection:
            stored = connection.execute("select fingerprint from publication").fetchall()
    except JobledgerError:
        return False
    return stored == [(fingerprint(warehouse, manifest, settings, sources),)]
