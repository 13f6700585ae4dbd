"""The command `statement`, and assumed GPUs."""

import json
import re
from pathlib import Path

import pytest

from helpers import export_text, ran
from logs import FILLER, killed, plain, smi
from projects import emissions, stamped, trainer, wandb

HOUR = stamped("10:00", "11:00")
ASSUMED = "select job_id, gpu_model, job_gpus.gpu_hours, assumption from jobs inner join job_gpus using (run_id) order by 1"


@pytest.fixture
def project(ledger):
    """2 + 4 GPU-hours from sacct, the second over midnight; 2 from a log; and 3 assumed."""
    night = ran("2025-06-02T23:00:00", "2025-06-03T01:00:00", "02:00:00", JobID="8", State="FAILED")
    ledger.configure(phases={"pre": "pre_train & 100%|x"}).add({}, night | {"AllocTRES": "cpu=1,gres/gpu=2"})
    logs = {
        "pre/slurm-7.out": FILLER,
        "slurm-20.out": "GPU: NVIDIA H200\nElapsed: 02:00:00\nState: CANCELLED\n",
    }
    return ledger.add_logs(logs | {"slurm-21.out": "Elapsed: 03:00:00\n"}).publish()


def test_statement_figures(project, cli):
    figures = json.loads(cli("statement", "--format", "json").out)
    assert (figures["gpu_hours"], figures["h200_hours"]) == (8, pytest.approx(0.64 + 2 + 2))
    assert [(each["gpu_model"], each["h200_factor"]) for each in figures["factors"]] == [
        ("a100", 0.32),
        ("h200", 1),
        ("unknown", 0.5),
    ]
    shares = [
        figures[name]["fraction"] for name in ("failed", "cancelled", "guessed_factor", "inferred_from_logs")
    ]
    assert (shares, figures["assumed_gpu_hours"]) == ([0.5, 0.25, 0.5, 0.25], 3)


def test_statement_filters_as_usage_does(project, cli):
    figures = json.loads(cli("statement", "--format", "json", "--from", "2025-06-03").out)
    assert (figures["gpu_hours"], figures["failed"]["fraction"], figures["undated_gpu_hours"]) == (2, 1, 2)
    figures = json.loads(cli("statement", "--format", "json", "--user", "ann").out)
    assert (figures["gpu_hours"], figures["assumed_gpu_hours"]) == (6, 0)
    assert cli("statement", "--user", "nobody").status == 1


def test_statement_text(project, cli):
    markdown = cli("statement").out
    assert r"| pre_train \& 100%\|x | a100 | 2.0 | 0.32 | 0.6 |" in markdown
    assert "\nNot included: 1 run of 3.0 hours in all with no GPU count" in markdown
    assert "\n    --assume-gpus MODEL:COUNT\n" in markdown
    cli("statement", "--output", "compute.tex")
    latex = Path("compute.tex").read_text()
    assert r"pre\_train \& 100\%\textbar{}x & a100 & 2.0 & 0.32 & 0.6 \\" in latex
    assert r"Failed runs took 4.0 GPU-hours (50.0\%)" in latex


def write(ledger, texts):
    for name, text in texts.items():
        ledger.write(text, f"paper/{name}")


def test_one_command_states_a_folder(ledger, cli):
    logs = {
        "pre/slurm-7.out": plain(),
        "pre/slurm-8.out": smi("NVIDIA GeForce GTX 1080 Ti") + stamped("10:00", "13:00"),
        "post/slurm-9.out": stamped("14:00", "15:00"),
        "post/slurm-10.out": killed(10),
        "notes.txt": "no log",
    }
    write(ledger, logs)
    flags = ["paper", "--assume-gpus", "H100:5", "--phase-per-folder"]
    figures = json.loads(cli("statement", *flags, "--format", "json").out)
    assert [figures[name]["gpu_hours"] for name in ("stated", "inferred", "assumed")] == [2, 3, 5]
    assert [(line["phase"], line["gpu_hours"]) for line in figures["by_phase"]] == [("post", 5), ("pre", 5)]
    assert figures["h200_hours"] == pytest.approx(2 * 0.32 + 3 * 0.012 + 5)
    text = cli("statement", *flags).out
    assert "at least 10.0 GPU-hours" in text and "and 5.0 GPU-hours (50.0%) are assumed" in text
    assert text.count("Not included") == 1 and "\n    sacct -j 10 " in text
    assert [path.name for path in Path().iterdir()] == ["paper"]


def test_the_export_that_it_asks_for_completes_it(ledger, cli):
    write(ledger, {"slurm-7.out": FILLER})
    text = cli("statement", "paper", "--sacct", ledger.write(export_text({}))).out
    assert "used 2.0 GPU-hours" in text and "Not included" not in text


def test_unknown_is_never_zero(ledger, cli):
    write(ledger, wandb("10:00", 3600, gpu_count=8))
    text = cli("statement", "paper").out
    assert "not known" in text and "--assume-gpus l40s:COUNT" in text
    assert "0.0" not in text and "guess" not in text
    figures = json.loads(cli("statement", "paper", "--format", "json").out)
    assert [figures["gpu_hours"], figures["timed_out"]["gpu_hours"], figures["stated"]["gpu_hours"]] == [
        None
    ] * 3


def test_a_card_that_the_catalog_lacks_is_named_and_measured_energy_is_stated(ledger, cli):
    write(
        ledger,
        {"slurm-7.out": smi("NVIDIA GeForce GTX 780") + HOUR} | emissions(("a", "15:00", 3600, 2.5, 1, 1)),
    )
    text = cli("statement", "paper", "--assume-gpus", "h100:8").out
    assert "The catalog lacks nvidia_geforce_gtx_780" in text and "h100" not in text
    assert "Measured energy use was 2.5 kWh" in text


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["statement", "nowhere"], 1, "no such file or folder"),
        (["statement", "paper"], 1, "No run with any usage was found in paper"),
        (["statement", "paper", "--assume-gpus", "a100"], 2, "give a model and a count"),
        (["statement", "paper", "--assume-gpus", "a1oo:2"], 2, "which is not a GPU model"),
        (["statement", "--timezone", "UTC"], 2, "go with a PATH"),
        (["run", "--sacct", "paper", "--assume-gpus", "a100:1"], 2, "stored with the files of --logs"),
    ],
)
def test_wrong_calls(ledger, cli, arguments, status, message):
    write(ledger, {"train.py": ""})
    done = cli(*arguments)
    assert (done.status, message in done.err) == (status, True), done.err


def test_assumed_gpus_fill_only_gaps_and_stay_with_the_files(ledger):
    logs = {
        "slurm-1.out": HOUR,
        "slurm-2.out": plain(gres="gpu:3"),
        "slurm-3.out": plain(),
        "slurm-7.out": HOUR,
    }
    ledger.add({}).add_logs(logs, assume_gpus="v100:4")
    expected = [
        ("1", "v100", 4, "gpu_count"),
        ("2", "v100", 3, "gpu_model"),
        ("3", "a100", 2, None),
        ("7", "a100", 2, None),
    ]
    assert ledger.rows(ASSUMED) == expected
    assert (ledger.rows("from disagreements"), "assumed_gpus" in ledger.notices()) == ([], True)
    assert ledger.load_logs().rows(ASSUMED) == expected
    assert ledger.configure(gpus={"partitions": {"main": "l40s"}}).rows(ASSUMED)[1] == ("2", "l40s", 3, None)
    assert ledger.load_logs(assume_gpus="h200:1").rows(ASSUMED)[0] == ("1", "h200", 1, "gpu_count")


def test_hours_that_may_count_twice_or_be_anothers_are_named(ledger, cli):
    files = {"a.log": HOUR, "b.log": stamped("10:30", "12:30", ms=1), "c.log": stamped("20:00", "20:30")}
    for name, text in (files | trainer(99999, "x/y/model", devices=1)).items():
        ledger.write(text, f"paper/{name}")
    said = cli("statement", "paper", "--assume-gpus", "a100:2").err
    assert re.search(
        r"7.0 GPU-hours in 3 runs rest on assumed GPUs; the largest: \S+/b.log, .* 2 of them ran beside", said
    )
    assert "27.8 GPU-hours in 1 run come from Trainer folders alone" in said
    said = cli("statement", "paper", "--sacct", ledger.write(export_text({}))).err
    assert (
        "2.0 GPU-hours in 1 run of the export count, but have no file in the project; the largest jobs: 7."
        in said
    )


def test_a_card_that_only_a_tracker_names_is_named(ledger, cli):
    for name, text in wandb("10:00", 3600, gpu="NVIDIA GeForce MX450").items():
        ledger.write(text, f"paper/{name}")
    assert (
        "mx450" in str(json.loads(cli("statement", "paper", "--format", "json").out)["unlisted_gpus"]).lower()
    )


def test_the_settings_assume_by_path(ledger, cli):
    write(
        ledger,
        {f"{folder}/slurm-{number}.out": HOUR for number, folder in enumerate(["a", "a/big", "ab", "x1"], 1)},
    )
    ledger.write(
        '[logs.assume_gpus]\n"paper/a" = "t4:1"\n"paper/a/big" = "h100:8"\n"paper/x*" = "l4:2"\n',
        "jobledger.toml",
    )
    assert cli("run", "--logs", "paper").status == 0
    assert json.loads(
        cli("sql", "select list(gpu_hours order by job_id) as hours from jobs", "--format", "json").out
    ) == [{"hours": [1, 8, None, 2]}]
    # The flag holds for this statement alone.
    assert json.loads(cli("statement", "--assume-gpus", "a100:3", "--format", "json").out)["gpu_hours"] == 14
    assert json.loads(cli("statement", "--format", "json").out)["gpu_hours"] == 11


def test_a_row_with_slices_multiplies_out(ledger, cli):
    """Seven hours of a seventh of an A100, and one of a whole one, are 2 x 0.32 in 8 hours."""
    sliced = {"JobID": "8", "AllocTRES": "cpu=1,gres/gpu:a100_1g.5gb=7,gres/gpu=7"}
    ledger.add({"AllocTRES": "cpu=1,gres/gpu:a100=1,gres/gpu=1"}, sliced).publish()
    markdown = cli("statement").out
    assert "| a100 with slices | 8.0 | 0.08 | 0.6 |" in markdown
    assert "That of a whole card is 0.32 for a100." in markdown


@pytest.mark.parametrize("is_in_log", [False, True])
@pytest.mark.parametrize(
    ("granted", "gpu_hours", "inferred"),
    [pytest.param("", 8, 8, id="the-fewest"), pytest.param("SLURM_JOB_NUM_NODES=3\n", 12, 0, id="granted")],
)
def test_a_range_of_nodes_counts_as_its_fewest_and_says_so(cli, is_in_log, granted, gpu_hours, inferred):
    options = "#SBATCH --nodes=2-4\n#SBATCH --gres=gpu:a100:4\n"
    Path("paper").mkdir()
    if not is_in_log:
        Path("paper/4512345_submission.sh").write_text(options)
    Path("paper/slurm-4512345.out").write_text(options * is_in_log + granted + "Elapsed: 01:00:00\n")
    finished = cli("statement", "paper", "--format", "json", "--timezone", "UTC")
    figures = json.loads(finished.out)
    assert (figures["gpu_hours"], figures["inferred"]["gpu_hours"]) == (gpu_hours, inferred)
    assert ("asked for a range of nodes" in finished.err) == (not granted)
