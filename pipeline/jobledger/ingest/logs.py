"""Reads job logs into the raw table of their facts."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import msgspec
import pyarrow as pa
import xxhash

from jobledger.config import Settings
from jobledger.errors import UnreadableFileError, cause_of
from jobledger.ingest.changes import fail
from jobledger.ingest.job_files import FileKind, Files
from jobledger.readers.logs.file_names import LOG_NAME, job_stem
from jobledger.readers.logs.log_file import MAX_WHOLE_BYTES, READER_VERSION, read_log
from jobledger.store.manifest import Part, Reading
from jobledger.store.parts import PartWriter, arrow_table
from jobledger.store.warehouse import Warehouse

MAX_EVIDENCE_LENGTH = 240

_SCHEMA = pa.schema(
    {
        **dict.fromkeys(["reading_id", "run_number", "rank"], pa.int32()),
        **dict.fromkeys(["field", "value", "evidence"], pa.string()),
    }
)


class _Row(msgspec.Struct):
    reading_id: int
    run_number: int
    rank: int
    field: str
    value: str
    evidence: str


def log_kind(settings: Settings) -> FileKind:
    patterns = settings.logs.patterns
    version = xxhash.xxh32_intdigest(msgspec.json.encode([READER_VERSION, patterns]))
    return FileKind("logs", LOG_NAME, version, MAX_WHOLE_BYTES, partial(_land_logs, patterns))


def _land_logs(site_patterns: Sequence[str], warehouse: Warehouse, files: Files) -> list[Part]:
    rows = [row for path, reading in files for row in _rows_of(path, reading, site_patterns)]
    writer = PartWriter(warehouse, "log_facts")
    writer.write(arrow_table(rows, _SCHEMA), *{row.reading_id for row in rows})
    return writer.finish()


def _rows_of(path: Path, reading: Reading, site_patterns: Sequence[str]) -> list[_Row]:
    try:
        runs, warning = read_log(path, site_patterns)
    except (OSError, UnreadableFileError) as error:
        fail(reading, cause_of(error))
        return []
    clusters = {run["cluster"].value if "cluster" in run else None for run in runs}
    reading.named_clusters, reading.has_unnamed_rows = sorted(filter(None, clusters)), None in clusters
    reading.record_count, reading.messages = len(runs), [warning] if warning else []
    rows = []
    for number, run in enumerate(runs, start=1):
        rows.append(
            _Row(reading.reading_id, number, 0, "stem", job_stem(reading.path.rpartition("/")[2]), "")
        )
        rows += [
            _Row(reading.reading_id, number, rank, field, value, " ".join(line.split())[:MAX_EVIDENCE_LENGTH])
            for field, value, rank, line, _ in run.values()
        ]
    return rows
