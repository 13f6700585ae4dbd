"""Runs Slurm's own commands, never through a shell."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from jobledger.errors import JobledgerError, cause_of

TIMEOUT_SECONDS = 120
# Every release since 17.11 has these.
JOB_FIELDS = (
    "JobID,JobIDRaw,Cluster,User,Group,Account,Partition,State,Submit,Start,End,Elapsed,Suspended,Timelimit,NNodes,"
    "NTasks,ReqCPUS,AllocCPUS,ReqMem,AllocTRES,TotalCPU,MaxRSS,TRESUsageInTot,AdminComment,JobName"
)
_FORMAT_SETTINGS = ("SINFO_", "SACCT_", "SREPORT_", "SLURM_TIME_FORMAT")


class SlurmError(JobledgerError):
    """A command is missing, has failed or took too long."""


def run_into(file: IO[bytes], command: Sequence[str], timeout_seconds: float = TIMEOUT_SECONDS) -> None:
    """Times come out as seconds since 1970, which no zone and no repeated hour can confuse."""
    if not (program := shutil.which(command[0])):
        raise SlurmError(f"there is no {command[0]} on the PATH")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(_FORMAT_SETTINGS)}
    try:
        # A file, because a pipe that a grandchild holds open would outlast the time-out.
        with tempfile.TemporaryFile() as errors:
            status = subprocess.call(
                [program, *command[1:]],
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=errors,
                timeout=timeout_seconds,
                env=environment | {"SLURM_TIME_FORMAT": "%s", "SLURM_BITSTR_LEN": "0"},
            )
            errors.seek(0)
            complaints = errors.read(1 << 20).decode(errors="replace").strip().splitlines()
    except subprocess.TimeoutExpired:
        raise SlurmError(f"{command[0]} gave no answer in {timeout_seconds:g} s") from None
    except OSError as error:
        raise SlurmError(f"{command[0]} failed: {cause_of(error)}") from None
    if status:
        raise SlurmError(f"{command[0]} failed: {complaints[-1] if complaints else f'exit status {status}'}")


def answer_of(command: Sequence[str], timeout_seconds: float = TIMEOUT_SECONDS) -> str:
    with tempfile.TemporaryFile() as file:
        run_into(file, command, timeout_seconds)
        file.seek(0)
        return file.read().decode(errors="replace")


def partition_nodes(partition: str) -> list[str]:
    lines = answer_of(["sinfo", "-p", partition, "-N"]).splitlines()
    if not (nodes := [line.split()[0] for line in lines if line.strip() and "NODELIST" not in line]):
        raise SlurmError(f"sinfo lists no node in the partition {partition}")
    return nodes


def export_job(job_id: str, cluster: str | None, target: Path) -> None:
    clusters = ["-M", cluster] if cluster else []
    with target.open("wb") as file:
        run_into(file, ["sacct", "-D", "-P", "--noconvert", f"--format={JOB_FIELDS}", "-j", job_id, *clusters])
