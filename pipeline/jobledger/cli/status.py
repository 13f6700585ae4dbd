import sys
from collections import Counter
from datetime import datetime
from pathlib import Path

import click

from jobledger.console.options import with_site
from jobledger.console.output import say
from jobledger.errors import JobledgerError
from jobledger.formats.numbers import counted
from jobledger.ingest.remarks import split_advice
from jobledger.reports.status import summary_lines, things_to_look_at
from jobledger.reports.terminal import print_table
from jobledger.site import Site
from jobledger.sources.registry import SOURCES
from jobledger.store.book import closed_months, load_book
from jobledger.store.damage import damaged_parts, describe_damage
from jobledger.store.database import open_published
from jobledger.store.files import write_atomically
from jobledger.store.manifest import Manifest, load_manifest
from jobledger.store.warehouse import Warehouse


@click.command("status")
@click.option("--files", is_flag=True, help="List every source file too.")
@click.option("--verify", is_flag=True, help="Read every stored part, and compare it with its checksum.")
@click.option(
    "--format",
    "chosen",
    type=click.Choice(["text", "prometheus"]),
    default="text",
    help="prometheus gives metrics for node_exporter, and exits with 0 whatever they say.",
)
@click.option(
    "--output",
    "path",
    type=click.Path(path_type=Path, dir_okay=False),
    help="Replace this file with the metrics, in one step.",
)
@with_site
def command(files: bool, verify: bool, chosen: str, path: Path | None, site: Site) -> None:
    """Show what the warehouse holds and what to look at. Exits with 1 if it is stale or damaged."""
    if chosen == "text":
        if path:
            raise click.UsageError("--output needs --format prometheus.")
        _show(site, files, verify)
    elif files:
        raise click.UsageError("--files needs --format text.")
    elif not path:
        click.echo(_metrics_text(site, verify), nl=False)
    elif not path.parent.is_dir():
        raise JobledgerError(f"There is no folder {path.parent}.")
    else:
        write_atomically(path, _metrics_text(site, verify))


def _metrics_text(site: Site, verify: bool) -> bytes:
    from prometheus_client import generate_latest

    from jobledger.models.fingerprint import is_published
    from jobledger.reports.freshness import staleness
    from jobledger.reports.metrics import Metrics, gauges, record_metrics, table_metrics

    warehouse = site.warehouse
    manifest = load_manifest(warehouse)
    if _is_damaged(warehouse, manifest, verify):
        return generate_latest(Metrics([*gauges([{"damaged": True}]), *record_metrics(manifest)]))
    with open_published(warehouse) as connection:
        of_tables = list(table_metrics(connection, manifest))
    is_current = is_published(warehouse, manifest, site.settings, SOURCES)
    published_at = _published_at(warehouse)
    health = {
        "damaged": False,
        "stale": bool(staleness(manifest, site.settings, None if is_current else published_at)),
        "tables_behind": not is_current,
        "published_timestamp_seconds": published_at,
        "warehouse_size_bytes": _size_bytes(warehouse, manifest),
    }
    return generate_latest(Metrics([*gauges([health]), *record_metrics(manifest), *of_tables]))


def _is_damaged(warehouse: Warehouse, manifest: Manifest, verify: bool) -> bool:
    try:
        load_book(warehouse, manifest, verify=verify)
    except JobledgerError:
        return True
    return bool(damaged_parts(warehouse, manifest, verify=verify))


def _published_at(warehouse: Warehouse) -> datetime:
    return datetime.fromtimestamp(warehouse.database.stat().st_mtime).astimezone()


def _size_bytes(warehouse: Warehouse, manifest: Manifest) -> int:
    return warehouse.database.stat().st_size + sum(part.size_bytes for part in manifest.parts)


def _show(site: Site, files: bool, verify: bool) -> None:
    from jobledger.models.fingerprint import is_published
    from jobledger.reports.freshness import freshness_lines, gap_lines, staleness

    warehouse = site.warehouse
    manifest = load_manifest(warehouse)
    if damaged := damaged_parts(warehouse, manifest, verify=verify):
        say(f"DAMAGED: {describe_damage(warehouse, manifest, damaged)}")
        say("`jobledger run --verify` reads them again, or says why it cannot.")
        sys.exit(1)
    try:
        book = load_book(warehouse, manifest, verify=verify)
    except JobledgerError as error:
        say(f"DAMAGED: {error}")
        sys.exit(1)
    if verify:
        unchecked = sum(not part.checksum for part in manifest.parts)
        say(f"Verified {counted(len(manifest.parts) - unchecked, 'part')}.")
        if unchecked:
            say(
                f"{counted(unchecked, 'part')} of an older release get a checksum when something is next stored."
            )
    with open_published(warehouse) as connection:
        published_at, size_bytes = _published_at(warehouse), _size_bytes(warehouse, manifest)
        say(f"Warehouse {warehouse.root}: format {manifest.format_version}, {size_bytes / 1e6:,.1f} MB")
        say(f"Published {published_at:%F %T %Z}")
        statuses = Counter(file.status for file in manifest.files)
        say(
            f"Files: {statuses['loaded']:,} loaded, {statuses['copy']:,} copies, {statuses['failed']:,} failed; "
            f"{counted(sum(each.reject_count for each in manifest.files), 'line')} rejected"
        )
        for line in summary_lines(connection):
            say(line)
        if closed := closed_months(book):
            months, credits = counted(len(closed), "closed month"), counted(len(book) - len(closed), "credit")
            say(f"Billing: {months}, the last {max(closed):%Y-%m}; {credits}")
        findings = gap_lines(connection, manifest) + things_to_look_at(connection)
    for line in freshness_lines(manifest):
        say(line)
    if not (is_current := is_published(warehouse, manifest, site.settings, SOURCES)):
        findings.insert(
            0, "The raw data, the settings or the models are newer than the tables: `jobledger run`."
        )
    if findings:
        say("Look at:")
    for finding in findings:
        say(f"  - {finding}")
    if files:
        _list_files(manifest)
    if causes := staleness(manifest, site.settings, None if is_current else published_at):
        say(f"STALE: {'; '.join(causes)}.")
        sys.exit(1)


def _list_files(manifest: Manifest) -> None:
    """Advice that several files get is a footnote."""
    counts = Counter(split_advice(text)[1] for file in manifest.files for text in file.messages)
    shared = [advice for advice, count in counts.items() if advice and count > 1]
    marks = {advice: f"[{number}]" for number, advice in enumerate(shared, start=1)}

    def shortened(text: str) -> str:
        finding, advice = split_advice(text)
        return f"{finding} {marks[advice]}" if advice in marks else text

    columns = ["path", "kind", "status", "record_count", "reject_count"]
    rows = [
        (*(getattr(file, column) for column in columns), "; ".join(map(shortened, file.messages)))
        for file in manifest.files
    ]
    print_table(sys.stdout, [*columns, "message"], rows)
    for advice, mark in marks.items():
        say(f"{mark} {advice}")
