"""Reads jobcomp logs into the raw table of their records."""

from pathlib import Path

from jobledger.formats.text import Reject
from jobledger.ingest.exports import ExportLoad, reject_line
from jobledger.ingest.file_load import FileReader
from jobledger.ingest.source import Request
from jobledger.sources.jobcomp.records import read_records
from jobledger.sources.jobcomp.source import SOURCE
from jobledger.store.manifest import UNNAMED_CLUSTER, SourceFile
from jobledger.store.raw_writer import RawWriter

# Raise this when a change reads some file differently.
READER_VERSION = 1


def jobcomp_load(request: Request) -> ExportLoad:
    return ExportLoad(request, FileReader(SOURCE.name, SOURCE.raw_tables, _read, READER_VERSION))


def _read(path: Path, file: SourceFile, writer: RawWriter) -> None:
    clusters = set()
    for record in read_records(path):
        if not isinstance(record, Reject):
            writer.add("jobcomp_records", file.reading_id, [record])
            clusters.add(str(record.get("Cluster") or UNNAMED_CLUSTER))
            file.record_count += 1
        else:
            reject_line(writer, file, record)
    file.named_clusters, file.has_unnamed_rows = (
        sorted(clusters - {UNNAMED_CLUSTER}),
        UNNAMED_CLUSTER in clusters,
    )
