"""Asks sacct for records, and keeps only those that were not stored before."""

import logging
import re
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import xxhash

from jobledger.sources.sacct.commands import Slurm, SlurmError
from jobledger.sources.sacct.pull.source import PullSettings
from jobledger.states import CONTINUED_STATES, UNFINISHED_STATES
from jobledger.store.damage import damage_of
from jobledger.store.manifest import Manifest, part_path
from jobledger.store.warehouse import Warehouse

log = logging.getLogger(__name__)

DELIMITER = "^|^"
DIGEST_TABLE = "pulled_digests"
# The first five are read here by position, and every release has them. Free text comes last.
_FIELDS = (
    "JobID JobIDRaw User State Start Submit Cluster DBIndex Group Account Partition QOS Reservation ExitCode Eligible End "
    "Elapsed ElapsedRaw Suspended Timelimit NNodes NodeList NTasks ReqCPUS AllocCPUS ReqMem ReqTRES AllocTRES TotalCPU "
    "MaxRSS TRESUsageInTot ConsumedEnergyRaw Reason AdminComment JobName"
)
_JOB_ROW = re.compile(rb"(\d+(?:[_+]\d+|_\[[^\]]*\]?)?)" + rb"\^\|\^([^^]*)" * 4)
# What slurmdbd says past MaxQueryTimeRange, and past the size of one message.
_TOO_MUCH = ("Too wide of a date range", "Query result exceeds size limit")


class TooMuchAskedError(SlurmError):
    """slurmdbd may answer for a shorter period."""


class Records:
    """The records of one pull. Looking back would store most jobs several times, so identical ones are dropped."""

    def __init__(self, slurm: Slurm, settings: PullSettings, stored_digests: np.ndarray) -> None:
        self._slurm, self._settings = slurm, settings
        self._stored, self._new = np.sort(stored_digests), set[int]()
        self._fields: str | None = None
        # Errors that sacct reports whatever it is asked, such as an obsolete line in slurm.conf.
        self._usual_errors: set[str] = set()
        # Others, that came with records.
        self.errors: set[str] = set()
        self.count = 0
        self.users: set[str] = set()
        # Of each job by its JobIDRaw, if it has not ended: since when it runs, or None.
        self.unfinished: dict[str, int | None] = {}
        self.finished_ids: set[str] = set()

    def fetch(self, selection: list[str], target: Path) -> tuple[list[int], int]:
        """Writes the new records. Returns their digests, and the number of lines."""
        self._fields = self._fields or self._available_fields()
        whole = target.with_suffix(".all")
        layout = ["-P", "--noconvert", f"--delimiter={DELIMITER}", f"--format={self._fields}"]
        self._ask(["-a", "-D", *layout, *selection], whole)
        digests, line_count = [], 0
        with target.open("wb") as file:
            for number, record in enumerate(self._records(whole)):
                digest = xxhash.xxh3_64_intdigest(record) >> 1
                at = self._stored.searchsorted(digest)
                # The header comes first.
                if number == 0 or not (
                    digest in self._new or (at < len(self._stored) and self._stored[at] == digest)
                ):
                    file.write(record)
                    line_count += record.count(b"\n")
                    digests += [digest] if number else []
        self._new.update(digests)
        return digests, line_count

    def _available_fields(self) -> str:
        with tempfile.TemporaryFile() as file:
            self._usual_errors = set(self._slurm.run_into(file, "sacct", "--helpformat"))
            file.seek(0)
            known = file.read().decode(errors="replace").lower().split()
        if "jobidraw" not in known:
            raise SlurmError("`sacct --helpformat` did not list sacct's fields")
        return ",".join(field for field in _FIELDS.split() if field.lower() in known)

    def _ask(self, arguments: list[str], target: Path) -> None:
        for attempt in range(self._settings.retries + 1):
            try:
                self._ask_once(arguments, target)
                return
            except SlurmError as error:
                if any(words in str(error) for words in _TOO_MUCH):
                    raise TooMuchAskedError(str(error)) from None
                if attempt == self._settings.retries:
                    raise
                log.warning("%s; trying again", error)
                threading.Event().wait(self._settings.retry_wait_seconds * 2**attempt)

    def _ask_once(self, arguments: list[str], target: Path) -> None:
        with target.open("wb") as file:
            reported = self._slurm.run_into(file, "sacct", *arguments)
        errors = [line for line in reported if line not in self._usual_errors]
        # Before 23.11.4, a query that fails can leave the header alone and exit with 0.
        with target.open("rb") as answer:
            if errors and not any(map(_JOB_ROW.match, answer)):
                raise SlurmError(f"sacct failed: {errors[-1]}")
        self.errors.update(errors)

    def _records(self, path: Path) -> Iterator[bytes]:
        """The header, then each job's row with its steps."""
        with path.open("rb") as file:
            header = next((line for line in file if line.startswith(f"JobID{DELIMITER}".encode())), None)
            if header is None:
                raise SlurmError("sacct's answer has no header")
            lines = [header]
            for line in file:
                if not line.endswith(b"\n"):
                    raise SlurmError("sacct's answer is cut short")
                if (job := _JOB_ROW.match(line)) or lines == [header]:
                    yield b"".join(lines)
                    lines = []
                if job:
                    self._note(*(cell.decode(errors="replace") for cell in job.groups()[1:]))
                lines.append(line)
            yield b"".join(lines)

    def _note(self, job_id_raw: str, user: str, state: str, start: str) -> None:
        self.count += 1
        self.users.add(user)
        if state in UNFINISHED_STATES:
            self.unfinished[job_id_raw] = int(start) if start.isdecimal() and state != "PENDING" else None
        elif state not in CONTINUED_STATES:
            self.finished_ids.add(job_id_raw)


def stored_digests(warehouse: Warehouse, manifest: Manifest) -> np.ndarray:
    paths = [
        part_path(warehouse, part)
        for part in manifest.parts
        if part.table == DIGEST_TABLE and not damage_of(warehouse, part)
    ]
    columns = [np.asarray(pq.ParquetFile(path).read(["digest"])["digest"]) for path in paths]
    return np.concatenate([np.empty(0, np.int64), *columns])
