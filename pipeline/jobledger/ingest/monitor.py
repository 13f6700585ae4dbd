"""Reads monitor files into the raw tables of their runs and samples."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import xxhash

from jobledger.config import Settings
from jobledger.errors import UnreadableFileError, cause_of
from jobledger.ingest.changes import fail
from jobledger.ingest.job_files import FileKind, Files
from jobledger.ingest.rejects import rejects_table
from jobledger.readers.arrays import arrow_array
from jobledger.readers.monitor.fields import ALLOCATIONS
from jobledger.readers.monitor.file_names import MONITOR_NAME
from jobledger.readers.monitor.monitor_file import READER_VERSION, read_monitor_file
from jobledger.store.manifest import Part
from jobledger.store.parts import PartWriter, arrow_table
from jobledger.store.warehouse import Warehouse

_SLICE_ROWS = 250_000
_RUNS = pa.schema(
    {
        **dict.fromkeys(["reading_id", "run_number", "gpu_count"], pa.int32()),
        **dict.fromkeys(["job_id", "possible_id", "job_name", "hostname", "clock"], pa.string()),
        **dict.fromkeys(["sample_count", "first_ms", "span_ms", "usual_interval_ms"], pa.int64()),
        **dict.fromkeys(ALLOCATIONS, pa.float64()),
        "clocks_went_back": pa.bool_(),
        "gpu_names": pa.list_(pa.string()),
    }
)


def monitor_kind(settings: Settings) -> FileKind:
    columns = settings.monitor.columns
    version = xxhash.xxh32_intdigest(msgspec.json.encode([READER_VERSION, columns]))
    return FileKind("monitor", MONITOR_NAME, version, 1 << 40, partial(_land_files, columns))


def _land_files(site_columns: Mapping[str, str], warehouse: Warehouse, files: Files) -> list[Part]:
    runs, samples, rejects = (
        PartWriter(warehouse, table) for table in ("monitor_runs", "monitor_samples", "rejects")
    )
    facts: list[dict[str, Any]] = []
    for path, reading in files:
        try:
            file = read_monitor_file(path, site_columns)
        except (OSError, UnreadableFileError) as error:
            fail(reading, cause_of(error))
            continue
        reading.messages, reading.reject_count, reading.has_unnamed_rows = (
            file.warnings,
            len(file.rejects),
            True,
        )
        rejects.write(rejects_table(file.rejects), reading.reading_id)
        for number, run in enumerate(file.runs, start=1):
            reading.record_count += len(run.samples)
            facts.append({"reading_id": reading.reading_id, "run_number": number, **run.facts})
            for start in range(0, len(run.samples), _SLICE_ROWS):
                rows = run.samples.slice(start, _SLICE_ROWS)
                numbers = arrow_array(np.full(len(rows), number, np.int32))
                samples.write(rows.add_column(0, "run_number", numbers), reading.reading_id)
    runs.write(arrow_table(facts, _RUNS), *{each["reading_id"] for each in facts})
    return [*runs.finish(), *samples.finish(), *rejects.finish()]
