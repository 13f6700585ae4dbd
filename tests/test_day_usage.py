"""`day-usage`, against its rules and against the script that it replaces."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import LAB, SHARED, export_text, needs_shared

FILES = [f"{kind}_dictionary.csv" for kind in ("user", "group", "partition")]


def written(folder="."):
    return [Path(folder, name).read_text() for name in FILES]


def gpu_hours(text):
    return {line.split()[1]: float(line.split()[4].rstrip(",")) for line in text.splitlines()}


@pytest.fixture
def sinfo(tmp_path, monkeypatch):
    """A stand-in that prints what the lab's sinfo printed, if it is asked for the right partition."""
    listing = (LAB / "sinfo-hopper.txt").read_text().replace("gpu_hopper", "kempner_requeue")
    script = tmp_path / "bin" / "sinfo"
    script.parent.mkdir()
    script.write_text(f'#!/bin/sh\n[ "$2" = kempner_requeue ] || exit 1\ncat <<END\n{listing}END\n')
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{script.parent}{os.pathsep}{os.environ['PATH']}")


def test_lines_finished_jobs_and_every_gpu_type(cli, ledger, sinfo):
    export = export_text(
        {"Account": "kempner_lab", "Partition": "kempner", "JobName": "RUNNING"},
        {"JobID": "7.batch", "User": "", "Partition": ""},
        {
            "JobID": "8",
            "User": "bo",
            "NodeList": "gpu[03-04]",
            "AllocTRES": "gres/gpu:h100=1,gres/gpu:l40s=2,gres/gpu=3",
        },
        {"JobID": "9", "User": "cy", "AllocTRES": "gres/gpu=1"},
        {"JobID": "10", "User": "di", "State": "RUNNING"},
        {"JobID": "11", "User": "ed", "AllocTRES": "cpu=1"},
    )
    finished = cli("day-usage", ledger.write(export))
    assert written() == [
        "name= bo , gpu_hours= 3.0, gpu_tres_hours= 546.9 \n"
        "name= ann , gpu_hours= 2.0, gpu_tres_hours= 418.2 \n"
        "name= cy , gpu_hours= 1.0, gpu_tres_hours= 0.0 \n",
        "name= kempner_lab , gpu_hours= 2.0, gpu_tres_hours= 418.2 \n",
        "name= non-kempner , gpu_hours= 3.0, gpu_tres_hours= 546.9 \n"
        "name= kempner , gpu_hours= 2.0, gpu_tres_hours= 418.2 \n",
    ]
    assert "1 unfinished GPU run" in finished.err
    assert "leaves out 3.0 GPU-hours" in finished.err
    assert not Path("warehouse").exists()


def test_owner_and_nodes_on_the_lab(cli):
    cli(
        "day-usage",
        LAB / "full.txt",
        "--owner",
        "hopper",
        "--nodes",
        "gpu[03-04]",
        "--timezone",
        "America/New_York",
    )
    users, _, partitions = map(gpu_hours, written())
    assert (users["alice"], users["maximiliana.vandenberg"]) == (123.5, 255.1)
    assert partitions == {"gpu_hopper": 265.5, "non-hopper": 55.5}


def test_failing_sinfo_is_a_warning(cli, ledger, sinfo):
    finished = cli("day-usage", ledger.write(export_text({})), "--owner", "other")
    assert (finished.status, "--nodes" in finished.err) == (0, True)


@pytest.mark.parametrize("content", ["", export_text({}, without=["AllocTRES"])])
def test_file_without_gpu_hours_writes_nothing(cli, ledger, content):
    assert cli("day-usage", ledger.write(content), "--nodes", "g1").status == 1
    assert not Path(FILES[0]).exists()


@needs_shared
@pytest.mark.parametrize("has_header", [True, False])
def test_same_files_as_the_old_script_on_undisturbed_jobs(cli, ledger, sinfo, has_header):
    header, *rows = (LAB / "gpu-usage/period.txt").read_text().splitlines(keepends=True)
    plain = [
        row.replace("gpu_hopper", "kempner_h100")
        .replace("ml_lab", "kempner_ml")
        .replace("physics", "kempner_physics")
        for row in rows
        for job_id, *_, tres, nodes in [row.split("|")[:8]]
        if tres.count("gres/gpu:") == 1 and ("gpu:a100=" in tres or "gpu:h100=" in tres)
        if job_id != "69" and "[" not in nodes
    ]
    path = ledger.write("".join([header] * has_header + plain))
    Path("old").mkdir()
    subprocess.run([sys.executable, SHARED / "reference" / "day_gpu_usage.py", path], cwd="old", check=True)
    assert cli("day-usage", path).status == 0
    assert written() == written("old")
    assert "non-kempner" in written()[2]
