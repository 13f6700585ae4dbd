"""`jobledger export roofline`: splits and features that do not leak."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from archives import GB, START, data, metric, subcluster
from jobledger.demo.generated_archive import write_archive
from jobledger.reports.ml_export import time_series

SPLITS = ("train", "validation", "test")


def exported(folder="roofline-export"):
    return pd.concat(
        [pd.read_parquet(f"{folder}/{split}.parquet").assign(split=split) for split in SPLITS],
        ignore_index=True,
    )


def values(column):
    return [None if pd.isna(value) else value for value in column]


def splits_of(rows, column):
    return rows.groupby(column)["split"].agg(frozenset).to_dict()


def test_lags_and_targets_follow_timesteps_within_one_node_of_one_job(cli, ledger, archive):
    archive.add(7, data([10, 20, None, 0, 50], [50] * 5))
    archive.add(8, data([99] * 5, [50] * 5))
    ledger.load_archive(archive.root).publish()
    assert cli("export", "roofline", "--lags", "2", "--window", "3", "--quality", "ok").status == 0
    rows = exported().query("job_id == '7' and hostname == 'n2'")
    assert {
        name: values(rows[name])
        for name in ("timestep", "gflops_lag_1", "gflops_lag_2", "gflops_mean_3", "next_gflops")
    } == {
        "timestep": [0, 1, 4],
        "gflops_lag_1": [None, 10, 0],
        "gflops_lag_2": [None, None, None],
        "gflops_mean_3": [None, 10, 10],
        "next_gflops": [20, None, None],
    }


def test_no_feature_changes_with_the_future(cli, ledger, archive):
    for job_id, (future, duration) in enumerate([([30, 40], 240), ([300, 1, 7], 300)]):
        load = metric({"base": ""}, ("n1", [1, 2, 3, *future]), timestep=30)
        archive.add(
            job_id, data([10, 20, *future], [5, 6, *future], hosts=["n1"], cpu_load=load), duration=duration
        )
    ledger.load_archive(archive.root).publish()
    cli("export", "roofline", "--metric", "cpu_load")
    card = Path("roofline-export/data_card.md").read_text()
    roles = dict(re.findall(r"(?m)^\| (\w+) \| (identifier|feature|target) \|", card))
    rows = exported().query("timestep == 1")
    assert list(roles) == list(rows.columns.drop("split"))
    assert len(rows[[name for name, role in roles.items() if role == "feature"]].drop_duplicates()) == 1
    assert (values(rows["cpu_load"]), sorted(rows["next_gflops"])) == ([3, 3], [30, 300])


def test_split_by_job_is_whole_and_stable_as_data_grows(cli, ledger, archive, monkeypatch):
    monkeypatch.setattr(time_series, "VALUES_PER_CHUNK", 3000)
    for job_id in range(60):
        archive.add(job_id, user=f"user{job_id % 20}", arrayJobId=40 if job_id >= 40 else None)
    ledger.load_archive(archive.root).publish()
    cli("export", "roofline", "--shares", "2,1,1")
    before = splits_of(exported(), "job_id")
    assert set(before.values()) == {frozenset([split]) for split in SPLITS}
    assert len({before[str(job_id)] for job_id in range(40, 60)}) == 1

    for job_id in range(1000, 1030):
        archive.add(job_id, start=START - 86400)
    ledger.load_archive(archive.root).publish()
    cli("export", "roofline", "--shares", "2,1,1")
    assert before.items() < splits_of(exported(), "job_id").items()
    assert len(exported()) == 90 * 4
    cli("export", "roofline", "--shares", "2,1,1", "--split", "user")
    assert set(splits_of(exported(), "user_name").values()) == {frozenset([split]) for split in SPLITS}


def test_split_by_time_leaves_no_target_in_a_later_splits_time(cli, ledger, archive):
    for job_id in range(4):
        archive.add(job_id, data([1] * 8, [1] * 8, hosts=["n1"]), start=START + 300 * job_id)
    ledger.load_archive(archive.root).publish()
    cli("export", "roofline", "--split", "time", "--shares", "2,1,1")
    assert exported().groupby(["split", "job_id"]).size().to_dict() == {
        ("train", "0"): 8, ("train", "1"): 4, ("validation", "2"): 4, ("test", "3"): 8
    }  # fmt: skip
    assert "| train | 50% | 12 | 2 | 1 | 4 |" in Path("roofline-export/data_card.md").read_text()


def test_more_metrics_are_aggregated_as_cluster_json_says(cli, ledger, archive):
    archive.describe(
        subcluster(),
        metricConfig=[{"name": "cpu_user", "aggregation": "avg"}, {"name": "io", "aggregation": "sum"}],
    )
    more = {
        "cpu_user": metric("%", ("n1", [10, 20]), ("n1", [30, 40]), scope="core"),
        "io": metric(GB, ("n1", [1]), ("n1", [2]), scope="socket", timestep=120),
    }
    archive.add(7, data(hosts=["n1"], **more))
    gone = archive.add(8, data(hosts=["n1"], **more))
    ledger.load_archive(archive.root).publish()
    shutil.rmtree(gone)
    finished = cli("export", "roofline", "--metric", "cpu_user", "--metric", "io")
    rows = exported().sort_values(["job_id", "timestep"])
    assert (values(rows["cpu_user"]), values(rows["io"])) == ([20, 30, None, None], [3e9, 3e9, None, None])
    assert "data.json is missing (1 of the jobs)" in finished.err
    mistyped = cli("export", "roofline", "--metric", "cpu_usr", "--output", "other")
    assert (mistyped.status, "there is no cpu_usr" in mistyped.err, Path("other").exists()) == (
        1,
        True,
        False,
    )


def test_any_metric_has_lags_or_is_the_target(cli, ledger, archive):
    archive.add(7, data([10, 20, 40], [5] * 3, hosts=["n1"], cpu_load=metric("", ("n1", [1, 2, 3]))))
    ledger.load_archive(archive.root).publish()
    cli("export", "roofline", "--metric", "arith_intensity", "--target", "cpu_load", "--workers", "1")
    rows = exported()
    assert [values(rows[name]) for name in ("arith_intensity_lag_1", "cpu_load_lag_2", "next_cpu_load", "gpu_count")] == [
        [None, 2, 4], [None, None, 1], [2, 3, None], [0, 0, 0]
    ]  # fmt: skip


def test_csv_and_filters(cli, ledger, archive):
    archive.add(7, user="=cmd()")
    archive.add(8, start=START + 86400)
    ledger.load_archive(archive.root).publish()
    cli("export", "roofline", "--format", "csv", "--shares", "1,0,0", "--to", "2025-06-02", "--cluster", "c1")
    assert pd.read_csv("roofline-export/train.csv")["user_name"].tolist() == ["'=cmd()"] * 4
    assert cli("export", "roofline", "--cluster", "c2").status == 1
    assert cli("export", "roofline", "--shares", "1,1").status == 2


@pytest.mark.parametrize("file_format", ["parquet", "csv"])
def test_example_reports_its_score_beside_the_baseline(cli, ledger, file_format):
    write_archive(Path("generated"), job_count=14, days=5)
    ledger.load_archive("generated").publish()
    cli("export", "roofline", "--shares", "1,0,1", "--output", "reference")
    cli("export", "roofline", "--shares", "1,0,1", "--format", file_format)
    Path("example.py").write_text(cli("roofline", "--ml-example").out)
    printed = subprocess.check_output([sys.executable, "example.py"], text=True, env={"OMP_NUM_THREADS": "1"})
    model_error, baseline_error = map(float, re.findall(r"absolute error +([\d.]+)", printed))
    test = pd.read_parquet("reference/test.parquet")
    assert baseline_error == pytest.approx((test["next_gflops"] - test["gflops"]).abs().mean(), abs=1e-3)
    assert model_error > 0
