"""What is read from single logs. One warehouse holds them all, each in a folder of its own."""

import csv
import gzip
from datetime import UTC, datetime

import pytest

from helpers import LAB, SHARED, Ledger, needs_shared
from jobledger.sources.logs.reader.file_names import read_file_name
from jobledger.sources.logs.reader.values import parse_seconds, parse_time
from logs import FILLER, JOBSTATS, epilog, killed, plain, prolog, seff, smi

A100, H100 = "NVIDIA A100-SXM4-80GB", "NVIDIA H100 80GB HBM3"
BEGAN, ENDED = "Job started at: 2025-06-02T10:00:00\n", "Job finished at: 2025-06-02T10:30:00\n"
SCONTROL = (
    "JobId={} JobName=x\n   JobState=RUNNING Reason=None\n   RunTime={} TimeLimit=10:00:00\n"
    "   StartTime=2025-06-02T10:00:00 EndTime=2025-06-02T20:00:00\n   NumNodes=2 NumCPUs=8\n   {}\n"
)
SACCT_TABLE = (
    "JobID           Elapsed      State\n------------ ---------- ----------\n"
    "300            05:00:00  COMPLETED\n301            00:20:00     FAILED\n301.batch      00:20:00     FAILED\n"
)

# The text, and each run's seconds, GPU model and GPU count.
CASES = {
    "prolog-and-epilog": (prolog(101) + epilog(101), [(3600, "a100", 2)]),
    "prolog-only": (prolog(102) + FILLER, [(None, None, None)]),
    "cpu-job": (epilog(103, tres="cpu=4,mem=8G,node=1") + smi(A100), [(3600, None, 0)]),
    "two-types": (epilog(104, tres="cpu=4,gres/gpu=3,gres/gpu:a100=1,gres/gpu:h100=2"), [(3600, "a100+h100", 3)]),
    "untyped-gets-the-device": (smi(H100) + epilog(105, tres="cpu=4,gres/gpu=2"), [(3600, "h100", 2)]),
    "scheduler-beats-program": (f"GPU: {H100}\nElapsed: 09:00:00\n" + epilog(106), [(3600, "a100", 2)]),
    "seff-names-no-gpu": (FILLER + seff(107), [(3600, None, None)]),
    "smi-times-nodes": (smi(A100, A100) + seff(108, nodes=3), [(3600, "a100", 6)]),
    "smi-printed-twice": (smi(A100, A100) * 2, [(None, "a100", 2)]),
    "smi-lists-whole-node": ("CUDA_VISIBLE_DEVICES=1\n" + smi(A100, H100, A100), [(None, "h100", 1)]),
    "smi-cut-name-is-no-a10": (smi("NVIDIA A10..."), [(None, "unknown", 1)]),
    "smi-unlisted-card": (smi("NVIDIA GeForce GTX 780"), [(None, "unknown", 1)]),
    "smi-cut-name-is-no-desktop-card": (smi("NVIDIA GeForce RTX 4070 ..."), [(None, "unknown", 1)]),
    "max-q-is-no-desktop-card": ("GPU: GeForce RTX 2070 with Max-Q Design\n", [(None, "rtx_2070_max_q", 1)]),
    "smi-mig": (smi(A100, mig_mib=[40192, 9728]), [(None, "a100", 2)]),
    "smi-csv": ("0, Quadro RTX 6000, 23040 MiB\n1, Quadro RTX 6000, 23040 MiB\n" * 3, [(None, "quadro_rtx_6000", 2)]),
    "smi-list": (f"GPU 0: {H100} (UUID: GPU-1)\nGPU 1: {H100} (UUID: GPU-2)\n", [(None, "h100", 2)]),
    "a4000-is-no-a40": ("GPU: NVIDIA RTX A4000\n", [(None, "rtx_a4000", 1)]),
    "gh200-is-no-h200": ("Using device: NVIDIA GH200 480GB\n", [(None, "gh200", 1)]),
    "named-in-passing": ("H100 SXM peak: 989\nFaster than an NVIDIA A100\nhash a100fe\n", [(None, None, None)]),
    "ranks": ("".join(f"rank={n}, world_size=4, gpu_name={[A100, H100][n // 2]}\n" for n in range(4)), [(None, "a100+h100", 4)]),
    "jobstats": (JOBSTATS, [(93600, None, 4)]),
    "jobstats-of-cpu-job": (JOBSTATS.replace("           GPUs: 4\n", "").replace("4100200", "109"), [(93600, None, 0)]),
    "plain": (plain("2-01:00:00"), [(176400, "a100", 2)]),
    "gres-is-per-node": ("#SBATCH --nodes=4\n" + plain(), [(3600, "a100", 8)]),
    "gpus-is-per-job": ("#SBATCH -N 2\n#SBATCH --gpus=h100:3\n", [(None, "h100", 3)]),
    "gpus-per-task": ("#SBATCH --ntasks=6\n#SBATCH --gpus-per-task=1\n", [(None, None, 6)]),
    "sbatch-for-another-job": ("CUDA_VISIBLE_DEVICES=0\n+ sbatch --nodes=4 --gres=gpu:8 next.sh\n", [(None, None, 1)]),
    "own-submit-line": ("SubmitLine=sbatch --gres=gpu:h100:2 train.sh\n", [(None, "h100", 2)]),
    "short-option-for-tasks": ("#SBATCH -n 6\n#SBATCH --gpus-per-task=1\n", [(None, None, 6)]),
    "number-joined-to-its-option": ("#SBATCH -N2\n#SBATCH --gres=gpu:4\n", [(None, None, 8)]),
    "disabled-option": ("##SBATCH --gres=gpu:8\n", [(None, None, None)]),
    "another-programs-option": ("python train.py --gpus 8 --nodes=4\n", [(None, None, None)]),
    "alloctres-beats-request": (plain() + "AllocTRES=cpu=8,gres/gpu=4,gres/gpumem=9G\n", [(3600, "a100", 4)]),
    "gpus-not-tracked": (plain() + "AllocTRES=cpu=8,mem=4G\n", [(3600, "a100", 2)]),
    "progress-is-no-run-time": ("Epoch 3 Elapsed: 00:10:00\nElapsed time: 12.5 s\n", [(None, None, None)]),
    "start-to-end": (BEGAN + FILLER + ENDED, [(1800, None, None)]),
    "stage-is-not-the-job": (BEGAN + "Elapsed: 00:01:00\n" + ENDED, [(1800, None, None)]),
    "start-to-kill-in-another-zone": ("Start: Mon Jun  2 10:15:00 AM CEST 2025\n\x1b[A" + killed(110), [(2700, None, None)]),
    "over-a-clock-change": ("Job started at: 2025-11-02 00:30:00\nJob ended at: 2025-11-02 02:30:00\n", [(10800, None, None)]),
    "end-before-start": (BEGAN.replace("10:00", "12:00") + ENDED, [(None, None, None)]),
    "own-words": ("[done] run.sh completed at 5 PM in 01h:02m:03s\n", [(3723, None, None)]),
    "scontrol-last": (FILLER + SCONTROL.format(111, "00:00:16", "TresPerNode=gres/gpu:l40s:2"), [(16, "l40s", 4)]),
    "scontrol-first": (SCONTROL.format(112, "00:00:01", "AllocTRES=cpu=8,gres/gpu=2") + FILLER, [(None, None, 2)]),
    "scontrol-first-then-end": (SCONTROL.format(113, "00:00:01", "TRES=cpu=8") + FILLER + ENDED, [(1800, None, 0)]),
    "sacct-lists-other-jobs": ("SLURM_JOB_ID=301\n" + SACCT_TABLE, [(1200, None, None)]),
    "requeued": (
        prolog(114) + killed(114, cause="PREEMPTION") + epilog(114)
        + prolog(114, "Jun-02-2025 15:00:00") + epilog(114, "Jun-02-2025 15:30:00", "00:30:00", "cpu=1,gres/gpu:h100=1"),
        [(3600, "a100", 2), (1800, "h100", 1)],
    ),
    "requeued-plain": (plain(state="PREEMPTED") + plain("00:30:00"), [(1800, "a100", 2), (3600, "a100", 2)]),
    "requeued-far-inside": (
        BEGAN + FILLER * 4000 + killed(115, "2025-06-02T10:10:00", "JOB REQUEUE")
        + BEGAN.replace("10:00", "10:25") + FILLER * 4000 + ENDED,
        [(600, None, None), (300, None, None)],
    ),
    "seff-printed-twice": (FILLER + seff(116, state="COMPLETED") + "\n" + seff(116, state="COMPLETED"), [(3600, None, None)]),
    "two-jobs": (smi(A100) + killed(117) + smi(H100, H100) + killed(118, "2025-06-03T11:00:00"),
                 [(None, "a100", 1), (None, "h100", 2)]),
    "facts-at-the-end": (FILLER * 20_000 + epilog(119), [(3600, "a100", 2)]),
    "one-long-line": (prolog(120) + "#" * 3_000_000 + killed(120), [(3600, None, None)]),
    "crlf-and-colour": (epilog(121).replace("\n", "\x1b[0m\r\n"), [(3600, "a100", 2)]),
    "invalid-utf8": (b"\xff\xc3 oops\n" + epilog(122).encode(), [(3600, "a100", 2)]),
    "utf16": (epilog(123).encode("utf-16"), [(3600, "a100", 2)]),
    "gzip": (gzip.compress((prolog(124) + FILLER * 20_000 + epilog(124)).encode()), [(3600, "a100", 2)]),
    "hole-of-zeros": (bytes(5000) + epilog(125).encode(), [(3600, "a100", 2)]),
    "lsf": ("Sender: LSF System <x>\nStarted at Mon Feb 14 09:10:03 2022\n" + plain(), [(None, None, None)]),
    "empty": ("", [(None, None, None)]),
}  # fmt: skip


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    texts = {f"{name}/{name}.out": text for name, (text, _) in CASES.items()}
    return Ledger(tmp_path_factory.mktemp("cases")).add_logs(texts)


def rows_of(ledger, name, columns):
    order = "started_at, ended_at, elapsed_seconds"
    return ledger.rows(
        f"select {columns} from log_jobs where ends_with(path, '/{name}.out') order by {order}"
    )


@pytest.mark.parametrize("name", CASES)
def test_figures(read, name):
    assert rows_of(read, name, "elapsed_seconds, gpu_model, gpu_count") == CASES[name][1]


def test_who_and_when(read):
    columns = "job_id, user_name, account, partition_name, state, node_count, cluster, started_at"
    assert rows_of(read, "jobstats", columns) == [
        ("4100200", "ann", "physics", "gpu", "COMPLETED", 2, "c1", datetime(2025, 6, 3, 17, 56, tzinfo=UTC))
    ]
    assert rows_of(read, "seff-names-no-gpu", "state") == [(None,)]
    assert rows_of(read, "requeued", "job_id, state") == [("114", "PREEMPTED"), ("114", None)]
    assert rows_of(read, "scontrol-last", "ended_at") == [(None,)]


def test_mig_slices_count_by_their_share(read):
    query = "select mig_profile from job_gpus inner join log_jobs using (run_id) where contains(path, 'mig') order by 1"
    read.add_logs({"mig/slurm-900.out": smi(H100, mig_mib=[40192]) + "Elapsed: 07:00:00\n"})
    assert read.rows(query) == [("3g.40gb",)]
    assert read.value("select h200_hours from jobs where job_id = '900'") == pytest.approx(3)


def test_evidence_quotes_the_line_of_each_figure(read):
    [(evidence,)] = rows_of(read, "smi-times-nodes", "evidence")
    lines = dict(line.split(": ", 1) for line in evidence.splitlines())
    assert lines["elapsed"] == "Job Wall-clock time: 01:00:00"
    assert lines["gpu_count"].endswith(" x Nodes: 3") and A100 in lines["gpu_model"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("slurm-7.out", {"job_id_raw": "7"}),
        ("slurm-7_3.out.gz", {"task_id": "7_3"}),
        ("slurm-7_4294967294.out", {"job_id_raw": "7"}),
        ("train.o123", {"job_id_raw": "123"}),
        ("246462.out", {"job_id_raw": "246462"}),
        ("HPCG_H100_2N_4GPUs_23232886.out", {"job_id_raw": "23232886"}),
        ("sweep_1234567_12.err", {"task_id": "1234567_12"}),
        ("train_35.out", {"possible_id": "35"}),
        ("nxcode_10ep_v100.out", {}),
        ("run_20250602_101500.log", {}),
        ("20250602.log", {}),
        ("model_seed_12345.out", {}),
        ("eval-4512345-2.out", {"task_id": "4512345_2"}),
        ("slurm-4512345.2.out", {"task_id": "4512345_2"}),
        ("7654321_3_log.out", {"job_id_raw": "7654321"}),
        ("7654321_3_0_log.out", {"task_id": "7654321_3"}),
        ("context_32768.out", {"possible_id": "32768"}),
    ],
)
def test_ids_in_file_names(name, expected):
    assert {fact.field: fact.value for fact in read_file_name(name).facts} == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Jan-25-2026 05:01:14", "2026-01-25T05:01:14"),
        ("Sun Apr 12 06:43:15 PM EDT 2026", "2026-04-12T18:43:15-04:00"),
        ("Sun 12 Apr 2026 12:03:15 AM CEST", "2026-04-12T00:03:15+02:00"),
        ("Mo 2. Dez 10:00:00 CET 2024", "2024-12-02T10:00:00+01:00"),
        ("Thu Dec 22 16:19:15 IST 2022", "2022-12-22T16:19:15"),
        ("2025-06-02 10:00:00,123", "2025-06-02T10:00:00"),
        ("2025-06-02T10:00:00+0530", "2025-06-02T10:00:00+05:30"),
        ("1748858400", "2025-06-02T10:00:00+00:00"),
        ("06/02/2025 10:00:00", None),
        ("2025-02-30T10:00:00", None),
        ("10:00:00", None),
    ],
)
def test_times(text, expected):
    assert parse_time(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [("1-00:00:24", 86424), ("100:00:00", 360000), ("2 days, 1:00:00", 176400), ("152.0 s", 152),
     ("1 hour and 5 minutes", 3900), ("10:30", None), ("12 steps", None)],
)  # fmt: skip
def test_durations(text, expected):
    assert parse_seconds(text) == expected


def test_a_site_adds_patterns_and_the_logs_are_read_again(ledger):
    ledger.add_logs({"a.out": "Ticket 55 billed 3 x L40S for 7200\r\nElapsed: 00:00:05\r\n"})
    assert ledger.rows("select job_id, elapsed_seconds, gpu_count from log_jobs") == [(None, 5, None)]
    pattern = r"^Ticket (?P<job_id>\d+) billed (?P<gpu_count>\d+) x (?P<gpu_model>\w+) for (?P<elapsed_seconds>\d+)$"
    ledger.configure(logs={"patterns": [pattern]}).load_logs()
    assert ledger.rows("select job_id, elapsed_seconds, gpu_model, gpu_count from log_jobs") == [
        ("55", 7200, "l40s", 3)
    ]


@pytest.mark.parametrize("name", ["scontrol-show-job.txt", "scontrol-show-job-night-2.txt"])
def test_real_scontrol_dumps(ledger, name):
    rows = ledger.load_logs(LAB / name).rows(
        "select job_id, elapsed_seconds, gpu_model, gpu_count from log_jobs"
    )
    marathon_seconds = 15 * 3600 + 30 * 60 + 22 + (86400 if "night" in name else 0)
    assert len(rows) == (LAB / name).read_text().count("JobName=")
    assert next(row for row in rows if row[0] == "35")[1:] == (
        pytest.approx(marathon_seconds, abs=30),
        "h200",
        1,
    )
    assert next(row for row in rows if row[0] == "36")[2:] == (None, 0)


@needs_shared
def test_real_logs_of_many_sites(ledger):
    folder = SHARED / "public" / "logs"
    ledger.load_logs(folder)
    with (folder / "expected.csv").open() as file:
        labels = [row for row in csv.DictReader(file) if not row["file"].startswith("several-jobs")]
    columns = ["job_id", "elapsed_seconds", "gpu_model", "gpu_count"]
    found = {
        path: values for path, *values in ledger.rows(f"select path, {', '.join(columns)} from log_jobs")
    }
    for label in labels:
        # The label overlooks this log's stamps, which run from 00:09:46 to 00:49:35.
        label["elapsed_seconds"] += "2389" * label["file"].endswith("test_python_1475770.out")
        values = [
            "" if value is None else str(value) for value in found[str((folder / label["file"]).resolve())]
        ]
        assert values == [label[column] for column in columns], label["file"]
    shared_file = ledger.rows(
        "select job_id, elapsed_seconds < 1800 from log_jobs where contains(path, 'several-jobs') order by 1"
    )
    assert shared_file == [
        (job_id, True) for job_id in ["266997", "266999", "267031", "267035", "267036", "267039"]
    ]
