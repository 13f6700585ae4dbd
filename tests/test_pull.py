"""The pull, against a stand-in for sacct. tests/system has it against a real Slurm."""

import getpass
from datetime import date
from pathlib import Path

import pytest

from fake_slurm import FakeSlurm
from helpers import NEW_YORK, jobstats, stand_in
from jobledger.errors import JobledgerError
from jobledger.ingest.forget import forget

JUNE = {"timezone": NEW_YORK, "first_day": date(2025, 6, 1)}
QUICK = {"retries": 1, "retry_wait_seconds": 0, "window_days": 3, "look_back_days": 1}


@pytest.fixture
def slurm(tmp_path, monkeypatch, ledger):
    ledger.configure(**JUNE, pull=QUICK)
    slurm = FakeSlurm(tmp_path, monkeypatch)
    slurm.submit(1, "2025-06-01T10:00", 1)
    slurm.submit(2, "2025-06-02T22:00", 10)
    return slurm


def test_catches_up_in_bounded_windows_and_stores_nothing_twice(slurm, ledger):
    assert ledger.pull(slurm.at("2025-06-03T02:00")).totals() == (2, 2 + 8, 4 + 16)
    assert slurm.questions() == ["-S 2025-06-01 -E now"]
    slurm.submit(3, "2025-06-05T10:00", 1)
    assert ledger.pull(slurm.at("2025-06-08T02:00")).totals() == (3, 24, 48)
    assert slurm.questions() == [
        "-S 2025-06-02 -E 2025-06-05",
        "-S 2025-06-05 -E 2025-06-08",
        "-S 2025-06-08 -E now",
    ]
    assert ledger.rows("select path, record_count from source_files") == [("pull:sacct", 4)]
    assert ledger.rows(
        "select distinct job_name, peak_memory_bytes from jobs join job_efficiency using (run_id)"
    ) == [("a|b\nc", 2**30)]


def test_looks_back_for_late_changes(slurm, ledger):
    ledger.pull(slurm.at("2025-06-03T09:00"))
    slurm.state["jobs"][1]["AdminComment"] = jobstats(30, 30)
    assert (
        ledger.pull(slurm.at("2025-06-04T09:00")).value("select max(gpu_efficiency) from job_efficiency")
        == 0.3
    )


def test_asks_again_about_runs_that_it_has_as_unfinished(slurm, ledger):
    slurm.submit(4, "2025-05-01T00:00", 24 * 999)
    ledger.pull(slurm.at("2025-06-01T00:00")).publish()
    # As `sacctmgr show runawayjobs` puts it right.
    slurm.state["jobs"][-1]["end"] = slurm.state["jobs"][-1]["start"] + 3600
    assert ledger.pull(slurm.at("2025-06-01T01:00")).totals() == (1, 2, 4)
    assert slurm.questions()[-1] == "-j 4"


def test_a_failure_is_retried_and_the_next_pull_fills_the_gap(slurm, ledger):
    before = ledger.pull(slurm.at("2025-06-01T12:00")).tables()
    with pytest.raises(JobledgerError, match=r"pull:sacct: sacct failed: .*Connection refused"):
        ledger.pull(slurm.at("2025-06-04T02:00", down=True))
    assert len(slurm.questions()) == 2
    assert ledger.publish().tables() == before
    assert ledger.pull(slurm.at("2025-06-20T02:00", down=False)).totals() == (2, 22, 44)


def test_a_hung_sacct_is_given_up(tmp_path, monkeypatch, ledger):
    stand_in(tmp_path, monkeypatch, "sacct", "exec sleep 600")
    with pytest.raises(JobledgerError, match=r"sacct gave no answer in 0\.2 s"):
        ledger.configure(pull={"timeout_seconds": 0.2}).pull(None)


def test_a_backfill_deletes_nothing_and_forget_everything(slurm, ledger):
    ledger.pull(slurm.at("2025-06-09T02:00"))
    assert (
        ledger.pull(slurm.at("2025-06-10T02:00", jobs=[]), (date(2025, 6, 1), date(2025, 6, 3))).totals()[0]
        == 2
    )
    forget(ledger.warehouse, ledger.settings, ["pull:sacct"])
    assert list(ledger.warehouse.raw.rglob("*.parquet")) == []


def test_sinfo_names_untyped_gpus_by_the_day(slurm, ledger):
    ledger.pull(slurm.at("2025-06-01T12:00")).pull(slurm.at("2025-06-01T13:00"))
    ledger.pull(
        slurm.at("2025-06-02T12:00", sinfo="8|g01|gpu|gpu:4|ib,h100\n8|g01|all|gpu:4|ib,h100\n")
    ).pull(slurm.at("2025-06-04T12:00"))
    assert ledger.rows("select job_id, gpu_model from jobs join job_gpus using (run_id) order by 1") == [
        ("1", "a100"),
        ("2", "h100"),
    ]
    assert ledger.rows("select recorded_date, partitions, gpu_model, gpu_count from cluster_nodes") == [
        (date(2025, 6, 1), ["gpu"], "a100", 4),
        (date(2025, 6, 2), ["all", "gpu"], "h100", 4),
    ]


def test_warns_of_what_may_make_the_figures_wrong(slurm, ledger):
    assert ledger.pull(slurm.at("2025-06-03T02:00")).value("select message from source_files") is None
    for job in slurm.state["jobs"]:
        job["User"] = getpass.getuser()
    message = ledger.pull(slurm.at("2025-06-03T03:00", sacctmgr="cpu|\n", squeue="")).value(
        "select message from source_files"
    )
    for words in ("only the jobs of", "tracks no GPUs", "1 runaway job(s)"):
        assert words in message


def test_each_cluster_has_its_command_and_ssh_gets_quoted_words(slurm, ledger, tmp_path, monkeypatch):
    stand_in(tmp_path, monkeypatch, "ssh", 'echo "$1" >> hosts; shift; exec env -i PATH="$PATH" sh -c "$*"')
    ledger.configure(
        **JUNE,
        pull=QUICK,
        clusters={"c0": {"sacct_command": "absent sacct"}, "c1": {"sacct_command": "ssh login1 sacct"}},
    )
    with pytest.raises(JobledgerError, match="pull:c0: there is no absent on the PATH"):
        ledger.pull(slurm.at("2025-06-04T02:00"))
    assert ledger.publish().totals() == (2, 22, 44)
    assert set(Path("hosts").read_text().split()) == {"login1"}


def test_init_turns_it_on_and_status_shows_the_gaps(slurm, cli):
    slurm.at("2025-06-09T02:00")
    cli("init")
    assert "Pulled 1 day: 1 job record, 1 new" in cli("run", "--from", "2025-06-01", "--to", "2025-06-01").out
    assert cli("run", "--pull", "--from", "2025-06-04", "--to", "2025-06-05").status == 0
    assert "c1: days may be missing: 2025-06-02 to 2025-06-03." in cli("status").out
