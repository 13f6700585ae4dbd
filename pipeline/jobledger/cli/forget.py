from typing import TYPE_CHECKING

import click

from jobledger.console.options import with_site
from jobledger.console.output import progress, say, warn
from jobledger.errors import JobledgerError
from jobledger.formats.numbers import counted
from jobledger.ingest.remarks import Remark, said_once
from jobledger.reports.billing import adjustment_lines
from jobledger.reports.status import ledger_lines
from jobledger.site import Site
from jobledger.sources.registry import SOURCES
from jobledger.store.database import open_published
from jobledger.store.lock import locked

if TYPE_CHECKING:
    from jobledger.ingest.forget import Forgotten

MAX_FILES_NAMED = 20


@click.command("forget")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("--latest", is_flag=True, help="Of a file that was overwritten, forget only its last content.")
@with_site
def command(paths: tuple[str, ...], latest: bool, site: Site) -> None:
    """Take files back out of the warehouse, for good.

    A PATH is a file, a folder or a glob, and need not exist any more.
    A later run that is given the file reads it again.
    """
    from jobledger.ingest.forget import forget
    from jobledger.models.publish import BuildOptions, publish

    if not site.warehouse.manifest.exists():
        raise JobledgerError(f"{site.warehouse.root} holds no warehouse")
    with progress(), locked(site.warehouse):
        # Said first, since it holds even if the tables cannot be built.
        _name(forget(site.warehouse, site.settings, paths, only_latest=latest))
        publish(site.warehouse, site.settings, SOURCES, BuildOptions(spare_readers=False))
        site.remember_settings()
    with open_published(site.warehouse) as connection:
        for line in ledger_lines(connection):
            say(line)
        for line in adjustment_lines(connection):
            warn(line)


def _name(removed: "list[Forgotten]") -> None:
    gone = [file for file, kept_for in removed if not kept_for]
    for file in gone[:MAX_FILES_NAMED]:
        say(f"Forgot {file.path} ({counted(file.record_count, 'record')})")
    if len(removed) > MAX_FILES_NAMED:
        say(f"Forgot {len(removed):,} files in all.")
    kept = [
        Remark(
            "Forgot",
            file.path,
            f"its rows stay: {kept_for} has the same content. Forget that too to remove them.",
        )
        for file, kept_for in removed
        if kept_for
    ]
    for line in said_once(kept, where_all_are="`jobledger status --files` lists the files that are left."):
        warn(line)
