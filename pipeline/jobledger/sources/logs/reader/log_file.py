"""Reads one log: its head and tail, and all of it only when those leave doubt about its runs."""

import io
import itertools
import os
import string
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from jobledger.errors import UnreadableFileError
from jobledger.formats.text import decoded_blocks, is_plain_text
from jobledger.sources.logs.reader.excerpt import MAX_LINE_BYTES, Excerpt
from jobledger.sources.logs.reader.facts import Fact, Finding, Rank
from jobledger.sources.logs.reader.file_names import read_file_name
from jobledger.sources.logs.reader.runs import Log, Run, RunFacts, seconds_between, split_runs
from jobledger.sources.logs.reader.scan import scan
from jobledger.sources.logs.reader.sittings import with_stamped_times
from jobledger.sources.logs.reader.stamps import Stamp, find_stamps, first_dated
from jobledger.states import INTERRUPTED_STATES

READER_VERSION = 4
HEAD_BYTES = 64 << 10
TAIL_BYTES = 32 << 10
MAX_WHOLE_BYTES = 128 << 10
# A run time that rests on the distance between two lines is checked in files up to this size.
MAX_CHECKED_BYTES = 64 << 20
MAX_FINDINGS = 200_000

_LAST_STAMP_BYTES = 4 << 10
_PRINTABLE = string.printable.encode()


def read_log(path: Path, site_patterns: Sequence[str] = ()) -> Log:
    """It has at least one run, even if that has no fact."""
    warnings: list[str] = []
    edges, size_bytes = _edges(path, warnings)
    findings = [finding for excerpt in edges for finding in scan(excerpt, site_patterns)]
    if foreign := _of_other_scheduler(findings):
        return Log([{"other_scheduler": foreign.facts[0]}])
    runs = split_runs(findings, edges[-1].end_offset)
    of_name = read_file_name(os.fsencode(path.name).decode(errors="backslashreplace"))
    is_stated = len(runs) == 1 and _keeps_stated_time(runs[0].facts, edges)
    stamps = [] if is_stated else [stamp for excerpt in edges for stamp in find_stamps(excerpt)]
    is_whole = len(edges) == 1
    if not is_whole and _needs_whole_scan(runs, bool(stamps), size_bytes):
        findings, stamps = _scan_whole(path, site_patterns, warnings)
        runs, is_whole = split_runs(findings, size_bytes), True
    facts, warning = [run.facts for run in runs], None
    if stamps:
        has_id = bool(of_name.get("job_id_raw") or of_name.get("task_id"))
        facts, warning = with_stamped_times(runs, findings, stamps, is_one_job=has_id or not is_whole)
    _add_ids(facts, of_name)
    return Log(facts, warnings[0] if warnings else warning)


def _keeps_stated_time(facts: RunFacts, edges: list[Excerpt]) -> bool:
    """Whether the log states a run time that its stamps do not belie. The first of them then only dates the run."""
    if not (elapsed := facts.get("elapsed")):
        return False
    if not (first := first_dated(edges[0])):
        return True
    last = [*find_stamps(edges[-1], max(len(edges[-1].data) - _LAST_STAMP_BYTES, 0))][-1:]
    walls = [stamp.time.replace(tzinfo=None) for stamp in [first, *last]]
    if elapsed.rank > Rank.SNAPSHOT and (walls[-1] - walls[0]).total_seconds() > int(elapsed.value) + 300:
        return False
    if "start" not in facts and "end" not in facts:
        facts["start"] = Fact("start", first.time.isoformat(), Rank.STAMP, first.line.text)
    return True


def _edges(path: Path, warnings: list[str]) -> tuple[list[Excerpt], int]:
    """The whole text if it is short, else its head and tail; and its length."""
    with io.FileIO(path) as file:
        head = file.read(HEAD_BYTES)
        size_bytes = file.seek(0, os.SEEK_END)
        # Nothing that is packed or UTF-16 starts with so much plain ASCII, and this is the quicker test.
        if not head[:1024].translate(None, _PRINTABLE) or is_plain_text(head):
            file.seek(len(head) if size_bytes <= MAX_WHOLE_BYTES else size_bytes - TAIL_BYTES)
            tail = file.read(MAX_WHOLE_BYTES - HEAD_BYTES)
        else:
            head, tail, size_bytes = _edges_of_stream(_blocks(path, warnings))
    if size_bytes <= MAX_WHOLE_BYTES:
        return [Excerpt(head + tail)], size_bytes
    # Half a line could pass for a whole one with other figures.
    # Of a longer line only the end is looked at, and Slurm's last words may follow a progress bar there.
    head, tail = (
        head[: _last_line_end(head)],
        tail[tail[: 2 * MAX_LINE_BYTES].replace(b"\r", b"\n").find(b"\n") + 1 :],
    )
    return [Excerpt(head), Excerpt(tail, size_bytes - len(tail))], size_bytes


def _edges_of_stream(blocks: Iterable[bytes]) -> tuple[bytes, bytes, int]:
    head, tail, size_bytes = b"", b"", 0
    for block in blocks:
        size_bytes += len(block)
        wanted = HEAD_BYTES - len(head)
        head += block[:wanted]
        tail = (tail + block[max(wanted, len(block) - MAX_WHOLE_BYTES) :])[HEAD_BYTES - MAX_WHOLE_BYTES :]
    return head, tail, size_bytes


def _blocks(path: Path, warnings: list[str]) -> Iterator[bytes]:
    is_begun = False
    try:
        for block in decoded_blocks(path, is_log=True):
            is_begun = True
            yield block
    except UnreadableFileError as error:
        if not is_begun:
            raise
        warnings.append(f"{error}; what comes before the damage was read")


def _last_line_end(data: bytes) -> int:
    return max(data.rfind(b"\n"), data.rfind(b"\r")) + 1


def _needs_whole_scan(runs: list[Run], has_stamps: bool, size_bytes: int) -> bool:
    start, end, elapsed = (runs[0].facts.get(name) for name in ("start", "end", "elapsed"))
    if len(runs) > 1:
        return True
    if elapsed and not has_stamps:
        return bool(start and end and seconds_between(start, end) - int(elapsed.value) > 300)
    return bool(has_stamps or start or end) and size_bytes <= MAX_CHECKED_BYTES


def _scan_whole(
    path: Path, site_patterns: Sequence[str], warnings: list[str]
) -> tuple[list[Finding], list[Stamp]]:
    findings: list[Finding] = []
    stamps: list[Stamp] = []
    for excerpt in _excerpts(_blocks(path, warnings)):
        findings += scan(excerpt, site_patterns)
        stamps += find_stamps(excerpt)
        if len(findings) > MAX_FINDINGS:
            findings = [finding for finding in findings if finding.style not in ("device", "counts")]
        if len(stamps) > MAX_FINDINGS:
            del stamps[1:-1:2]
    return findings, stamps


def _excerpts(blocks: Iterable[bytes]) -> Iterator[Excerpt]:
    rest, offset = b"", 0
    for block in blocks:
        data = rest + block
        # A report must not be parted between two blocks, so the cut is at an empty line if one is near.
        cut = data.rfind(b"\n\n", max(len(data) - TAIL_BYTES, 0)) + 1 or _last_line_end(data) or len(data)
        yield Excerpt(data[:cut], offset)
        rest, offset = data[cut:], offset + cut
    yield Excerpt(rest, offset)


def _of_other_scheduler(findings: list[Finding]) -> Finding | None:
    styles = {finding.style: finding for finding in findings}
    is_slurms = styles.keys() & {"prolog", "epilog", "scontrol", "killed_job"}
    return None if is_slurms else styles.get("other_scheduler")


def _add_ids(runs: list[RunFacts], of_name: Finding) -> None:
    """A run that names no job is that of the run before, if that was interrupted; else that of the file's name."""
    for before, run in itertools.pairwise(runs):
        if "state" in before and before["state"].value in INTERRUPTED_STATES and "job_id_raw" not in run:
            run.update({name: before[name] for name in ("job_id_raw", "task_id") if name in before})
    stated = {run["job_id_raw"].value for run in runs if "job_id_raw" in run}
    for fact in of_name.facts if len(stated) <= 1 else []:
        for run in runs:
            own = run.get("job_id_raw")
            if (
                fact.field == "task_id"
                and own
                and own.rank <= Rank.SCRIPT
                and not _may_be_task(own.value, fact.value)
            ):
                continue
            if fact.field not in run or fact.rank < run[fact.field].rank:
                run[fact.field] = fact


def _may_be_task(job_id_raw: str, task_id: str) -> bool:
    """A task's own number is never below its array's."""
    return 0 <= int(job_id_raw) - int(task_id.partition("_")[0]) < 1_000_000
