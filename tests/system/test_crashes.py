"""Whatever happens to a run, the published database is the old or the new one, and the next run puts it right."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from archives import Archive
from billing import daily
from helpers import NEW_YORK, Ledger, export_text, smi_text
from jobledger import connect
from jobledger.store.manifest import load_manifest
from jobledger.store.merging import MAX_SMALL_PARTS
from jobledger.store.warehouse import Warehouse
from lab import JOBLEDGER, jobledger
from logs import plain

pytestmark = pytest.mark.system

TABLES = ("jobs", "usage_daily", "job_efficiency", "log_jobs", "roofline_samples")
# Counts what a run opens, renames and removes in the warehouse, and is killed before the step with that number.
_COUNTING = """
import os, sys
from jobledger.cli.main import program
fatal, count = int(sys.argv.pop(1)), 0
def watch(event, arguments):
    global count
    if event in ("open", "os.rename", "os.remove") and "/warehouse" in str(arguments[0]) and "dagster" not in str(arguments[0]):
        if (count := count + 1) == fatal:
            os.killpg(0, 9)
        os.write(2, b"step\\n")
sys.addaudithook(watch)
program()
"""


def tables(warehouse="warehouse"):
    with connect(warehouse) as connection:
        rows = {name: connection.execute(f"from {name} order by all").fetchall() for name in TABLES}
        samples = "select path, gpu_index, sampled_at, gpu_util_percent from monitor_samples order by all"
        return rows | {"monitor_samples": connection.execute(samples).fetchall()}


class Night:
    """Yesterday's warehouse with as many parts as go unmerged, and tonight's news in all four sources."""

    def __init__(self, folder):
        ledger, archive = Ledger(folder), Archive(folder / "archive")
        for job_id in range(100, 100 + MAX_SMALL_PARTS):
            ledger.load(ledger.write(export_text({"JobID": str(job_id)}), f"sacct/{job_id}.txt"))
        archive.add(100)
        ledger.add_logs({"eval/slurm-100.out": plain()}).add_monitor(
            {"job-100.csv": smi_text([50, 0], range(0, 600, 60))}
        )
        ledger.load_archive(archive.root).publish()
        self.yesterday, self.old = folder / "warehouse", tables(folder / "warehouse")

        ledger.write(export_text({"JobID": "200"}), "sacct/200.txt")
        ledger.write(plain(), "logs/eval/slurm-300.out")
        ledger.write(smi_text([50, 0]), "monitor/job-100.csv")
        archive.add(400)
        sources = [f"--{kind}={folder / kind}" for kind in ("sacct", "logs", "monitor", "archive")]
        self.arguments = ["run", *sources, "--timezone", NEW_YORK, "--workers", "1"]
        shutil.copytree(self.yesterday, undisturbed := folder / "undisturbed" / "warehouse")
        started = time.monotonic()
        command = [sys.executable, "-c", _COUNTING, "0", *self.arguments, "--warehouse", undisturbed]
        self.step_count = subprocess.run(command, capture_output=True, text=True, check=True).stderr.count(
            "step\n"
        )
        self.seconds, self.new = time.monotonic() - started, tables(undisturbed)
        assert all(self.old[name] != self.new[name] for name in self.old)
        assert [part.table for part in load_manifest(Warehouse(undisturbed)).parts].count("sacct_jobs") == 1

    def check_and_recover(self):
        assert tables() in (self.old, self.new)
        jobledger(*self.arguments)
        assert tables() == self.new


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    return Night(tmp_path_factory.mktemp("night"))


@pytest.fixture
def night(prepared):
    shutil.copytree(prepared.yesterday, "warehouse")
    return prepared


@pytest.mark.parametrize("seed", range(35))
def test_killed_between_two_steps(night, seed):
    step = 1 + int((seed + random.Random(seed).random()) / 35 * night.step_count)
    command = [sys.executable, "-c", _COUNTING, str(step), *night.arguments]
    status = subprocess.run(command, start_new_session=True, capture_output=True).returncode
    # An archive is committed by the clock, so a quicker run may lack the last steps.
    assert status == -signal.SIGKILL or (status == 0 and step > 0.8 * night.step_count)
    night.check_and_recover()


@pytest.mark.parametrize("seed", range(15))
def test_killed_at_any_time(night, seed):
    with subprocess.Popen(
        [*JOBLEDGER, *night.arguments], start_new_session=True, stdout=subprocess.DEVNULL
    ) as run:
        time.sleep((0.25 + 0.75 * (seed + random.Random(seed).random()) / 15) * night.seconds)
        with suppress(ProcessLookupError):
            os.killpg(run.pid, signal.SIGKILL)
    night.check_and_recover()


@pytest.mark.parametrize("share", [0.3, 0.55, 0.8])
def test_terminated(night, share):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*JOBLEDGER, *night.arguments], **pipes, text=True) as run:
        time.sleep(share * night.seconds)
        run.terminate()
        summary, complaint = run.communicate()
    # Python takes its handlers away while it exits, when the work is done.
    was_exiting = run.returncode == -signal.SIGTERM and "Rebuilt:" in summary
    assert run.returncode == 0 or was_exiting or "stopped by a signal" in complaint
    assert "Traceback" not in complaint
    night.check_and_recover()


@pytest.mark.parametrize("free_kib", [0, 40, 600, 3000])
def test_a_full_disk(prepared, free_kib):
    Path("warehouse").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=80m", "tmpfs", "warehouse"]).returncode:
        pytest.skip("a small file system cannot be mounted here")
    try:
        shutil.copytree(prepared.yesterday, "warehouse", dirs_exist_ok=True)
        filler = Path("warehouse/filler")
        filler.write_bytes(bytes(shutil.disk_usage("warehouse").free - free_kib * 1024))
        assert "the disk is full" in jobledger(*prepared.arguments, status=1).stderr
        filler.unlink()
        prepared.check_and_recover()
    finally:
        subprocess.run(["umount", "--lazy", "warehouse"], check=True)


@pytest.mark.parametrize("share", [0.2, 0.5, 0.7, 0.85, 1])
def test_a_closing_that_is_killed_is_whole_or_absent(centre, share):
    centre.add(*daily("2025-11-01", 31)).do("run")
    shutil.copytree("warehouse", "undisturbed")
    counting = [sys.executable, "-c", _COUNTING.replace('"/warehouse"', '"/_billing"')]
    steps = subprocess.run(
        [*counting, "0", "close", "2025-11", "--warehouse", "undisturbed"], capture_output=True
    )
    step = round(share * steps.stderr.count(b"step\n"))
    killed = subprocess.run(
        [*counting, str(step), "close", "2025-11"], start_new_session=True, capture_output=True
    )
    assert killed.returncode == -signal.SIGKILL
    jobledger("close", "2025-11")
    assert centre.rows(
        "select invoice_number, sum(amount) from invoice_lines where not is_draft group by 1"
    ) == [("2025-11-001", 60)]
    assert [path.name for path in Path("warehouse/raw/_billing").glob("0*")] == ["000001"]


def test_two_runs_at_once_and_a_reader(night):
    with connect("warehouse") as reader:
        runs = [
            subprocess.Popen([*JOBLEDGER, *night.arguments], stderr=subprocess.PIPE, text=True)
            for _ in range(2)
        ]
        complaints = "".join(run.communicate(timeout=300)[1] for run in runs)
        assert [run.returncode for run in runs] == [0, 0]
        assert any(f"Waiting for process {run.pid} on" in complaints for run in runs)
        assert reader.execute("select count(*) from monitor_samples").fetchall() == [
            (len(night.old["monitor_samples"]),)
        ]
    assert tables() == night.new
    assert len(load_manifest(Ledger(Path.cwd()).warehouse).files) == MAX_SMALL_PARTS + 5
