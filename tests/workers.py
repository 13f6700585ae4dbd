"""The real functions, in a worker that meets with accidents. Worker processes import this module."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

from jobledger.sources.archive import batch
from jobledger.sources.archive.batch import land_batch


def land_batch_with_mishaps(source, jobs):
    """A file in a job's folder says what happens, after the batch's samples are on disk."""
    landed = land_batch(source, jobs)
    for folder in (Path(job.path) for job in jobs):
        if (folder / "stall").exists():
            time.sleep(120)
        if any(folder.glob("kill*")):
            (folder / "kill-once").unlink(missing_ok=True)
            os.kill(os.getpid(), signal.SIGKILL)
    return landed


def land_batch_without_gpus(source, jobs):
    """As the first release did."""
    with patch.multiple(batch, READER_VERSION=1, _read_gpus=lambda *arguments: ({}, None)):
        return land_batch(source, jobs)


def build_or_die(fuse, build, unit):
    """Whoever takes the file `fuse` away dies, with the unit's pieces on disk."""
    done = build(unit)
    with suppress(FileNotFoundError):
        fuse.unlink()
        os.kill(os.getpid(), signal.SIGKILL)
    return done
