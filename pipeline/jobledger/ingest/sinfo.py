"""Asks Slurm's `sinfo`."""

import os
import shutil
import subprocess

from jobledger.errors import JobledgerError, cause_of

TIMEOUT_SECONDS = 30


def partition_nodes(partition: str) -> list[str]:
    if not (sinfo := shutil.which("sinfo")):
        raise JobledgerError("there is no sinfo on the PATH")
    try:
        answer = subprocess.run(
            [sinfo, "-p", partition, "-N"],
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIMEOUT_SECONDS,
            stdin=subprocess.DEVNULL,
            env=_without_format_settings(),
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise JobledgerError(f"sinfo failed: {cause_of(error)}") from None
    if answer.returncode:
        raise JobledgerError(f"sinfo failed: {answer.stderr.strip() or f'exit status {answer.returncode}'}")
    nodes = [
        line.split()[0] for line in answer.stdout.splitlines() if line.strip() and "NODELIST" not in line
    ]
    if not nodes:
        raise JobledgerError(f"sinfo lists no node in the partition {partition}")
    return nodes


def _without_format_settings() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith("SINFO_")}
