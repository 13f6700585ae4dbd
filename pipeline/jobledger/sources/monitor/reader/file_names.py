"""The job that a monitor file's path names."""

import re
from pathlib import PurePath

from jobledger.formats.job_names import job_in_name

MONITOR_NAME = re.compile(
    r"(?P<stem>.*?)\.(?:csv|tsv|xlsx|parquet|log|txt|dmon|out|dat)(?:\.gz|\.zst)?", re.I | re.S
)

_SAMPLERS_OWN = re.compile(r"resource_monitor_(\d+(?:_\d+)?)(?![^\W_])")
_DATE = re.compile(r"(?:19|20)\d\d(?:[01]\d[0-3]\d.*)?")
_FOLDERS_SEARCHED = 2


def job_of_path(path: PurePath) -> tuple[str | None, str | None]:
    """The job's id, by the file's name or else a folder's; or a number that may be one."""
    stem = found["stem"] if (found := MONITOR_NAME.fullmatch(path.name)) else path.name
    if own := _SAMPLERS_OWN.match(stem):
        return own[1], None
    names = [stem, *reversed(path.parent.parts[-_FOLDERS_SEARCHED:])]
    jobs = [job_in_name(name) for name in names if not _DATE.fullmatch(name)]
    if job_id := next((job.job_id for job in jobs if job.job_id), None):
        return job_id, None
    return None, next((job.possible_id for job in jobs if job.possible_id), None)
