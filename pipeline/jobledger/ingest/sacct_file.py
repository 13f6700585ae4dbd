"""Reads one sacct export into Parquet parts."""

import logging
from pathlib import Path

import pyarrow.compute as pc

from jobledger.errors import UnreadableFileError
from jobledger.ingest.changes import fail
from jobledger.ingest.rejects import rejects_table
from jobledger.readers.sacct.export import read_sacct
from jobledger.readers.sacct.fields import ACCOUNTED_FIELDS
from jobledger.readers.sacct.jobstats import with_jobstats
from jobledger.readers.sacct.missing import EXPORT_COMMAND, missing_columns_message
from jobledger.store.manifest import Part, Reading
from jobledger.store.parts import PartWriter
from jobledger.store.warehouse import Warehouse
from jobledger.text import Reject

log = logging.getLogger(__name__)


def land_export(
    warehouse: Warehouse, path: Path, reading: Reading, workers: int, lines_before: int = 0
) -> list[Part]:
    """Write the file's rows, and fill in `reading` with what was found. The parts are not yet committed."""
    jobs, steps, rejects = (
        PartWriter(warehouse, table) for table in ("sacct_jobs", "sacct_steps", "rejects")
    )
    clusters: set[str | None] = set()
    layouts: dict[tuple[str, ...], None] = {}
    cut_columns: set[str] = set()
    first_reject: Reject | None = None
    step_count = 0
    try:
        for batch in read_sacct(path, reading.given.columns, workers, lines_before):
            jobs.write(with_jobstats(batch.jobs), reading.reading_id)
            steps.write(batch.steps, reading.reading_id)
            if batch.rejects:
                rejects.write(rejects_table(batch.rejects), reading.reading_id)
                first_reject = first_reject or batch.rejects[0]
            if len(batch.jobs):
                layouts[tuple(batch.jobs.column_names)] = None
                has_cluster = "Cluster" in batch.jobs.column_names
                clusters.update(pc.unique(batch.jobs["Cluster"]).to_pylist() if has_cluster else [None])
            cut_columns |= batch.cut_columns
            if batch.lacks_line_end and (last_column := batch.jobs.column_names[-1]) in ACCOUNTED_FIELDS:
                reading.messages.append(
                    f"its last line has no line end; if it was still being written, that {last_column} is cut short"
                )
            step_count += len(batch.steps)
            reading.record_count += len(batch.jobs)
            reading.reject_count += len(batch.rejects)
            log.info("Reading %s: %s job rows", Path(reading.path).name, f"{reading.record_count:,}")
    except UnreadableFileError as error:
        fail(reading, str(error))
        reading.reject_count = 0
    finally:
        row_parts, reject_parts = [*jobs.finish(), *steps.finish()], rejects.finish()

    if reading.status == "failed":
        return []
    if first_reject and not reading.record_count:
        fail(reading, f"no job could be read. Line {first_reject.line}: {first_reject.reason}")
        return reject_parts
    reading.named_clusters = sorted(name for name in clusters if name and not name.endswith("+"))
    reading.has_unnamed_rows = len(clusters) > len(reading.named_clusters)
    reading.messages[:0] = dict.fromkeys(filter(None, map(missing_columns_message, layouts)))
    if cut := [column for column in ACCOUNTED_FIELDS if column in cut_columns and column != "State"]:
        reading.messages.append(
            f"its fixed widths have cut values of {', '.join(cut)}: cut names end in '+', and other cut "
            f"values are unknown. This gives them whole: {EXPORT_COMMAND}"
        )
    if step_count and not reading.record_count:
        reading.messages.append("it has only steps, and hours are counted from the jobs' own rows")
    return row_parts + reject_parts
