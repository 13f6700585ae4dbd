"""The job that a monitor file's path names."""

import re
from pathlib import PurePath

from jobledger.readers.logs.file_names import read_file_name

MONITOR_NAME = re.compile(r"(?P<stem>.*?)\.(?:csv|tsv|log|txt|dmon|out|dat)(?:\.gz|\.zst)?", re.I | re.S)

_SAMPLERS_OWN = re.compile(r"resource_monitor_(\d+(?:_\d+)?)(?![^\W_])")
_DATE = re.compile(r"(?:19|20)\d\d(?:[01]\d[0-3]\d.*)?")
_FOLDERS_SEARCHED = 2


def job_of_path(path: PurePath) -> tuple[str | None, str | None]:
    """The job's id, by the file's name or else a folder's; or a number that may be one."""
    stem = found["stem"] if (found := MONITOR_NAME.fullmatch(path.name)) else path.name
    if own := _SAMPLERS_OWN.match(stem):
        return own[1], None
    possible = None
    for name in [stem, *reversed(path.parent.parts[-_FOLDERS_SEARCHED:])]:
        facts = {
            fact.field: fact.value
            for fact in read_file_name(f"{name}.log").facts
            if not _DATE.fullmatch(name)
        }
        if job_id := facts.get("task_id") or facts.get("job_id_raw"):
            return job_id, None
        possible = possible or facts.get("possible_id")
    return None, possible
