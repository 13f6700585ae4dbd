"""The command `audit`."""

import json
import random
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import SHARED, export_text, needs_shared
from logs import FILLER, plain
from projects import stamped

REPORT = Path("outputs/compute_audit/log_breakdown.json")


def write_logs(ledger, texts):
    for name, text in texts.items():
        ledger.write(text, f"logs/{name}")


def test_report_and_summary(ledger, cli):
    write_logs(
        ledger,
        {
            "attribution/1001.out": plain("10:00:00", "gpu:h100:4"),
            "attribution/1002.out": "Elapsed: 03:00:00\n",
            "eval_unlearn/1003.out": plain("05:00:00", "gpu:a100:1", "FAILED"),
            "misc/1004.out": FILLER,
            "misc/core.out": bytes(range(256)),
        },
    )
    done = cli("audit", "--logs-root", "logs", "--include-records")
    assert done.out == (
        f"Wrote {REPORT} (3 jobs across 2 phases).\n  raw GPU-hr:              48.0\n  H200-equiv GPU-hr:       43.1\n"
    )
    report = json.loads(REPORT.read_text())
    assert report["phases"]["2_attribution"] == {
        "n_jobs": 2,
        "raw_gpu_hours_total": 43.0,
        "h200_equiv_gpu_hours_total": 41.5,
        "raw_by_gpu_type": {"h100": 40.0, "unknown": 3.0},
    }
    assert report["assumed"] == {"n_jobs": 1, "raw_gpu_hours": 3.0, "h200_equiv_gpu_hours": 1.5}
    assert [each["log_path"] for each in report["not_counted"]] == [
        "logs/misc/1004.out",
        "logs/misc/core.out",
    ]
    assert report["records"][2] == {
        **{
            "job_id": "1003",
            "array_id": None,
            "log_path": "logs/eval_unlearn/1003.out",
            "phase": "3_unlearning_eval",
        },
        **{
            "gpu_type": "a100",
            "walltime_seconds": 18000,
            "gpu_count": 1,
            "partition": "main",
            "state": "FAILED",
        },
    }
    assert "sacct -j 1002,1004 " in done.err
    assert not Path("warehouse").exists()


def test_sacct_completes_the_logs(ledger, cli):
    write_logs(ledger, {"olmes/slurm-7.out": FILLER})
    export = ledger.write(export_text({}, {"JobID": "8"}))
    assert cli("audit", "--logs-root", "logs", "--sacct", export, "--timezone", "UTC").status == 0
    report = json.loads(REPORT.read_text())
    assert report["phases"]["4_evaluation"]["raw_by_gpu_type"] == {"a100": 2.0}
    assert (report["totals"]["raw_gpu_hours"], report["sacct_jobs_without_logs"]["n_jobs"]) == (2.0, 1)


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["nowhere"], "logs-root not found: nowhere"), ([".", "--sacct", "x.txt"], "no such file")],
)
def test_missing_input(cli, flags, message):
    done = cli("audit", "--logs-root", *flags)
    assert (done.status, message in done.err, REPORT.exists()) == (1, True, False)


@needs_shared
def test_same_values_as_the_script(ledger, cli):
    dice = random.Random(4)
    gpus = [
        *(
            f"#SBATCH --gres=gpu:{model}:{count}"
            for model in ("h200", "a100", "l40s", "v100", "rtx_6000")
            for count in (1, 4)
        ),
        *(
            "NVIDIA A40\nCommand: sbatch --gres=gpu:2",
            "GPU: H100",
            "AllocTRES=cpu=8,gres/gpu=2\nRunning on A100",
            "--gres=gpu:3",
            "",
        ),
    ]
    for number in range(120):
        folder = dice.choice(["enrich_pool_gpu", "attribution/deep", "precond", "ngdiff", "eval_bbh", "misc"])
        elapsed = f"{dice.choice(['', '1-'])}{dice.randrange(24):02d}:{dice.randrange(60):02d}:{dice.randrange(60):02d}"
        text = f"{dice.choice(gpus)}\n--partition=gpu-large\n{FILLER}State: TIMEOUT\nElapsed: {elapsed}\n"
        ledger.write(text, f"logs/{folder}/{5000 + number}.out")
    flags = ["--logs-root", "logs", "--include-records", "--output"]
    script = SHARED / "reference" / "aggregate_attribution_compute.py"
    printed = subprocess.run(
        [sys.executable, script, *flags, "a.json"], capture_output=True, text=True, check=True
    ).stdout
    old = json.loads(Path("a.json").read_text())
    assert cli("audit", *flags, "a.json").out == printed
    new = json.loads(Path("a.json").read_text())
    old["records"].sort(key=lambda record: record["log_path"])
    assert {key: new[key] for key in old} == old


def test_audit_keeps_the_scripts_phases_and_takes_assumed_gpus(ledger, cli):
    write_logs(ledger, {"pretrain/slurm-7.out": stamped("10:00", "12:00")})
    assert cli("audit", "--logs-root", "logs", "--assume-gpus", "h100:4").status == 0
    report = json.loads(REPORT.read_text())
    assert (list(report["phases"]), report["assumed"]["raw_gpu_hours"]) == (["other"], 8)


def test_run_reads_logs_once(ledger, cli):
    write_logs(ledger, {"slurm-7.out": plain(), "slurm-8.out": FILLER})
    first = cli("run", "--logs", "logs")
    assert (first.status, "Files: 2 read" in first.out, "sacct -j 8 " in first.err) == (0, True, True)
    assert "Files: 0 read, 2 unchanged" in cli("run", "--logs", "logs").out


def test_exports_that_differ_are_not_blamed_on_a_log(ledger, cli):
    write_logs(ledger, {"misc/1004.out": FILLER})
    exports = [ledger.write(export_text({"Account": name}), f"{name}.txt") for name in ("lab", "bio")]
    done = cli("audit", "--logs-root", "logs", *(f"--sacct={path}" for path in exports))
    assert json.loads(REPORT.read_text())["disagreements"] == []
    assert "The exports differ on 1 run" in done.err
    assert "The logs and sacct differ" not in done.err
