import json

import pytest

from helpers import LAB, SHARED, export_text, jobstats, needs_shared, ran, stand_in

CAPTURES = LAB / "seff-array"


def test_asks_sacct_once_and_prints_the_scripts_sections(tmp_path, monkeypatch, cli):
    stand_in(tmp_path, monkeypatch, "sacct", f'echo "$@" >> calls; cat "{CAPTURES}/sweep-long.txt"')
    lines = cli("seff-array", "1", "-c", "lab; touch x").out.splitlines()
    [call] = (tmp_path / "calls").read_text().splitlines()
    assert call.endswith("-j 1 -M lab; touch x")
    assert not (tmp_path / "x").exists()
    # The means are those that the lab's README gives.
    expected = [
        *("Job Information", "ID: 1", "Name: sweep", "Cluster: lab", "User/Group: bob/bob"),
        *("Requested CPUs: 2 cores on 1 node(s)", "Average Requested GPUs: 1.00", "Requested Memory: 0.49G"),
        *(
            "Requested Time: 00:02:00",
            "Job Status",
            "CANCELLED: 1",
            "COMPLETED: 7",
            "FAILED: 2",
            "Finished Job Statistics",
        ),
        *("Average CPU Efficiency 14.45%", "Average Memory Usage 0.24G", "Average Run-time 5.33s"),
        *("CPU Efficiency (%)", "GPU Efficiency (%)", "Memory Efficiency (%)", "Time Efficiency (%)"),
        *("+0.00e+00 - +1.00e+01  [9]  " + "█" * 40, "Worst Tasks", "#SBATCH --mem=900M"),
    ]
    assert [line for line in lines if line in expected] == expected


@pytest.mark.parametrize(
    ("name", "job_id", "line"),
    [
        ("two-node-steps", "11", "Average CPU Efficiency 20.75%"),
        ("interactive", "15", "Average CPU Efficiency 51.45%"),
        ("instant", "16", "Average CPU Efficiency N/A"),
        ("small-memory", "12", "COMPLETED: 3"),
        ("two-nodes", "40", "Average GPU Efficiency 50.80%"),
        ("throttled", "41", "COMPLETED: 10"),
        ("outcomes", "93", "FAILED: 2"),
    ],
)
def test_captured_jobs(cli, name, job_id, line):
    assert line in cli("seff-array", job_id, "--sacct", CAPTURES / f"{name}-long.txt").out.splitlines()


@pytest.mark.parametrize(
    ("job_id", "lines"),
    [
        pytest.param("1_2", ["COMPLETED: 1", "Average CPU Efficiency 25.81%"], id="one-task"),
        pytest.param("4", ["Average CPU Efficiency 25.81%"], id="its-own-number"),
        pytest.param("65", ["COMPLETED: 1", "Earlier runs of these: 2 REQUEUED"], id="requeued"),
        pytest.param("45", ["CANCELLED: 11", "No jobs in 45 have completed."], id="never-started"),
        pytest.param("71", ["ID: 71", "COMPLETED: 3"], id="heterogeneous"),
    ],
)
def test_from_the_warehouse(lab, cli, job_id, lines):
    assert set(lines) <= set(cli("seff-array", job_id, "--warehouse", lab.warehouse.root).out.splitlines())


def test_tasks_with_different_requests(ledger, cli):
    used = {"TotalCPU": "01:00:00", "Timelimit": "02:00:00", "AdminComment": jobstats(50, 0)}
    timed_out = ran(
        "2025-06-02T10:00:00",
        "2025-06-02T12:00:00",
        "02:00:00",
        State="TIMEOUT",
        AllocTRES="cpu=1,gres/gpu=2",
    )
    pending = {
        "JobID": "7_[3-9%2]",
        "State": "PENDING",
        "Start": "Unknown",
        "End": "Unknown",
        "Elapsed": "00:00:00",
        "AllocTRES": "",
    }
    path = ledger.write(export_text(used | {"JobID": "7_1"}, used | timed_out | {"JobID": "7_2"}, pending))
    [summary] = json.loads(cli("seff-array", "7", "--sacct", path, "--format", "json").out)
    assert summary["states"] == {"COMPLETED": 1, "PENDING": 7, "TIMEOUT": 1}
    assert summary["mean_cpu_efficiency"] == (0.25 + 0.5) / 2
    assert summary["histograms"]["time"] == [0, 0, 0, 0, 0, 1, 0, 0, 0, 1]
    assert [line.split()[1] for line in summary["suggested_sbatch"]] == [
        "--cpus-per-task=2",
        "--gpus=1",
        "--time=04:00:00",
    ]
    assert "PENDING: 1\n" in cli("seff-array", "7_5", "--sacct", path).out
    assert cli("seff-array", "7_10", "--sacct", path).status == 1


def test_a_job_on_two_nodes_is_advised_a_gpu_for_each(ledger, cli):
    """Slurm refuses fewer GPUs than nodes."""
    held = {"AllocTRES": "cpu=4,gres/gpu=4,node=2", "NodeList": "g[01-02]"}
    path = ledger.write(export_text(held | {"AdminComment": jobstats(90, 0, 0, 0)}))
    assert "#SBATCH --gpus=2" in cli("seff-array", "7", "--sacct", path).out.splitlines()


@pytest.mark.parametrize(
    ("script", "job_id", "status", "cause"),
    [
        (None, "1", 1, "there is no sacct on the PATH"),
        ("echo 'JobID|State'", "999", 1, "Job 999 was not found"),
        ("echo 'sacct: error: Connection refused' >&2; exit 1", "1", 1, "Connection refused"),
        ("touch asked", "1; rm x", 2, "is not a job id"),
    ],
)
def test_a_failure_has_a_one_line_cause(tmp_path, monkeypatch, cli, script, job_id, status, cause):
    monkeypatch.setenv("PATH", str(tmp_path))
    if script:
        stand_in(tmp_path, monkeypatch, "sacct", script)
    finished = cli("seff-array", job_id)
    assert (finished.status, finished.out, finished.err.count("\n")) == (status, "", 1)
    assert cause in finished.err


@needs_shared
@pytest.mark.parametrize(("job_id", "cpu", "gpu"), [("7946767", 0.240, 0.54), ("8150389", 0.137, 1)])
def test_habrok(cli, job_id, cpu, gpu):
    folder = SHARED / "public" / "sacct"
    [columns] = [
        line.split('"')[1]
        for line in (folder / "expected.csv").read_text().splitlines()
        if line.startswith("habrok")
    ]
    flags = ["--sacct", folder / "habrok-2023-snowman.txt", "--sacct-columns", columns, "--format", "json"]
    [summary] = json.loads(cli("seff-array", job_id, *flags).out)
    assert (summary["mean_cpu_efficiency"], summary["mean_gpu_peak_efficiency"]) == pytest.approx(
        (cpu, gpu), abs=5e-4
    )


def test_peaks_keep_their_histogram_and_are_named(ledger, cli):
    step = {"User": "", "Partition": "", "NTasks": "2", "TRESUsageInTot": "gres/gpuutil=150"}
    rows = [row for task in ("5_0", "5_1") for row in ({"JobID": task}, step | {"JobID": f"{task}.0"})]
    shown = cli("seff-array", "5", "--sacct", ledger.write(export_text(*rows))).out
    assert "Average GPU Efficiency 75.00% (of peaks, not of means)" in shown
    assert "+7.00e+01 - +8.00e+01  [2]" in shown.partition("GPU Efficiency (%)")[2]
