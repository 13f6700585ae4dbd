import sys
from collections import Counter
from datetime import datetime

import click

from jobledger.cli.options import Place, with_place
from jobledger.cli.output import say
from jobledger.reports.log_gaps import log_lines
from jobledger.reports.status import ledger_lines, things_to_look_at
from jobledger.reports.terminal import counted, print_table
from jobledger.store.database import open_published
from jobledger.store.manifest import load_manifest


@click.command("status")
@click.option("--files", is_flag=True, help="List every source file too.")
@with_place
def command(files: bool, place: Place) -> None:
    """Show what the warehouse holds and what to look at. Exits with 1 if it is stale."""
    from jobledger.models.fingerprint import is_published
    from jobledger.reports.freshness import freshness_lines, gap_lines, staleness

    warehouse = place.warehouse
    manifest = load_manifest(warehouse)
    with open_published(warehouse) as connection:
        published_at = datetime.fromtimestamp(warehouse.database.stat().st_mtime).astimezone()
        size_bytes = warehouse.database.stat().st_size + sum(part.size_bytes for part in manifest.parts)
        say(f"Warehouse {warehouse.root}: format {manifest.format_version}, {size_bytes / 1e6:,.1f} MB")
        say(f"Published {published_at:%F %T %Z}")
        statuses = Counter(reading.status for reading in manifest.readings)
        say(
            f"Files: {statuses['loaded']:,} loaded, {statuses['copy']:,} copies, {statuses['failed']:,} failed; "
            f"{counted(sum(each.reject_count for each in manifest.readings), 'line')} rejected"
        )
        for line in ledger_lines(connection) + log_lines(connection):
            say(line)
        findings = gap_lines(connection, manifest) + things_to_look_at(connection)
    for line in freshness_lines(manifest):
        say(line)
    if not (is_current := is_published(warehouse, manifest, place.settings)):
        findings.insert(
            0, "The raw data, the settings or the models are newer than the tables: `jobledger run`."
        )
    if findings:
        say("Look at:")
    for finding in findings:
        say(f"  - {finding}")
    if files:
        columns = ["path", "kind", "status", "record_count", "reject_count", "message"]
        rows = [
            (each.path, each.kind, each.status, each.record_count, each.reject_count, " ".join(each.messages))
            for each in manifest.readings
        ]
        print_table(sys.stdout, columns, rows)
    if causes := staleness(manifest, place.settings, None if is_current else published_at):
        say(f"STALE: {'; '.join(causes)}.")
        sys.exit(1)
