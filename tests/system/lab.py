"""A real Slurm on 127.0.0.1, whose clock starts four days ago."""

import os
import shlex
import signal
import socket
import subprocess
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from helpers import NEW_YORK

SCRIPT = Path(__file__).with_name("slurm-lab")
JOBLEDGER = [sys.executable, "-m", "jobledger"]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.3)
    return answer


def _free_ports(count):
    def is_free(port):
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                return False
        return True

    return next(first for first in range(26817, 32000, 20) if all(map(is_free, range(first, first + count))))


class Lab:
    def __init__(self, folder):
        self.folder = folder
        self.days = [datetime.now(ZoneInfo(NEW_YORK)).date() - timedelta(4 - day) for day in range(5)]
        settings = {"DIR": folder, "PORT": _free_ports(11), "START": f"{self.days[0]} 08:00"}
        self._environment = os.environ | {f"SLURM_LAB_{name}": str(value) for name, value in settings.items()}

    def up(self):
        subprocess.run([SCRIPT, "up"], env=self._environment, check=True, timeout=900)
        self._variables = subprocess.check_output([SCRIPT, "env"], env=self._environment, text=True)
        # Slurm's commands run on the lab's clock, and jobledger on the real one.
        (self.folder / "bin").mkdir()
        for name in ("sacct", "sinfo", "sacctmgr", "squeue", "sreport"):
            (wrapper := self.folder / "bin" / name).write_text(
                f'#!/bin/bash\n{self._variables}\nexec /usr/bin/{name} "$@"\n'
            )
            wrapper.chmod(0o755)

    def down(self):
        subprocess.run([SCRIPT, "down"], env=self._environment, timeout=120)

    def shell(self, line):
        script = f"{self._variables}\nPATH=/usr/sbin:/usr/bin\nMYSQL_UNIX_PORT={self.folder}/run/mariadb.sock {line}"
        return subprocess.check_output(["bash", "-c", script], text=True, timeout=120).strip()

    def submit(self, user, hours, *options):
        """A job that ends once the lab's clock has moved on so far."""
        wait = f"select undef, undef, undef, 0.2 while time - $^T < {hours * 3600}"
        job_id = self.shell(
            f"as {user} sbatch --parsable {shlex.join([*options, '--wrap', f'perl -e {shlex.quote(wait)}'])}"
        )
        wait_until(lambda: self.states(job_id) == {"RUNNING"})
        time.sleep(1.5)
        return job_id

    def states(self, job_id):
        return set(self.shell(f"sacct -n -X -P -o State -j {job_id}").split())

    def move_clock(self, moment, until_ended=()):
        self.shell(f"true; clock '{moment}'")
        for job_id in until_ended:
            wait_until(lambda job_id=job_id: self.states(job_id) == {"COMPLETED"})

    def set_state(self, nodes, state):
        self.shell(f"scontrol update nodename={nodes} state={state} reason=test")
        time.sleep(1.5)

    def stop_database(self):
        process_id = int((self.folder / "run" / "slurmdbd.pid").read_text())
        os.kill(process_id, signal.SIGTERM)
        wait_until(lambda: not (self.folder / "run" / "slurmdbd.pid").exists())

    def start_database(self):
        self.shell("slurmdbd </dev/null &>/dev/null")
        wait_until(lambda: self.shell("sacctmgr -n list cluster 2>/dev/null || true"))


def jobledger(*arguments, status=0):
    finished = subprocess.run([*JOBLEDGER, *map(str, arguments)], capture_output=True, text=True, timeout=300)
    assert finished.returncode == status, finished.stdout + finished.stderr
    return finished
