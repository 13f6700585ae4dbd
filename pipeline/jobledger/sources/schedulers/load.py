"""Reads accounting files into the raw table of their records. Each line says itself whose it is."""

from collections.abc import Iterator
from pathlib import Path

from jobledger.formats.text import Reject, decoded_blocks, line_blocks, mend_utf8
from jobledger.ingest.exports import ExportLoad, reject_line
from jobledger.ingest.file_load import FileReader
from jobledger.ingest.outcome import Outcome
from jobledger.ingest.source import Request
from jobledger.sources.schedulers import gridengine, lsf, pbs
from jobledger.sources.schedulers.fields import Record
from jobledger.sources.schedulers.source import SOURCE
from jobledger.store.database import Connection
from jobledger.store.manifest import SourceFile
from jobledger.store.raw_writer import RawWriter

# Raise this when a change reads some file differently.
READER_VERSION = 1
_COLUMNS = list(SOURCE.raw_tables["scheduler_records"])


class SchedulerLoad(ExportLoad):
    def __init__(self, request: Request) -> None:
        super().__init__(request, FileReader(SOURCE.name, SOURCE.raw_tables, _read, READER_VERSION))

    def report(self, outcome: Outcome, connection: Connection) -> None:
        super().report(outcome, connection)
        unnamed = [file for file in self.opened if file.record_count and not file.options.cluster]
        if not self.settings.cluster:
            advice = "accounting files name no cluster, so their runs count under the only one, or as unknown"
            advice += "; give them with --cluster, or set cluster"
            outcome.warnings += [(file.path, advice) for file in unnamed]


def read_record(line: str) -> Record:
    """Raises ValueError with the reason to reject it."""
    if head := pbs.HEAD.match(line):
        return pbs.read_pbs(line, head)
    if head := lsf.HEAD.match(line):
        return lsf.read_lsf(line, head)
    if line.startswith("{"):
        return gridengine.read_gridengine_json(line)
    if gridengine.HEAD.match(line):
        return gridengine.read_gridengine(line)
    raise ValueError("it is no accounting record of PBS, Torque, LSF or Grid Engine")


def read_records(path: Path) -> Iterator[Record | Reject]:
    texts = (mend_utf8(block).decode().replace("\xa0", " ") for block in line_blocks(decoded_blocks(path)))
    for number, written in enumerate((line for text in texts for line in text.split("\n")[:-1]), start=1):
        # A crash can leave zeros before a record.
        if (line := written.strip(" \t\r\0")) and not line.startswith("#"):
            try:
                record = read_record(line)
            except ValueError as error:
                yield Reject(number, str(error), line)
            else:
                record["line"] = number
                yield record


def _read(path: Path, file: SourceFile, writer: RawWriter) -> None:
    for record in read_records(path):
        if not isinstance(record, Reject):
            record["reading_id"] = file.reading_id
            writer.add_tuples("scheduler_records", [tuple(map(record.get, _COLUMNS))])
            file.record_count += 1
        else:
            reject_line(writer, file, record)
    file.has_unnamed_rows = bool(file.record_count)
