"""Progress per job, damaged jobs, and workers that die."""

import gzip
import os
import shutil
import signal
from datetime import date
from pathlib import Path

import dagster as dg
import pytest

import jobledger
from archives import GF, START, Archive, data, metric
from helpers import Ledger
from jobledger.defs.definitions import definitions
from jobledger.defs.site_paths import SitePaths
from jobledger.demo.generated_archive import write_archive
from jobledger.errors import JobledgerError
from jobledger.ingest import batches
from jobledger.ingest.pools import worker_pool
from jobledger.sources.archive import batch, folder_load
from jobledger.sources.archive.backends.files import Files
from jobledger.sources.archive.reader.folders import job_folders
from workers import land_batch_with_mishaps

TABLES = (
    "roofline_samples",
    "roofline_jobs",
    "roofline_legacy_points",
    "archive_statistics",
    "jobs",
    "usage_daily",
)
SAMPLES_BY_JOB = "select job_id::int, sample_count from roofline_jobs"


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(batches, "MAX_BATCH_ITEMS", 3)


@pytest.fixture
def mishaps(monkeypatch):
    monkeypatch.setattr(folder_load, "land_batch", land_batch_with_mishaps)


def test_damaged_job_costs_itself_alone_with_a_reason(ledger, archive):
    packed = (archive.add(0) / "data.json.gz").read_bytes()
    damage = {
        1: ("data.json.gz", packed[:-12], "cut short"),
        2: ("data.json.gz", gzip.compress(b'{"flops_any": {'), "data.json.gz is not valid"),
        3: ("meta.json", b"[1, 2", "meta.json is not valid"),
        4: ("meta.json", b'{"duration": -5}', "duration"),
        5: ("data.json.gz", gzip.compress(b" " * (3 << 20)), "max_unpacked_mib"),
        6: ("data.json.gz", gzip.compress(b"[" * 100_000), "not valid"),
    }
    for job_id, (name, content, _) in damage.items():
        (archive.add(job_id) / name).write_bytes(content)
    (archive.add(7) / "meta.json").unlink()
    os.mkfifo(archive.add(8, file=None) / "data.json")
    archive.add(9, file=None)
    archive.add(10, data() | {"mem_bw": metric("Hz", ("n1", [1]))})
    archive.add(11, data(["fast"]))
    archive.add(12, {"flops_any": metric(GF, ("n1", [1]))})
    archive.add(13, data([None], [1]))
    expected = {job_id: reason for job_id, (_, _, reason) in damage.items()} | {
        **{
            7: "meta.json is missing",
            8: "not a regular file",
            9: "data.json is missing",
            10: "the unit of mem_bw is 'Hz'",
        },
        **{11: "not valid in flops_any", 12: "it has no mem_bw", 13: "never have a value"},
    }
    ledger.configure(archive={"max_unpacked_mib": 2}).load_archive(archive.root)
    reasons = dict(ledger.rows("select job_id::int, skip_reason from roofline_jobs"))
    assert reasons.pop(0) is None
    assert {job_id: reason for job_id, reason in reasons.items() if expected[job_id] not in reason} == {}
    assert (len(reasons), len(ledger.rows("from rejects")), len(ledger.rows("from roofline_samples"))) == (
        13,
        11,
        4,
    )


def test_late_half_written_and_changed_jobs_are_picked_up_and_the_rest_not_opened(ledger, archive):
    archive.add(1001)
    archive.add(1002, file=None)
    archive.add(1004)
    before = ledger.load_archive(archive.root).warehouse.manifest.read_bytes()
    assert ledger.load_archive(archive.root).tally == {"jobs_read": 0, "jobs_failed": 1, "samples": 0}
    assert ledger.warehouse.manifest.read_bytes() == before
    archive.add(1002)
    archive.add(1003)
    archive.add(1004, data([1, 2, 3], [1, 2, 3]))
    assert ledger.load_archive(archive.root).tally["jobs_read"] == 3
    assert dict(ledger.rows(SAMPLES_BY_JOB)) == {1001: 4, 1002: 4, 1003: 4, 1004: 6}
    assert ledger.rows("select record_count, reject_count from source_files") == [(4, 0)]


def test_backfill_redoes_its_days_and_deletes_nothing(ledger, archive):
    late_evening = START + 13 * 3600
    folders = [
        archive.add(job_id, start=start)
        for job_id, start in enumerate([late_evening, START, START, START + 86400])
    ]
    tables = ledger.load_archive(archive.root).tables(*TABLES)
    shutil.rmtree(folders[1])
    (folders[2] / "data.json.gz").write_bytes(b"rot")
    day = date(2025, 6, 2)
    assert ledger.load_archive(archive.root, redo=(day, day)).tally == {
        "jobs_read": 1,
        "jobs_failed": 1,
        "samples": 4,
    }
    assert ledger.tables(*TABLES) == tables


def test_interrupted_load_resumes(ledger, archive, small_batches, monkeypatch):
    for job_id in range(10):
        archive.add(job_id)

    def interrupted(*arguments):
        results = batches.run_batches(*arguments)
        yield next(results)
        yield next(results)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(folder_load, "run_batches", interrupted)
        ledger.load_archive(archive.root)
    assert ledger.load_archive(archive.root).tally["jobs_read"] == 4
    assert dict(ledger.rows(SAMPLES_BY_JOB)) == dict.fromkeys(range(10), 4)


def test_job_that_kills_or_stalls_its_worker_costs_itself_alone(ledger, archive, mishaps):
    folders = [archive.add(job_id) for job_id in range(4)]
    (folders[0] / "kill").touch()
    (folders[3] / "kill-once").touch()
    ledger.load_archive(archive.root, workers=2)
    assert dict(ledger.rows(SAMPLES_BY_JOB)) == {0: 0, 1: 4, 2: 4, 3: 4}
    assert "died" in ledger.value("select reason from rejects")
    (folders[0] / "kill").rename(folders[0] / "stall")
    assert "took more than 2 s" in ledger.configure(worker_timeout_seconds=2).load_archive(
        archive.root
    ).value("select reason from rejects")
    (folders[0] / "stall").unlink()
    assert ledger.load_archive(archive.root).value("select count(*) from roofline_samples") == 16


def test_one_worker_many_and_dask_with_a_worker_killed_midway_give_equal_tables(
    tmp_path, small_batches, mishaps, dask_cluster
):
    address, workers = dask_cluster
    root = tmp_path / "archive"
    sample_count = write_archive(root, job_count=16, days=3)
    tables = Ledger(tmp_path / "one").load_archive(root, workers=1).tables(*TABLES)
    assert len(tables["roofline_samples"]) == sample_count
    assert Ledger(tmp_path / "many").load_archive(root, workers=3).tables(*TABLES) == tables

    (sorted(root.glob("*/*/*/*"))[9] / "kill-once").touch()
    assert Ledger(tmp_path / "dask").load_archive(root, scheduler=address).tables(*TABLES) == tables
    assert {worker.poll() for worker in workers} == {None, -signal.SIGKILL}

    for worker in workers:
        worker.kill()
        worker.wait()
    with pytest.raises(JobledgerError, match="finished nothing in 2 s"):
        Ledger(tmp_path / "none").configure(worker_timeout_seconds=2).load_archive(root, scheduler=address)


def test_workers_import_neither_dagster_nor_pandas(ledger, archive):
    archive.add()
    context = batch.FolderContext(ledger.warehouse, 1, Files(str(archive.folder)), "c1", {}, {}, 10**6)
    with worker_pool(1, 60) as pool:
        landed = pool.submit(batch.land_batch, context, list(job_folders(archive.folder))).result()
        imported = pool.submit(eval, "set(__import__('sys').modules)").result()
    assert (len(landed.sample_parts), imported & {"dagster", "pandas", "pyarrow"}) == (1, {"pyarrow"})


def test_views_follow_a_copied_warehouse_and_outlive_one_publication(tmp_path, archive, monkeypatch):
    archive.add()
    original, copy = Ledger(tmp_path / "original"), Ledger(tmp_path / "it's [a=1] copy")
    original.load_archive(archive.root).publish()
    count = "select count(*) from roofline_samples"
    with jobledger.connect(original.warehouse.root) as notebook:
        monkeypatch.setattr(batch, "READER_VERSION", 1000)
        assert original.load_archive(archive.root).tally["jobs_read"] == 1
        original.publish()
        assert notebook.execute(count).fetchall() == [(4,)]
    # The previous manifest keeps the part until the next change.
    original.add({}).publish()
    assert len(list(original.warehouse.raw.glob("archive_samples/*"))) == 1
    shutil.copytree(original.warehouse.root, copy.warehouse.root)
    shutil.rmtree(original.folder)
    assert jobledger.query(count, copy.warehouse.root).iloc[0, 0] == 4


def test_copy_of_an_archive_adds_nothing(ledger, archive):
    archive.add()
    ledger.load_archive(archive.root, shutil.copytree(archive.root, "copy"))
    assert (ledger.totals()[0], ledger.value("select count(*) from roofline_samples")) == (1, 4)


def test_command_line(cli, archive):
    archive.add(1)
    Archive(archive.root, "c2").add(2, file=None)
    first = cli("run", "--archive", archive.root, "--timezone", "UTC")
    assert (first.status, "1 read (4 samples), 0 unchanged, 1 rejected" in first.out) == (0, True)
    assert f"2/{START}: data.json is missing" in first.err
    assert "0 read (0 samples), 1 unchanged" in cli("run", "--archive", archive.folder, "--strict").out
    assert cli("run", "--archive", archive.root, "--strict").status == 1
    assert "1 read" in cli("run", "--from", "2025-06-02", "--to", "2025-06-02").out
    Path("empty").mkdir()
    assert "neither a job archive" in cli("run", "--archive", "empty").err
    assert cli("forget", archive.root).status == 0
    assert list(Path("warehouse/raw").glob("*/*")) == []


def test_dagster_backfill_of_a_range_is_one_run_that_redoes_those_days(ledger, archive):
    for day in range(4):
        archive.add(day, start=START + day * 86400)
    ledger.load_archive(archive.root)
    days = {
        "dagster/asset_partition_range_start": "2025-06-03",
        "dagster/asset_partition_range_end": "2025-06-04",
    }
    result = definitions(SitePaths()).resolve_job_def("nightly").execute_in_process(tags=days)
    redone = result.asset_materializations_for_node("raw_roofline")
    assert {each.partition: each.metadata["jobs_read"].value for each in redone} == {
        "2025-06-03": 2,
        "2025-06-04": 2,
    }
    assert len(jobledger.query("from roofline_samples")) == 16
    assert (
        definitions(SitePaths()).resolve_asset_graph().get(dg.AssetKey("raw_roofline")).backfill_policy
        == dg.BackfillPolicy.single_run()
    )


def test_jobs_that_rot_alike_share_one_warning(ledger, archive, monkeypatch):
    folders = [archive.add(job_id) for job_id in (1, 2, 3)]
    ledger.load_archive(archive.root)
    for folder in folders:
        (folder / "data.json.gz").write_bytes(b"rot")
    lines = []
    monkeypatch.setattr(folder_load.log, "warning", lambda form, *values: lines.append(form % values))
    ledger.load_archive(archive.root)
    [line] = lines
    assert line.startswith("Cannot read 3 ")
    assert line.endswith("What was read before stays.")
