import csv
import re
from contextlib import suppress
from pathlib import Path

from jobledger.formats.delimited import separator_of
from jobledger.formats.typed_tables import is_typed_table
from jobledger.ingest.signs import Sign
from jobledger.ingest.source import JobIds, Source
from jobledger.sources.tables.mapping import COUNTS, DURATIONS, SIZES, TIMES, TableSettings
from jobledger.store.schema import columns

MAX_HEADER_LINES = 60

_RUN_TIME = re.compile(
    r"(?i)duration|run_?time|wall_?time|(?<![a-z])(end|ended|finish|finished|deletion|completion)(?![a-z])|end_?time"
)


def _header(head: str) -> list[str]:
    """The first row of names that most rows below it are as wide as."""
    lines = head.splitlines()[:MAX_HEADER_LINES]
    with suppress(csv.Error):
        rows = [row for row in csv.reader(lines, delimiter=separator_of(lines)) if any(row)]
        for index, row in enumerate(rows):
            names = [cell for cell in row if re.fullmatch(r"[\s\"#]*[^\W\d][^=:]{0,60}", cell)]
            is_as_wide = (index < len(rows) - 1 or not index) and sum(
                len(other) == len(row) for other in rows[index:]
            ) * 2 > len(rows) - index
            if len(names) > 1 and len(names) * 4 >= len(list(filter(None, row))) * 3 and is_as_wide:
                return names
    return []


def _lists_jobs(path: Path, head: str) -> bool:
    names = _header(head)
    return len(names) > 2 and any(map(_RUN_TIME.search, names))


def _is_table(path: Path, head: str) -> bool:
    return (
        path.suffix.lower() in (".csv", ".tsv")
        or bool(_header(head))
        or (path.is_file() and is_typed_table(path))
    )


SOURCE = Source(
    name="tables",
    flag_help="",
    shares="jobs",
    sign=Sign(
        "a table of jobs (CSV, Parquet or Excel)",
        _lists_jobs,
        is_loose=True,
        may_fit=_is_table,
    ),
    asset="raw_tables",
    description="Every cell of every table of jobs, what its mapping makes of each row, and the rows that were rejected.",
    raw_tables={
        # Times are seconds since 1970, of the wall clock if they are local. Durations are seconds, and sizes bytes.
        "table_runs": columns(
            integer="reading_id",
            bigint="line",
            varchar="sheet id_number job_id cluster job_name user_name account partition_name qos state node_list "
            "gpu_model gpu_tres timezone",
            double=" ".join([*COUNTS, *DURATIONS, *SIZES, "billing", *(f"{each}_seconds" for each in TIMES)]),
            boolean=" ".join(["has_slurm_id", "states_start", *(f"is_{each}_local" for each in TIMES)]),
        ),
        "table_rows": columns(integer="reading_id", bigint="line", varchar="sheet separator")
        | {"cells": ["varchar"]},
    },
    job_ids=JobIds(
        "table_runs",
        job_id="id_number",
        raw_id="if(contains(id_number, '_'), null, id_number)",
        is_loose="has_slurm_id",
    ),
    loader="jobledger.sources.tables.load:TableLoad",
    settings=TableSettings,
    template=Path(__file__).with_name("settings.toml"),
)
