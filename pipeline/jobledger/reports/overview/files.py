"""Writes reports: one, one for each group or user, or those that the settings ask for."""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from pathlib import Path

import xxhash

from jobledger.config import Report
from jobledger.reports.freshness import missing_days
from jobledger.reports.overview.periods import in_period
from jobledger.reports.overview.scope import Scope
from jobledger.reports.totals import ensure_totals
from jobledger.reports.usage import DIMENSIONS, WITH_DEPARTMENT, Selection
from jobledger.store.database import Connection, open_published
from jobledger.store.files import write_atomically
from jobledger.store.manifest import load_manifest
from jobledger.store.warehouse import Warehouse

log = logging.getLogger(__name__)


def write_reports(
    warehouse: Warehouse, selection: Selection, period: str, output: Path, per: str | None
) -> Iterator[Path]:
    # Bokeh takes most of a second to import.
    from jobledger.reports.overview.page import report_page

    with open_published(warehouse) as connection:
        ensure_totals(connection)
        selection = in_period(connection, selection, period, date.today())
        manifest = load_manifest(warehouse)
        gaps = missing_days(connection, manifest)
        for path, own in _each(connection, selection, output, per) if per else [(output, selection)]:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, report_page(Scope(connection, own), manifest, gaps).encode())
            yield path


def is_report_due(warehouse: Warehouse, report: Report) -> bool:
    if (output := report.output) is None:
        return False
    # A pull that fails or recovers changes the manifest and the page, but not always the tables.
    inputs = [warehouse.database, *([warehouse.manifest] if load_manifest(warehouse).pulls else [])]
    return not output.exists() or any(path.stat().st_mtime > output.stat().st_mtime for path in inputs)


def write_nightly_reports(warehouse: Warehouse, report: Report) -> list[Path]:
    """The whole cluster's comes last, since its age tells whether all are due."""
    pers = [report.per, None] if report.per else [None]
    return [
        path
        for per in pers
        if report.output
        for path in write_reports(warehouse, Selection(), report.period, report.output, per)
    ]


def _each(
    connection: Connection, selection: Selection, output: Path, per: str
) -> Iterator[tuple[Path, Selection]]:
    column, (in_period_test, parameters) = DIMENSIONS[per][0], selection.where()
    condition, any_day_parameters = replace(selection, first_day=None, last_day=None).where()
    query = (
        f"select {column}, bool_or({in_period_test}) from usage_daily {WITH_DEPARTMENT} "
        f"where {condition} group by {column} order by {column}"
    )
    for name, has_usage in connection.execute(query, [*parameters, *any_day_parameters]).fetchall():
        if name is None:
            if has_usage:
                log.warning("Some usage has no %s, and is on none of these pages.", per)
            continue
        # Some file systems ignore letter case.
        is_plain = re.fullmatch(r"[a-z0-9][a-z0-9_.-]{0,80}", name)
        stem = (
            name
            if is_plain
            else f"{re.sub(r'[^A-Za-z0-9]+', '_', name)[:40]}-{xxhash.xxh3_64_hexdigest(name.encode())[:8]}"
        )
        path = (
            output.with_stem(f"{output.stem}-{stem}")
            if output.suffix.lower() in (".html", ".htm")
            else output / f"{stem}.html"
        )
        # A page of an earlier period must not stay behind as if it were this one's.
        if has_usage or path.exists():
            yield path, replace(selection, **{f"{per}s": (name,)})  # type: ignore[arg-type]
