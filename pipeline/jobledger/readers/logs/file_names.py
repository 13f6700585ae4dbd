"""What a log's name says."""

import re

from jobledger.readers.logs.facts import Finding, Rank
from jobledger.readers.logs.values import add_job_id

LOG_NAME = re.compile(
    r"(?P<stem>.*?)\.(?:out|log|txt|err|[oe](?P<id>\d+(?:[_.-]\d+)?))(?:\.gz)?", re.I | re.S
)
# Slurm numbers no higher, except in a federation.
MAX_JOB_ID = 67_108_863

_SLURMS_OWN = re.compile(
    r"(?:^|[-_.])(?:slurm|job|jobid)[-_.]?(\d+(?:_\d+)?)(?![^\W_])|^(\d{3,}(?:_\d+)?)$", re.I
)
# %A-%a or %A.%a, and submitit's %j_%t_log, whose last number is a rank.
_TASK_AT_END = re.compile(r"(?<=\d{5})[-.](\d{1,5})$")
_SUBMITIT = re.compile(r"(\d+(?:_\d+)?)_\d+_log")
_NUMBER = re.compile(r"(?:^|(?<=[-_.]))([1-9]\d*(?:_\d{1,5}|_4294967294)?)(?=$|[-_.])")
_NOT_A_JOB_BEFORE = re.compile(
    r"(?:seed|steps?|iters?|epochs?|ckpt|checkpoint|size|port|pid|samples|\bn)[-_.]$", re.I
)
_DATE = re.compile(
    r"(?:19|20)\d\d[-_]?(?:0[1-9]|1[0-2])[-_]?(?:[0-2]\d|3[01])(?:[-_T]\d\d[-_]?\d\d(?:[-_]?\d\d)?)?(?!\d)"
)


def job_stem(name: str) -> str:
    """What a job's .out and .err have in common."""
    found = LOG_NAME.fullmatch(name)
    return f"{found['stem']}.{found['id'] or ''}".rstrip(".") if found else name


def read_file_name(name: str) -> Finding:
    """A short number may be anything. It is kept as possible_id, which counts only where sacct confirms it."""
    finding, line = Finding("file_name", 0, 0), f"the file's name, {name}"
    parts = LOG_NAME.fullmatch(name)
    stem = parts["stem"] if parts else name
    if parts and parts["id"]:
        add_job_id(finding, re.sub("[.-]", "_", parts["id"]), Rank.SCRIPT, line)
    elif submitit := _SUBMITIT.fullmatch(stem):
        add_job_id(finding, submitit[1], Rank.SCRIPT, line)
    elif (own := _SLURMS_OWN.search(stem := _TASK_AT_END.sub(r"_\1", stem))) and not (
        own[2] and _DATE.match(own[2])
    ):
        add_job_id(finding, own[1] or own[2], Rank.SCRIPT, line)
    else:
        stem = _DATE.sub("date", stem)
        numbers = [
            found[1]
            for found in _NUMBER.finditer(stem)
            if not _NOT_A_JOB_BEFORE.search(stem[: found.start()])
        ]
        likely = [number for number in numbers if _is_likely_id(int(number.partition("_")[0]))]
        if len(likely) == 1:
            add_job_id(finding, likely[0], Rank.HINT, line)
        elif numbers:
            finding.add("possible_id", numbers[-1], Rank.HINT, line)
    return finding


def _is_likely_id(number: int) -> bool:
    is_round = number % 1000 == 0 or number.bit_count() == 1
    return 10_000 < number <= MAX_JOB_ID and not is_round
