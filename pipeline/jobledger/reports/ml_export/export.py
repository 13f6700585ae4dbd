"""Writes the splits, a few rows at a time so that memory does not grow with the data."""

import logging
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from jobledger.errors import JobledgerError
from jobledger.reports.ml_export.card import CARD_NAME, data_card
from jobledger.reports.ml_export.plan import SPLITS, Dataset
from jobledger.reports.ml_export.splits import split_jobs
from jobledger.reports.pseudonyms import pseudonymised
from jobledger.reports.safe_text import for_spreadsheet
from jobledger.reports.totals import has_table

log = logging.getLogger(__name__)

ROWS_PER_BATCH = 120_000


def export_dataset(dataset: Dataset, folder: Path, file_format: str, *, exact: bool) -> Counter[str]:
    """Returns the rows of each split. The files appear only once all are whole."""
    connection = dataset.connection
    if not has_table(connection, "gpu_series"):
        dataset.admit_older_tables()
    with _draft_in(folder) as draft:
        connection.execute("set temp_directory = ?", [str(draft)])
        connection.execute("set memory_limit = ?", [dataset.settings.memory_limit])
        try:
            split_ends = split_jobs(connection, dataset.plan)
            _settle_jobs(dataset)
            row_counts, left_out = _write_splits(dataset, draft, file_format, exact)
        except duckdb.OutOfMemoryException:
            raise JobledgerError(
                "The export needs more memory. Raise memory_limit in the settings."
            ) from None
        for problem, job_count in dataset.problems.most_common(10):
            log.warning("Left out, or NULL: %s (%s of the jobs)", problem, f"{job_count:,}")
        for warning in dataset.warnings:
            log.warning("%s", warning)
        (draft / CARD_NAME).write_text(data_card(dataset, row_counts, left_out, split_ends), encoding="utf-8")
        for file_name in [*(f"{split}.{file_format}" for split in SPLITS), CARD_NAME]:
            (draft / file_name).replace(folder / file_name)
    return row_counts


@contextmanager
def _draft_in(folder: Path) -> Iterator[Path]:
    """An export that fails leaves no new folder."""
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder) as name:
            yield Path(name)
    finally:
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


def _settle_jobs(dataset: Dataset) -> None:
    connection = dataset.connection
    dataset.keep_own_jobs()
    dataset.count_problem(
        "it has no date, so no place in a split by time", "delete from split_jobs where split is null"
    )
    if not connection.execute("select 1 from split_jobs limit 1").fetchall():
        raise JobledgerError(
            " ".join([dataset.absence, *(f"Left out: {each}." for each in dataset.problems)])
        )
    connection.execute("alter table split_jobs add column shown_run_id varchar")
    shown = {"user_name": "user_name", "run_id": "run_id"}
    if dataset.plan.key:
        shown = pseudonymised(connection, dataset.plan.key, "split_jobs")[0]
    connection.execute(
        f"update split_jobs as source set user_name = {shown['user_name']}, shown_run_id = {shown['run_id']}"
    )


def _write_splits(
    dataset: Dataset, folder: Path, file_format: str, exact: bool
) -> tuple[Counter[str], Counter[str]]:
    """Returns the rows of each split that were written, and those that were not."""
    written: Counter[str] = Counter()
    left_out: Counter[str] = Counter()
    writer = csv.CSVWriter if file_format == "csv" else pq.ParquetWriter
    with ExitStack() as stack:
        writers: dict[str, Any] = {}
        for rows in _batches(dataset):
            if file_format == "csv" and not exact:
                rows = _as_plain_text(rows)
            for split in SPLITS:
                own = rows.filter(pc.equal(rows["split"], split))
                kept = own.filter(own["is_kept"]).drop_columns(["split", "is_kept"])
                if split not in writers:
                    writers[split] = stack.enter_context(
                        writer(str(folder / f"{split}.{file_format}"), kept.schema)
                    )
                if len(kept):
                    writers[split].write_table(kept)
                written[split] += len(kept)
                left_out[split] += len(own) - len(kept)
            log.info("Exporting: %s rows", f"{written.total():,}")
    return written, left_out


def _batches(dataset: Dataset) -> Iterator[pa.Table]:
    for query, parameters in dataset.queries():
        with dataset.connection.sql(query, params=parameters).to_arrow_reader(ROWS_PER_BATCH) as reader:
            # A split without rows has its columns too.
            yield reader.schema.empty_table()
            for batch in reader:
                yield pa.Table.from_batches([batch])


def _as_plain_text(rows: pa.Table) -> pa.Table:
    for index, column in enumerate(rows.columns):
        if pa.types.is_string(column.type):
            encoded = column.combine_chunks().dictionary_encode()
            safe = pa.array(map(for_spreadsheet, encoded.dictionary.to_pylist()), pa.string())
            rows = rows.set_column(index, rows.column_names[index], safe.take(encoded.indices))
    return rows
