"""`gpu_samples`, `export gpu` and `export job-features`, on one warehouse that has every source."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from archives import PERCENT, WATTS, Archive, data, metric, per_gpu, subcluster
from helpers import ROOT, Ledger, smi_text
from prometheus_day import UTIL, dcgm, job, read_prometheus
from prometheus_servers import Scrapes, stand_in_prometheus
from test_ml_export import exported, splits_of, values

TEN_O_CLOCK = 1748858400
TENSOR, FP16, FP32, FP64 = (f"DCGM_FI_PROF_PIPE_{pipe}_ACTIVE" for pipe in ("TENSOR", "FP16", "FP32", "FP64"))
DRAM = "DCGM_FI_PROF_DRAM_ACTIVE"
PIPES = {UTIL: 90, TENSOR: 0, FP32: 0, FP64: 0}
# Each job's activities, and its labels.
SCRAPED = {
    1: (PIPES | {TENSOR: 0.5, FP32: 0.1, DRAM: 0.25}, {}),
    2: (PIPES | {FP64: 0.2, DRAM: 0.5}, {"modelName": "NVIDIA A100-SXM4-80GB"}),
    3: ({UTIL: 90, TENSOR: 0, DRAM: 0.5}, {}),
    4: ({UTIL: 90, TENSOR: 0.1, DRAM: 0.5}, {}),
    5: (PIPES | {DRAM: 0}, {}),
    6: (PIPES | {FP16: 0.6, DRAM: 0.5}, {}),
    7: (
        PIPES | {TENSOR: 0.7, DRAM: 0.5},
        {"GPU_I_ID": "1", "GPU_I_PROFILE": "3g.40gb", "modelName": "NVIDIA A100-SXM4-80GB"},
    ),
}
# Late, early, twice in one step, and a gap.
UNEVEN = {0: 1, 11: 2, 19: 3, 29: 4, 31: 6, 41: 7, 51: 8, 91: 9, 101: 10, 111: 11}


def monitor_files():
    uneven = "".join(
        f"2025-06-02 10:{second // 60:02}:{second % 60:02},{percent},50,400,0,0\n"
        for second, percent in UNEVEN.items()
    )
    return {
        "job_1.csv": smi_text([33], range(0, 601, 60)),
        "job_10.csv": f"time,gpu0_util,gpu0_mem_util,cpu_percent,gpu1_util,gpu1_mem_util\n{uneven}",
        # Two files see two GPUs each, of which the run held one.
        "a/job_11.csv": smi_text([0, 80], range(0, 121, 60)),
        "b/job_11.csv": smi_text([70, 1], range(0, 121, 60), start="2025-06-02 10:30:00"),
        # It begins before its run, and goes on after it.
        "job_12.csv": smi_text([5], range(0, 3601, 300), start="2025-06-02 09:50:00"),
        "job_13.csv": "index, utilization.gpu [%]\n0, 10 %\n0, 20 %\n",
    }


def write_archive(root):
    archive = Archive(root)
    ids = ["0:a", "0:b", "0:c"]
    archive.describe(
        subcluster(topology={"node": [0], "accelerators": [{"id": each, "model": "A40"} for each in ids]})
    )
    series = data(
        hosts=["n1"],
        acc_utilization=per_gpu(PERCENT, ("n1", "0:c", [10, 20, None, 40]), ("n1", "0:b", [1, 2, 3, 4])),
        nv_temp=per_gpu(
            "C", ("n1", "0:a", [99] * 4), ("n1", "0:b", [51, 52, 53, 54]), ("n1", "0:c", [61, 62, 63, 64])
        ),
        cpu_load=metric("", ("n1", [7, 8]), timestep=120),
    )
    held = [{"hostname": "n1", "accelerators": ids[1:]}]
    archive.add(20, series, start=TEN_O_CLOCK, numNodes=1, numAcc=2, resources=held, duration=240)
    for number in range(100, 130):
        level = 10 + 50 * (number % 2)
        archive.add(
            number,
            data(
                [level, level + 20, level + 10], [50] * 3, hosts=["n1"],
                acc_utilization=per_gpu(PERCENT, ("n1", "0:a", [level, level + 1, level + 3])),
                acc_power=per_gpu(WATTS, ("n1", "0:a", [100] * 3)),
            ),
            start=TEN_O_CLOCK + 3600 * (number - 99), numNodes=1, numAcc=1, duration=180, user=f"user{number % 7}",
            resources=[{"hostname": "n1", "accelerators": ids[:1]}],
            statistics={"cpu_load": {"unit": {"base": ""}, "avg": level, "min": 0, "max": 99}},
            tags=[{"type": "app", "name": ["vasp", "gromacs"][number % 2]}, {"type": "jobClass", "name": "lowload"},
                  {"type": "ann's", "name": "ask bob"}],
        )  # fmt: skip
    return root


@pytest.fixture(scope="module")
def sampled(tmp_path_factory):
    ledger = Ledger(tmp_path_factory.mktemp("sampled")).configure(timezone="UTC")
    jobs = [job(number, f"g{number:02}", 1, model="3g.40gb" if number == 7 else "a100") for number in SCRAPED]
    jobs += [job(10, "g20", 1), job(12, "g23", 1, "10:00", "10:20"), job(13, "g24", 1)]
    jobs += [job(11, "g21", 1, model="h200")]
    # Only sacct knows that these archived jobs are tasks of one array.
    jobs += [
        job(
            f"120_{task}",
            "n1",
            1,
            f"2025-06-03T{7 + task:02}:00:00",
            f"2025-06-03T{7 + task:02}:03:00",
            JobIDRaw=str(120 + task),
        )
        for task in range(10)
    ]
    ledger.add(*jobs, timezone="UTC").add_monitor(monitor_files(), timezone="UTC")
    ledger.load_archive(write_archive(ledger.folder / "archive"), timezone="UTC")
    scrapes = Scrapes()
    for number, (metrics, labels) in SCRAPED.items():
        dcgm(scrapes, f"g{number:02}", 0, metrics, hpc_job=str(number), **labels)
    with stand_in_prometheus(scrapes) as server:
        read_prometheus(ledger, server.url)
    return ledger.publish()


@pytest.fixture
def export(cli, sampled):
    def run(kind, *flags):
        finished = cli("export", kind, "--warehouse", sampled.warehouse.root, "--output", "out", *flags)
        assert finished.status == 0, finished.err
        run.err, run.card = finished.err, Path("out/data_card.md").read_text()
        return exported("out")

    return run


def example(name):
    command = [sys.executable, ROOT / "examples" / name, "out"]
    return subprocess.check_output(command, text=True, env={"OMP_NUM_THREADS": "1"})


@pytest.mark.parametrize(
    ("job_id", "expected"),
    [
        pytest.param(
            1, ("tensor", 156_000, 1555 / 4, 156_000 / 388.75, 0.5, "compute", "ok"), id="busiest-pipe"
        ),
        pytest.param(2, ("fp64", 1940, 1000, 1.94, 0.5, "memory", "ok"), id="fp64-on-the-larger-card"),
        pytest.param(3, (*[None] * 6, "not_measured"), id="idle-tensor-cores-say-nothing"),
        pytest.param(
            4, ("tensor", 31_200, 777.5, 31_200 / 777.5, 0.5, "memory", "some_pipes"), id="tensor-only"
        ),
        pytest.param(5, ("tensor", 0, 0, None, 0, None, "idle"), id="idle"),
        pytest.param(6, ("fp16", None, 777.5, None, 0.6, "compute", "no_roof"), id="pipe-without-a-peak"),
        pytest.param(
            7,
            ("tensor", 93_600, 500, 187.2, 0.7, "compute", "slice"),
            id="three-sevenths-and-half-the-memory",
        ),
        pytest.param(10, (*[None] * 6, "not_measured"), id="busy-memory-is-no-bandwidth"),
    ],
)
def test_place_on_the_gpus_roofline(sampled, job_id, expected):
    assert sampled.rows(
        "select pipe, gflops, gbytes_per_s, arith_intensity, roof_fraction, bound, quality from gpu_samples "
        f"where job_id = '{job_id}' and timestep = 1 and is_main_source"
    ) == [pytest.approx(expected)]


@pytest.mark.parametrize(
    ("job_id", "expected"),
    [
        pytest.param(
            1,
            [("monitor", False, 0, "h200", 1, 11, 33), ("prometheus", True, 0, "a100", 1, 12, 90)],
            id="two-sources",
        ),
        pytest.param(
            11,
            [("monitor", True, 0, "h200", 1, 3, 70), ("monitor", True, 1, "h200", 1, 3, 80)],
            id="own-gpu-of-each-file",
        ),
        pytest.param(12, [("monitor", True, 0, "h200", 1, 5, 5)], id="own-time"),
        pytest.param(
            20,
            [("archive", True, 1, "a40", 2, 4, 2.5), ("archive", True, 2, "a40", 2, 3, 70 / 3)],
            id="archive",
        ),
    ],
)
def test_a_series_has_one_source_and_only_what_is_the_runs(sampled, job_id, expected):
    assert sampled.rows(
        "select source, is_main_source, gpu_index, gpu_model, gpu_count, count(*), avg(gpu_util_percent) from gpu_samples "
        f"where job_id = '{job_id}' group by series_id, 1, 2, 3, 4, 5 having min(timestep) = 0 order by all"
    ) == [pytest.approx(row) for row in expected]


def test_uneven_samples_and_gaps_do_not_shift_a_lag(export):
    everything = export("gpu", "--lags", "1", "--metric", "cpu_percent")
    rows = everything.query("job_id == '10'")
    assert {
        name: values(rows[name])
        for name in ("timestep", "gpu_util_percent", "gpu_util_percent_lag_1", "next_gpu_util_percent")
    } == {
        "timestep": [0, 1, 2, 3, 4, 5, 9, 10, 11],
        "gpu_util_percent": [1, 2, 3, 5, 7, 8, 9, 10, 11],
        "gpu_util_percent_lag_1": [None, 1, 2, 3, 5, 7, None, 9, 10],
        "next_gpu_util_percent": [2, 3, 5, 7, 8, None, 10, 11, None],
    }
    assert values(rows["cpu_percent_lag_1"])[:2] == [None, 400]
    assert set(everything.query("job_id == '1'")["source"]) == {"prometheus"}
    assert "13" not in set(everything["job_id"])
    for said in (export.err, export.card):
        assert "from 10 to 300 s" in said
        assert "has no times" in said


def test_step_makes_timesteps_equal_and_source_chooses(export):
    rows = export("gpu", "--step", "60", "--source", "monitor")
    assert (set(rows["timestep_seconds"]), set(rows["job_id"])) == ({60}, {"1", "10", "11"})
    assert values(rows.query("job_id == '10'")["gpu_util_percent"]) == pytest.approx([26 / 6, 10])
    assert "further apart than --step (1 of the jobs)" in export.err


def test_any_metric_is_a_feature_or_the_target(export):
    rows = export(
        "gpu",
        "--metric",
        "cpu_load",
        "--target",
        "nv_temp",
        "--target",
        "bound",
        "--lags",
        "1",
        "--workers",
        "1",
    )
    own = rows.query("job_id == '20' and gpu_index == 2")
    assert [values(own[name]) for name in ("nv_temp", "next_nv_temp", "cpu_load_lag_1")] == [
        [61, 62, 64],
        [62, None, None],
        [None, 7, None],
    ]
    assert set(rows.query("job_id == '2'")["next_bound"].dropna()) == {"memory"}
    assert [name for name in rows if name.startswith("next_")] == ["next_nv_temp", "next_bound"]
    assert "only samples from an archive have cpu_load, nv_temp" in export.card


@pytest.mark.parametrize("split", ["job", "user", "time"])
def test_a_job_has_one_split_in_every_kind_of_export(export, monkeypatch, split):
    monkeypatch.setattr("jobledger.reports.ml_export.time_series.VALUES_PER_CHUNK", 4000)
    kinds = [
        export(kind, "--split", split, "--shares", "2,1,1").query("started_at > '2025-06-02 10:30Z'")
        for kind in ("roofline", "gpu", "job-features")
    ]
    roofline, gpu, features = (splits_of(rows, "started_at") for rows in kinds)
    assert [len(rows) for rows in kinds] == [90, 90, 30]
    assert roofline == gpu == features
    assert len(set(gpu.values())) > 1
    assert split != "job" or len(set(list(gpu.values())[-10:])) == 1


def test_job_features_sum_up_a_run_beside_its_labels(export):
    rows = export("job-features").set_index("job_id", drop=False)
    roles = dict(re.findall(r"(?m)^\| (\w+) \| (identifier|feature|target) \|", export.card))
    assert list(roles) == list(rows.columns.drop("split"))
    assert [name for name, role in roles.items() if role == "target"] == ["label_ann_s", "label_app"]
    names = (
        "label_app tags gpu_model node_gflops_mean gpu_util_percent_max stored_cpu_load_mean elapsed_seconds"
    )
    assert rows.loc["101", names.split()].tolist() == [
        "gromacs",
        "ann's:ask bob,app:gromacs,jobClass:lowload",
        "a40",
        70,
        63,
        60,
        180,
    ]
    assert rows.loc["1", ["gpu_source", "gpu_util_percent_min"]].tolist() == ["prometheus", 90]


@pytest.mark.parametrize(
    ("target", "giveaway"),
    [
        ("state", "elapsed_seconds"),
        ("bound", "node_arith_intensity_mean"),
        ("jobClass", "stored_cpu_load_mean"),
    ],
)
def test_what_gives_a_label_away_is_no_feature(export, target, giveaway):
    rows = export("job-features", "--target", target)
    assert (giveaway in rows, [name for name in rows if name.startswith("label_")]) == (
        False,
        [f"label_{target.lower()}"],
    )


@pytest.mark.parametrize("kind", ["gpu", "job-features"])
def test_pseudonyms_hide_users_and_tags(export, kind):
    rows = export(kind, "--pseudonymise", "--key-file", "key")
    assert not re.search(r"\bann|ann_s|bob|user\d|vasp|c1:", rows.to_csv() + export.card)
    assert kind == "gpu" or rows["label_app"].nunique() == 2


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("job-features --lags 2", 2, "--lags is for `export roofline` and `export gpu`."),
        ("roofline --step 60", 2, "--step is for `export gpu`."),
        ("gpu --quality above_roof", 2, "never above_roof"),
        ("job-features --target ap", 2, "--target takes ann's, app, jobClass, state, bound"),
        ("gpu --target gpu_utl --workers 1", 1, "there is no gpu_utl"),
        ("gpu --cluster c2", 1, "No GPU sample fits"),
    ],
)
def test_a_wrong_call_is_explained(cli, sampled, arguments, status, message):
    finished = cli("export", *arguments.split(), "--warehouse", sampled.warehouse.root)
    assert (finished.status, message in finished.err) == (status, True), finished.err


def test_examples_learn_from_the_gpu_and_job_exports(export):
    rows = export("gpu", "--source", "archive", "--shares", "1,0,1").query("split == 'test'")
    errors = re.findall(r"absolute error +([\d.]+)", example("predict_next_timestep.py"))
    assert float(errors[1]) == pytest.approx(
        (rows["next_gpu_util_percent"] - rows["gpu_util_percent"]).abs().mean(), abs=1e-3
    )
    export("job-features", "--target", "app", "--split", "time")
    assert re.search(r"random forest +accuracy 1\.000", example("classify_jobs.py"))


@pytest.mark.parametrize(
    ("kind", "name"), [("roofline", "predict_next_timestep.py"), ("job-features", "classify_jobs.py")]
)
def test_examples_say_when_there_are_too_few_jobs(export, kind, name):
    export(kind, "--shares", "1,0,99", "--to", "2025-06-02")
    assert example(name).startswith("There are too few jobs to train on")
