"""Reads saved listings of node events into their raw table."""

from pathlib import Path

from jobledger.errors import UnreadableFileError
from jobledger.formats.text import whole_text
from jobledger.ingest.exports import ExportLoad
from jobledger.ingest.file_load import FileReader
from jobledger.ingest.source import Request
from jobledger.sources.sacct.events.listing import read_listing
from jobledger.sources.sacct.events.source import EVENT_FIELDS, EVENT_TABLE, SOURCE
from jobledger.store.manifest import SourceFile
from jobledger.store.raw_writer import RawWriter

# Raise this when a change reads some file differently.
READER_VERSION = 1


def events_load(request: Request) -> ExportLoad:
    # Each version of a file is stored whole, because its rows also say which period it covers.
    reader = FileReader(SOURCE.name, SOURCE.raw_tables, _read, READER_VERSION, is_identified="false")
    return ExportLoad(request, reader)


def _read(path: Path, file: SourceFile, writer: RawWriter) -> None:
    events, rejects, bounds = read_listing(whole_text(path))
    if not events:
        cause = f"Line {rejects[0].line}: {rejects[0].reason}" if rejects else "It has only a header"
        raise UnreadableFileError(f"no event could be read. {cause}")
    # An event that still goes on is listed whatever the period, so its start says nothing of that.
    last = max(event["ended"] or event["started"] for event in events)
    first = min((event["started"] for event in events if event["ended"] and event["hostname"]), default=last)
    period = {"known_from": bounds.get("start", first), "known_to": bounds.get("end", last)}
    if len(bounds) < 2:
        file.messages.append(
            f"it is taken to have every event from {period['known_from']} to {period['known_to']}. "
            "A first line `start=TIME end=TIME`, as given to sacctmgr, settles that"
        )
    if not all(event["tres"] for event in events):
        file.messages.append(
            "without whole TRES, a node's GPUs are known only if the pull has recorded sinfo. "
            f"Ask sacctmgr for -P and format={EVENT_FIELDS}"
        )
    writer.add(EVENT_TABLE, file.reading_id, (event | period for event in events))
    writer.reject(file, rejects)
    file.record_count = len(events)
    file.named_clusters = sorted({event["cluster"] for event in events} - {None})
    file.has_unnamed_rows = not all(event["cluster"] for event in events)
