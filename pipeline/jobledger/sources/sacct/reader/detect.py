"""Finds an export's layout: from its header, from the columns that the user gave, or among known ones."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from jobledger.errors import UnreadableFileError
from jobledger.sources.sacct.reader.fields import (
    EXTRA_PREFIX,
    ID_FIELDS,
    JOB_ID,
    TRAILING,
    column_names,
    field_named,
    kind_of,
    parse_column_list,
)
from jobledger.sources.sacct.reader.layout import Delimited, FixedWidth, Layout
from jobledger.sources.sacct.reader.missing import EXPORT_ADVICE

SAMPLE_LINES = 200
MAX_HEADER_BYTES = 8192
RULE = re.compile(rb" *-+(?: +-+)* *")

_CSV_DELIMITERS = (",", ";", "\t")
_XDMOD = parse_column_list(
    "JobID,JobIDRaw,Cluster,Partition,QOS,Account,Group,GID,User,UID,Submit,Eligible,Start,End,Elapsed,"
    "ExitCode,State,NNodes,NCPUS,ReqCPUS,ReqMem,ReqTRES,AllocTRES,Timelimit,NodeList,JobName"
)
_DAY_GPU_USAGE = parse_column_list(
    "JobID,State,User,Account,Partition,Elapsed,AllocTRES,NodeList,ReqMem,MaxRSS,ExitCode,NCPUS,TotalCPU,"
    "CPUTime,ReqTRES,Start,End"
)
_DAY_GPU_USAGE_READS = 8
_KNOWN_LAYOUTS = (_XDMOD, tuple(column for column in _XDMOD if column != "QOS"), _DAY_GPU_USAGE)


def header_layout(lines: Sequence[bytes]) -> Layout | None:
    """The layout that the first line announces, if it is a header."""
    header = lines[0][:MAX_HEADER_BYTES].decode(errors="replace").replace("\ufeff", "")
    names = re.findall(r"[A-Za-z]\w*", header)
    is_command = re.search(r"\bsacct\s", header)
    has_values = re.search(r"(?<![\w ])\d|^ *\d", header)
    if sum(field_named(name) is not None for name in names) < 2 or is_command or has_values:
        return None
    if len(lines) > 1 and RULE.fullmatch(lines[1]):
        ends = tuple(dashes.end() for dashes in re.finditer(rb"-+", lines[1]))
        cells = [header[start:end] for start, end in zip((0, *ends[:-1]), ends, strict=True)]
        return FixedWidth(column_names(cells, abbreviated=True), ends)
    gaps = Counter(gap.strip(' "-') for gap in re.findall(r"(?<=\w)\W+(?=\w)", header))
    if delimiter := next((gap for gap, _ in gaps.most_common() if gap), None):
        return _delimited_header(header, delimiter)
    if not all(map(field_named, names)):
        return None
    aligned = _aligned_layout(column_names(names), lines)
    return aligned or (None if "  " in header.strip() else _delimited_header(header, " "))


@lru_cache(maxsize=16)
def _delimited_header(header: str, delimiter: str) -> Delimited | None:
    cells = [cell.strip(' "') for cell in header.split(delimiter)]
    if sum(field_named(cell) is not None for cell in cells) < 2:
        return None
    columns = column_names(cells) if cells[-1] else (*column_names(cells[:-1]), TRAILING)
    return Delimited(columns, delimiter, is_quoted=delimiter in _CSV_DELIMITERS or '"' in header)


def has_job_id(layout: Layout) -> bool:
    return any(column in layout.columns for column in ID_FIELDS)


def first_layout(lines: Sequence[bytes], given_columns: tuple[str, ...] | None) -> tuple[Layout, bool]:
    """The layout with which a file begins, and whether a header announces it."""
    sample = lines[:SAMPLE_LINES]
    headers = []
    for header in filter(None, (header_layout(lines[index:]) for index in range(len(sample)))):
        if has_job_id(header):
            return header, True
        headers.append(header)
    if given_columns:
        return _layout_of_columns(given_columns, lines), False
    if known := _known_layout(sample):
        return known, False
    if headers:
        raise UnreadableFileError(_no_job_id_message(headers[0].columns))
    if complaint := next((line for line in sample if line.startswith(b"sacct: ")), None):
        raise UnreadableFileError(f"it holds only sacct's complaint: {complaint.decode(errors='replace')}")
    raise UnreadableFileError(
        "it has no sacct header, and is in neither Open XDMoD's nor day_gpu_usage.py's layout. If it is "
        "sacct's output, name its columns in order with --sacct-columns JobID,User,..."
    )


def _no_job_id_message(columns: Sequence[str]) -> str:
    needed = [name for name in ("JobID", "Elapsed", "AllocTRES") if name not in columns]
    message = f"it has no column {', '.join(needed)}; without JobID, jobs cannot be told apart"
    if foreign := [name.removeprefix(EXTRA_PREFIX) for name in columns if name.startswith(EXTRA_PREFIX)]:
        message += f". It is not sacct's own output, which has no columns {', '.join(foreign[:6])}"
    return f"{message}. {EXPORT_ADVICE}"


def _layout_of_columns(columns: tuple[str, ...], lines: Sequence[bytes]) -> Layout:
    sample = lines[:SAMPLE_LINES]
    candidates: list[Layout] = [
        Delimited((*columns, *ending), delimiter, is_quoted=delimiter in _CSV_DELIMITERS)
        for delimiter in _possible_delimiters(sample)
        for ending in ((), (TRAILING,))
    ]
    if aligned := _aligned_layout(columns, [line for line in lines if re.search(rb"\d.*  |  .*\d", line)]):
        candidates.append(aligned)
    best = max(candidates, key=lambda layout: _fitting_rows(layout, sample))
    if _fitting_rows(best, sample):
        return best
    line = next(line for line in sample if line.strip()).decode(errors="replace")
    delimiter = max(_possible_delimiters(sample), key=line.count) if "|" not in line else "|"
    cells = line.split(delimiter)[: len(columns)]
    field_count = line.removesuffix(delimiter).count(delimiter) + 1
    cause = Delimited(columns, delimiter, False).misfit(cells) if field_count == len(columns) else None
    raise UnreadableFileError(
        f"no row fits the {len(columns)} columns of --sacct-columns: "
        + (cause or f"the first has {field_count} fields between {delimiter!r}")
    )


def _possible_delimiters(sample: Sequence[bytes]) -> list[str]:
    text = b"\n".join(line[:MAX_HEADER_BYTES] for line in sample).decode(errors="replace")
    frequent = [run for run, _ in Counter(re.findall(r'[^\w\n "]+', text)).most_common(8)]
    return list(dict.fromkeys(["|", *_CSV_DELIMITERS, *frequent]))


def _fitting_rows(layout: Layout, sample: Sequence[bytes]) -> int:
    return sum(layout.whole_row(line) is not None for line in sample)


def _known_layout(sample: Sequence[bytes]) -> Delimited | None:
    rows = [line.decode(errors="replace").split("|") for line in sample if line.strip()]
    for columns in _known_columns(rows):
        fitting = [row for row in rows if _fits_every_column(row, columns)]
        if len(fitting) * 2 > len(rows):
            return Delimited(columns, "|", is_quoted=False)
    return None


def _known_columns(rows: list[list[str]]) -> Iterator[tuple[str, ...]]:
    for columns in _KNOWN_LAYOUTS:
        yield columns
        yield (*columns, TRAILING)
    # day_gpu_usage.py takes anything after the columns that it reads.
    for field_count, _ in Counter(map(len, rows)).most_common(1):
        unread = [""] * (field_count - _DAY_GPU_USAGE_READS)
        yield column_names([*_DAY_GPU_USAGE[:_DAY_GPU_USAGE_READS], *unread])


def _fits_every_column(row: list[str], columns: tuple[str, ...]) -> bool:
    return (
        len(row) == len(columns)
        and JOB_ID.fits(row[0])
        and all(row[columns.index(column)] for column in ("State", "Elapsed"))
        and all(kind_of(column).fits(value) for column, value in zip(columns, row, strict=True))
    )


def _aligned_layout(columns: tuple[str, ...], lines: Sequence[bytes]) -> FixedWidth | None:
    """Fixed widths without a row of dashes: the columns end where every line has a blank."""
    filled = {match.start() for line in lines for match in re.finditer(rb"\S", line[:MAX_HEADER_BYTES])}
    ends = tuple(sorted(position + 1 for position in filled if position + 1 not in filled))
    return FixedWidth(columns, ends) if len(ends) == len(columns) else None
