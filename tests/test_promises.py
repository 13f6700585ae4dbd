"""Programs keep working, and stored data keeps opening. tests/releases has what each release offered and wrote."""

import json
import tarfile
from pathlib import Path

import pytest

import jobledger
from helpers import ROOT, export_text
from released import surface

RELEASES = sorted(path.stem for path in (ROOT / "tests" / "releases").glob("*.json"))
each_release = pytest.mark.parametrize("release", RELEASES)

# By source: job 7 of the export and job 20 of the pull; job 8 of the archive; job 9 of a log.
C1_HOURS = [("archive", 1, 0, 16), ("log", 1, 8, 16), ("sacct", 2, 2 + 6, 4 + 12)]
C1 = "select source, count(*), sum(gpu_hours), sum(cpu_hours) from jobs where cluster = 'c1' group by all"
KEPT = [
    "select run_id, source, phase, user_name, round(columns('_hours$'), 9) from jobs",
    "select usage_date, cluster, user_name, round(sum(gpu_hours), 9), round(sum(cost), 9) from usage_costs group by all",
    "select run_id, gpu_model, gpu_count from job_gpus",
    "select run_id, count(*), sum(gpu_util_percent) from monitor_samples group by all",
    "select job_id, count(*), sum(gflops) from roofline_samples group by all",
    "select path, run_id from log_jobs",
    "select path, kind, status, record_count from source_files",
    "select path, line from rejects",
    "select hostname, gpu_model, gpu_count from cluster_nodes",
]


def answers(*queries):
    with jobledger.connect() as connection:
        return [connection.execute(f"from ({query}) order by all").fetchall() for query in queries]


@pytest.fixture
def stored(release):
    with tarfile.open(ROOT / "tests" / "releases" / f"{release}.tar.xz") as packed:
        packed.extractall(filter="data")


def test_the_first_release_is_held_to():
    assert "e9ec0cc" in RELEASES


@each_release
def test_every_command_flag_setting_table_and_column_is_still_there(release, lab):
    promised = json.loads((ROOT / "tests" / "releases" / f"{release}.json").read_text())
    assert sorted(set(promised) - set(surface(lab.warehouse.root))) == []


@each_release
def test_stored_warehouse_answers_every_command_as_it_is(stored, cli):
    published = Path("warehouse/jobledger.duckdb").read_bytes()
    assert answers(C1) == [C1_HOURS]
    for arguments, expected in [
        (["usage", "--cluster", "lab"], "926.5"),
        (["waste", "--cluster", "lab"], "TIMEOUT after"),
        (["statement", "--cluster", "c1"], "16"),
        (["seff-array", "7", "--cluster", "c1", "--warehouse", "warehouse"], "--gpus=2"),
        (["report"], "report.html"),
        (["export", "jobs"], "jobs.parquet"),
        (["export", "roofline"], "data_card.md"),
        (["status"], "Cluster c1: 4 runs"),
    ]:
        finished = cli(*arguments)
        assert expected in finished.out, finished.err
    assert Path("warehouse/jobledger.duckdb").read_bytes() == published


@each_release
def test_stored_warehouse_rebuilds_whole_without_its_sources_and_takes_more(stored, cli):
    before = answers(*KEPT)
    assert all(before)
    Path("warehouse/jobledger.duckdb").unlink()
    assert cli("run").status == 0
    assert answers(*KEPT) == before
    assert answers(C1, "select gpu_efficiency from job_efficiency where gpu_source = 'monitor'") == [
        C1_HOURS,
        [(pytest.approx(0.7),)],
    ]
    Path("more.txt").write_text(export_text({}, {"JobID": "30"}))
    assert cli("run", "--sacct", "more.txt").status == 0
    assert answers(C1) == [[*C1_HOURS[:2], ("sacct", 3, 10, 20)]]


@each_release
def test_stored_warehouse_gets_pages_and_loses_nothing(stored, cli, monkeypatch):
    before = answers(*KEPT)
    monkeypatch.setattr("jobledger.store.manifest.MAX_UNPAGED_ENTRIES", 0)
    assert cli("run").status == 0
    assert json.loads(Path("warehouse/manifest.json").read_text())["format_version"] == 2
    assert cli("run", "--full").status == 0
    assert answers(*KEPT) == before
    # Without news, the stored warehouse would be stale.
    Path("more.txt").write_text(export_text({"JobID": "30"}))
    assert cli("run", "--sacct", "more.txt").status == 0
    assert cli("status", "--verify").status == 0
