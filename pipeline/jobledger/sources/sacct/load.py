"""Reads sacct exports into the raw tables of their jobs and steps."""

import logging
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from jobledger.errors import WrongCallError
from jobledger.ingest.changes import Change
from jobledger.ingest.exports import ExportLoad
from jobledger.ingest.file_load import FileReader
from jobledger.ingest.pools import usable_cpus
from jobledger.ingest.source import Request
from jobledger.sources.sacct.reader.batch import Batch
from jobledger.sources.sacct.reader.export import READER_VERSION, read_sacct
from jobledger.sources.sacct.reader.fields import ACCOUNTED_FIELDS, parse_column_list
from jobledger.sources.sacct.reader.jobstats import with_jobstats
from jobledger.sources.sacct.reader.missing import EXPORT_ADVICE, missing_columns_message
from jobledger.sources.sacct.reader.small_exports import SMALL_FILE_BYTES, Export, SmallExports
from jobledger.sources.sacct.source import SOURCE
from jobledger.sources.sacct.zone_check import wrongly_zoned
from jobledger.store.manifest import Manifest, SourceFile
from jobledger.store.raw_writer import RawWriter

log = logging.getLogger(__name__)


class SacctLoad(ExportLoad):
    def __init__(self, request: Request) -> None:
        super().__init__(request, sacct_reader(request.workers))
        if columns := request.columns or request.settings.sources.sacct_columns:
            try:
                self.options = msgspec.structs.replace(self.options, columns=parse_column_list(columns))
            except ValueError as error:
                raise WrongCallError(str(error)) from None

    def reader_of(self, changes: list[Change]) -> FileReader:
        small = [
            Export(Path(path), file.options.columns)
            for path, file, _ in changes
            if file.size_bytes <= SMALL_FILE_BYTES
        ]
        return sacct_reader(self.request.workers, small_exports=small if len(small) > 1 else [])

    def refusals(self, manifest: Manifest, new: list[SourceFile]) -> dict[int, str]:
        shifted = wrongly_zoned(self.warehouse, manifest, self.settings, {file.reading_id for file in new})
        return shifted | super().refusals(manifest, new)


def sacct_reader(
    workers: int | None, lines_before: int = 0, small_exports: Iterable[Export] = ()
) -> FileReader:
    return FileReader(
        SOURCE.name,
        SOURCE.raw_tables,
        partial(_read, workers or usable_cpus(), lines_before, SmallExports(small_exports)),
        READER_VERSION,
        is_identified="coalesce(Submit, Start) <> '' and not ends_with(coalesce(JobID, JobIDRaw), '+')",
    )


def _read(
    workers: int, lines_before: int, small: SmallExports, path: Path, file: SourceFile, writer: RawWriter
) -> None:
    clusters: set[str | None] = set()
    layouts: dict[tuple[str, ...], None] = {}
    cut_columns: set[str] = set()
    step_count = 0
    # Of two records of one run, it tells the newer.
    written_ms = pa.scalar((file.modified_ns or path.stat().st_mtime_ns) // 10**6, pa.int64())
    whole = small.take(Export(path, file.options.columns))
    for batch in [whole] if whole else read_sacct(path, file.options.columns, workers, lines_before):
        jobs = with_jobstats(batch.jobs).append_column("written_ms", pa.repeat(written_ms, len(batch.jobs)))
        writer.write("sacct_jobs", file.reading_id, jobs)
        writer.add(
            "sacct_bad_cells",
            file.reading_id,
            ({"line": line, "reason": why} for line, why in batch.bad_cells.items()),
        )
        file.messages += [text for text in _respellings(batch) if text not in file.messages]
        writer.write("sacct_steps", file.reading_id, batch.steps)
        writer.reject(file, batch.rejects)
        if len(batch.jobs):
            layouts[tuple(batch.jobs.column_names)] = None
            has_cluster = "Cluster" in batch.jobs.column_names
            clusters.update(pc.unique(batch.jobs["Cluster"]).to_pylist() if has_cluster else [None])
        cut_columns |= batch.cut_columns
        if batch.lacks_line_end and (last_column := batch.jobs.column_names[-1]) in ACCOUNTED_FIELDS:
            file.messages.append(
                f"its last line has no line end; if it was still being written, that {last_column} is cut short"
            )
        step_count += len(batch.steps)
        file.record_count += len(batch.jobs)
        log.info("Reading %s: %s job rows", Path(file.path).name, f"{file.record_count:,}")
    file.named_clusters = sorted(name for name in clusters if name and not name.endswith("+"))
    file.has_unnamed_rows = len(clusters) > len(file.named_clusters)
    file.messages[:0] = dict.fromkeys(filter(None, map(missing_columns_message, layouts)))
    if cut := [column for column in ACCOUNTED_FIELDS if column in cut_columns and column != "State"]:
        file.messages.append(
            f"its fixed widths have cut values of {', '.join(cut)}: cut names end in '+', and other cut "
            f"values are unknown. {EXPORT_ADVICE}"
        )
    if step_count and not file.record_count:
        file.messages.append("it has only steps, and hours are counted from the jobs' own rows")


def _respellings(batch: Batch) -> Iterator[str]:
    if batch.has_float_ids:
        yield "ids such as 100.0 are taken for jobs, not steps, as pandas saves them"
    times = [batch.jobs[name] for name in ("Submit", "Start", "End") if name in batch.jobs.column_names]
    if any(pc.any(pc.equal(pc.binary_length(each), len("2025-10-30T08:00"))).as_py() for each in times):
        yield "its times have no seconds, so they may be a minute early; Elapsed, if there, still gives exact hours"
