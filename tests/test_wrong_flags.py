"""What is given under the wrong flag gets one message, which names the right one."""

import pytest

from helpers import LAB, SHARED, export_text, needs_shared, smi_text
from jobledger.ingest.outcome import Outcome
from jobledger.ingest.signs import right_flag
from jobledger.ingest.source import Request
from jobledger.sources.registry import SOURCES
from jobledger.store.manifest import load_manifest
from logs import plain
from test_job_tables import TEXT

FLAGS = ["sacct", "events", "jobs", "logs", "monitor", "archive"]
EVENTS = "Cluster|NodeName|TimeStart|TimeEnd|State|Reason|User\nc1|g01|2025-06-02T10:00:00|2025-06-02T11:00:00|DOWN|fan|root\n"
FILES = {
    "sacct": ("sacct", "night-{}.txt", export_text({})),
    "events": ("events", "events-{}.txt", EVENTS),
    "jobcomp": ("jobs", "jobcomp.log.{}", (LAB / "jobcomp.txt").read_text()[:3000]),
    "table": ("jobs", "jobs-{}.csv", TEXT),
    "log": ("logs", "slurm-100{}.out", plain()),
    "monitor": ("monitor", "gpu-{}.csv", smi_text([50])),
}


def messages(ledger, flag, path):
    request = Request(ledger.warehouse, ledger.settings, [str(path)], workers=1)
    loads = [each.load(request).plan_and_run() for each in SOURCES if each.flag == flag]
    outcome = Outcome(load_manifest(ledger.warehouse))
    for load in loads:
        load.report(outcome, None)
    return outcome.warning_lines()


@pytest.mark.parametrize("is_folder", [False, True], ids=["file", "folder"])
@pytest.mark.parametrize(
    ("kind", "flag"), [(kind, flag) for kind in FILES for flag in FLAGS if flag != FILES[kind][0]]
)
def test_one_message_names_the_right_flag(ledger, kind, flag, is_folder):
    right, name, text = FILES[kind]
    paths = [ledger.write(text + "\n" * number, f"given/{name.format(number)}") for number in range(3)]
    lines = messages(ledger, flag, paths[0].parent if is_folder else paths[0])
    assert len(lines) == 1
    assert f"give it with --{right}" in lines[0]


@pytest.mark.parametrize("folder", ["", "c1"])
@pytest.mark.parametrize("flag", FLAGS[:-1])
def test_an_archive_is_recognised_by_its_folder(ledger, flag, folder):
    for name in ("version.txt", "c1/cluster.json", "c1/0/7/1/meta.json", "c1/0/7/1/data.json"):
        ledger.write('{"a": 1}' if name.endswith("json") else "2", f"archive/{name}")
    [line] = messages(ledger, flag, ledger.folder / "archive" / folder)
    assert "give it with --archive" in line


def test_the_message_and_the_help_name_all_that_jobs_reads(ledger, cli):
    [line] = messages(ledger, "jobs", ledger.write("Dear all\nthe cluster is down\n"))
    help_text = " ".join(cli("run", "--help").out.split())
    for source in [source for source in SOURCES if source.flag == "jobs"]:
        assert source.sign.what in line
        assert source.sign.what in help_text


@needs_shared
@pytest.mark.parametrize(
    ("folder", "flag"),
    [
        ("sacct", "sacct"),
        ("monitor", "monitor"),
        ("logs", "logs"),
        ("projects", "logs"),
        ("traces", "jobs"),
        ("schedulers", "jobs"),
    ],
)
def test_no_real_file_is_sent_away_from_its_own_flag(folder, flag):
    paths = [
        path for path in (SHARED / "public" / folder).rglob("*") if path.stem not in ("SOURCES", "expected")
    ]
    advised = [path.name for path in paths if right_flag(str(path), flag, SOURCES[0].claims)]
    # That one has a data set's own columns.
    assert set(advised) <= {"nrel-eagle-sample.csv"}
