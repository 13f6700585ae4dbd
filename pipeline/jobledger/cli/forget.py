import click

from jobledger.cli.options import Place, with_place
from jobledger.cli.output import MAX_FILES_NAMED, progress, say, warn
from jobledger.errors import JobledgerError
from jobledger.reports.status import ledger_lines
from jobledger.reports.terminal import counted
from jobledger.store.database import open_published
from jobledger.store.lock import locked


@click.command("forget")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("--latest", is_flag=True, help="Of a file that was overwritten, forget only its last content.")
@with_place
def command(paths: tuple[str, ...], latest: bool, place: Place) -> None:
    """Take files back out of the warehouse, for good.

    A PATH is a file, a folder or a glob, and need not exist any more.
    A later run that is given the file reads it again.
    """
    from jobledger.ingest.forget import forget
    from jobledger.models.build import publish

    if not place.warehouse.manifest.exists():
        raise JobledgerError(f"{place.warehouse.root} holds no warehouse")
    with progress(), locked(place.warehouse):
        removed = forget(place.warehouse, place.settings, paths, only_latest=latest)
        publish(place.warehouse, place.settings, spare_readers=False)
    for number, (reading, kept_for) in enumerate(removed):
        if kept_for:
            warn(
                f"Forgot {reading.path}, but its rows stay: {kept_for} has the same content. Forget that too to remove them."
            )
        elif number < MAX_FILES_NAMED:
            say(f"Forgot {reading.path} ({counted(reading.record_count, 'record')})")
    if len(removed) > MAX_FILES_NAMED:
        say(f"Forgot {len(removed):,} files in all.")
    with open_published(place.warehouse) as connection:
        for line in ledger_lines(connection):
            say(line)
