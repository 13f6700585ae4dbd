"""PBS, Torque, LSF and Grid Engine, from made-up records and from other sites' files."""

import csv
import gzip

import pytest

from helpers import SHARED, Ledger, needs_shared
from jobledger.formats.text import Reject
from jobledger.sources.schedulers.load import read_record, read_records
from jobledger.sources.schedulers.source import SOURCE
from scheduler_records import END, START, bare_requeue, gridengine, gridengine_json, lsf, pbs, torque

PUBLIC = SHARED / "public" / "schedulers"
PLAIN = [pbs(1), torque(2), lsf(3), gridengine(4), gridengine(5, scale=1000), gridengine_json(6)]
NO_GPUS = {"exec_vnode": "(n1:ncpus=4)", "ask_ngpus": None, "ask_select": "1:ncpus=4"}
TWO_HOSTS = 'GPU_ALLOC="n1{0[0:0]1[0:0]}n2{2[0:0]3[1:1]}"GPU_MODELS="TeslaV100-32510{0[0]}NVIDIAH10080GBHBM3-81559{1[0,1]}"'
SETTINGS = {
    "gpu_resources": ["cuda_cards", "a40"],
    "gpu_type_resources": ["card"],
    "gridengine_gpus_per": "slot",
    "lsf_gpus_per": "task",
    "lsf_memory_per": "host",
    "count_shared_gpus": False,
    "account_from": ["group"],
    "whole_nodes": {"main": {"cpu_count": 64, "gpu_count": 4}},
}
# By job: the record, its GPUs by model without settings, and with SETTINGS if they then differ. None is unknown.
GPUS = {
    10: (pbs(10), {"a100": 2}),
    11: (
        pbs(
            11,
            exec_vnode="(n1:ncpus=1:ngpus=2)+(n2:ncpus=1:ngpus=2)+(n3[0]:ncpus=1+n3[1]:ngpus=1)",
            ask_ngpus=5,
            ask_select="2:ngpus=2:gpu_type=a100+1:ngpus=1:gpu_type=h100",
        ),
        {"a100": 4, "h100": 1},
    ),
    12: (pbs(12, ask_select="1:ncpus=4", ask_gpu_type="h100"), {"h100": 2}),
    13: (pbs(13, ask_select="1:ngpus=2:card=l40s"), {"unknown": 2}, {"l40s": 2}),
    14: (pbs(14, **NO_GPUS), {}),
    15: (pbs(15, **NO_GPUS | {"ask_cuda_cards": 3}), None, {"unknown": 3}),
    16: (pbs(16, ask_place="scatter:exclhost"), {"a100": 2}, {"a100": 4}),
    17: (pbs(17, exec_vnode="(n1:ncpus=4:ngpus=1)"), {"a100": 1}),
    20: (torque(20, ask_nodes="2:ppn=2:gpus=2+n9:gpus=1"), {"unknown": 5}),
    21: (torque(21, ask_nodes="1:gpus=1", exec_gpus="n1-gpu/0+n1-gpu/3"), {"unknown": 2}),
    22: (torque(22, ask_nodes="1:gpus=1", ask_gpu=2), None),
    23: (
        torque(23, **{"Resource_Request_2.0": "-L tasks=2:lprocs=1:gpus=1 -L tasks=1:gpus=2"}),
        {"unknown": 4},
    ),
    30: (lsf(30, rusage="ngpus_physical=2.00", alloc=TWO_HOSTS), {"v100": 1, "h100": 2}),
    31: (lsf(31, rusage="mem=100.00,ngpus_physical=1.00"), {"unknown": 2}, {"unknown": 4}),
    32: (
        lsf(32, rusage="ngpus_physical=1.00/task", gpus="num=1/task:gmodel=NVIDIAA100_SXM4_80GB"),
        {"a100": 4},
    ),
    33: (
        lsf(33, rusage="ngpus_physical=1.00/host", gpus="num=1:mode=shared:j_exclusive=no"),
        {"unknown": 2},
        {},
    ),
    34: (lsf(34).partition(" 1 1042")[0] + "\n", None),
    40: (gridengine(40, "-l gpu=1,h_rt=01:30:00 -pe smp 4"), {"unknown": 1}, {"unknown": 4}),
    41: (gridengine(41, "-l a40=2", slots=1), {}, {"a40": 2}),
    42: (gridengine(42, "-soft -l gpu=1"), {}),
    43: (gridengine(43, "-l gpu=0.5"), None),
}
# By job: the record, and its state, exit code and signal.
OUTCOMES = {
    50: (pbs(50, Exit_status=2), ("FAILED", 2, 0)),
    51: (pbs(51, Exit_status=271), ("CANCELLED", 0, 15)),
    52: (pbs(52, Exit_status=271, ask_walltime="00:59:00"), ("TIMEOUT", 0, 15)),
    53: (pbs(53, Exit_status=-29), ("TIMEOUT", -29, 0)),
    54: (torque(54, Exit_status=-10), ("OUT_OF_MEMORY", -10, 0)),
    55: (lsf(55, status=32, wait_status=3 << 8), ("FAILED", 3, 0)),
    56: (lsf(56, status=32, wait_status=140 << 8, reason=5), ("TIMEOUT", 140, 0)),
    57: (lsf(57, hosts=(), status=32, reason=14, start=0), ("CANCELLED", None, None)),
    58: (gridengine(58, "-l h_rt=3600", failed=37, status=137), ("TIMEOUT", 0, 9)),
    59: (gridengine(59, failed=28, start=0, end=0), ("FAILED", None, None)),
}
HISTORIES = [
    *(
        pbs("60[]", "S"),
        pbs("60[1]"),
        pbs("60[2]"),
        pbs("60[]"),
        lsf(61, index=7),
        gridengine(62, task=3),
        torque("63-4"),
    ),
    *(pbs(70, "S"), pbs(70, "R"), pbs(70, "R"), pbs(70, start=END + 100, end=END + 400)),
    *(torque(71, "S"), bare_requeue(71, START + 900), torque(71, start=START + 1000)),
    *(pbs(72, "S"), pbs(73, "S"), pbs(73, start=START + 1000), torque(74, "S", start=START - 2), torque(74)),
    *(gridengine(75), gridengine(75, part="1.n2"), gridengine(75, part="1.n2")),
    pbs(76, used_mem="lots"),
    pbs(77, ask_mem="500gb", ask_walltime="99:00:00"),
]
EVERYTHING = "".join([*PLAIN, *(case[0] for case in [*GPUS.values(), *OUTCOMES.values()]), *HISTORIES])


def load(ledger, text, name=None):
    return ledger.read("schedulers", ledger.write(text, name), cluster="c1")


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return load(Ledger(tmp_path_factory.mktemp("plain")), EVERYTHING).publish()


@pytest.fixture(scope="module")
def settled(tmp_path_factory):
    """The settings come after the file has gone."""
    ledger = load(Ledger(tmp_path_factory.mktemp("settled")), EVERYTHING, "log").publish()
    (ledger.folder / "log").unlink()
    return ledger.configure(schedulers=SETTINGS).publish()


def test_every_format_gives_the_same_run(plain):
    rows = plain.rows(
        "select source, user_name, account, partition_name, state, epoch(started_at), epoch(ended_at), wait_seconds, "
        "cpu_hours, cpu_efficiency, time_efficiency from jobs join job_efficiency using (run_id) "
        "where try_cast(job_id as int) < 10 order by job_id"
    )
    sources = ["pbs", "torque", "lsf", *["gridengine"] * 3]
    assert rows == [
        (each, "ann", "lab", "main", "COMPLETED", START, END, 600, 4, 0.5, 0.5) for each in sources
    ]
    assert plain.rows("from rejects") == []


def test_nodes_and_memory(plain, settled):
    query = (
        "select node_list, node_count, peak_memory_bytes / 2**30, requested_memory_bytes / 2**20 "
        "from jobs join job_efficiency using (run_id) where job_id in ('1', '31', '4', '6') order by job_id"
    )
    assert plain.rows(query) == [
        ("n1", 1, 1, 4096),
        ("n1,n2", 2, 1, None),
        ("n1", None, None, None),
        ("n1", None, 1, None),
    ]
    assert settled.rows(query)[1] == ("n1,n2", 2, 1, 200)


@pytest.mark.parametrize("job", GPUS)
def test_gpus(plain, settled, job):
    def gpus(ledger):
        if ledger.value(f"select gpu_hours from jobs where job_id = '{job}'") is None:
            return None
        runs = f"select run_id from jobs where job_id = '{job}'"
        return dict(
            ledger.rows(
                f"select gpu_model, sum(gpu_hours) from job_gpus where run_id in ({runs}) group by all"
            )
        )

    assert (gpus(plain), gpus(settled)) == (GPUS[job][1], GPUS[job][-1])


def test_request_is_apart_from_what_was_held(plain):
    assert plain.rows(
        "select asked.gpu_model, asked.gpu_count, requested_cpu_count, time_limit_seconds from job_requests as asked "
        "join jobs using (run_id) where job_id in ('17', '20', '30', '40') order by job_id"
    ) == [("a100", 2, 4, 7200), ("unknown", 5, 5, 7200), ("unknown", 4, 4, 7200), ("unknown", 1, 4, 5400)]


def test_each_assumption_names_its_setting_until_that_is_set(plain, settled):
    names = [
        "gridengine_gpus_per",
        "lsf_gpus_per",
        "lsf_memory_per",
        "count_shared_gpus",
        "gpu_resources",
        "whole_nodes",
    ]
    before, after = (each.value("select string_agg(message) from notices") for each in (plain, settled))
    assert [name for name in names if name in before and name not in after] == names
    assert [word for word in ("sacct", "Slurm", "TRES", "export", "--assume") if word in before + after] == []
    assert plain.rows("select job_id from jobs where assumption = 'gpu_count' order by all") == [
        ("31",),
        ("40",),
    ]
    assert settled.rows("select cpu_hours, account from jobs where job_id = '16'") == [(64, "staff")]


def test_outcomes(plain):
    rows = plain.rows(
        "select job_id, state, exit_code, exit_signal from jobs join job_requests using (run_id)"
    )
    found = {job: tuple(outcome) for job, *outcome in rows}
    assert {job: found[str(job)] for job in OUTCOMES} == {job: case[1] for job, case in OUTCOMES.items()}


def test_tasks_count_and_their_parent_does_not(plain):
    assert plain.rows("select job_id, array_task_id from jobs where job_id like '6_%' order by all") == [
        *[("60_1", 1), ("60_2", 2), ("61_7", 7), ("62_3", 3), ("63_4", 4)]
    ]


@pytest.mark.parametrize(
    ("job", "runs"),
    [
        pytest.param(
            70, [("REQUEUED", 3600, 600), ("COMPLETED", 300, 100)], id="rerun-waits-from-the-requeue"
        ),
        pytest.param(71, [("REQUEUED", 900, 600), ("COMPLETED", 2600, 100)], id="requeue-with-only-a-stamp"),
        pytest.param(72, [("RUNNING", 0, 600)], id="no-end-yet"),
        pytest.param(
            73, [("REQUEUED", None, 600), ("COMPLETED", 2600, 1600)], id="end-of-first-run-is-missing"
        ),
        pytest.param(74, [("COMPLETED", 3600, 600)], id="start-differs-by-seconds"),
        pytest.param(57, [("CANCELLED", 0, None)], id="never-started"),
    ],
)
def test_runs_of_a_job(plain, job, runs):
    query = (
        f"select state, elapsed_seconds, wait_seconds from jobs where job_id = '{job}' order by started_at"
    )
    assert plain.rows(query) == runs


def test_parallel_tasks_add_their_use_and_no_hours(plain):
    query = (
        "select cpu_hours, used_cpu_seconds from jobs join job_efficiency using (run_id) where job_id = '75'"
    )
    assert plain.rows(query) == [(4, 14400)]


def test_unreadable_use_is_named_and_keeps_the_hours(plain):
    assert "resources_used.mem 'lots'" in plain.value("select reason from corrections where job_id = '76'")
    assert plain.value("select gpu_hours from jobs where job_id = '76'") == 2


def test_advice_has_no_options_of_sbatch(plain):
    advice = [text for (text,) in plain.rows("select advice from waste_findings where job_id = '77'")]
    assert sorted(text.split()[-1] for text in advice) == ["GiB", "minutes"]


def test_lsf_scripts_are_not_kept():
    assert "secret" not in str(read_record(lsf(1).strip()))


def test_growing_files_and_copies_in_ranges_give_one_plain_pass(ledger, plain):
    lines = EVERYTHING.splitlines(keepends=True)
    load(ledger, "".join(lines[:45]) + lines[45][:-40], "log")
    load(ledger, "".join(lines[:50]), "log")
    assert ledger.tally["records"] == 5
    load(ledger, "".join(lines[48:]), "next-day")
    load(ledger, gzip.compress("".join(reversed(lines)).encode()), "all.gz")
    ledger.configure(range_records=40)
    query = "select * exclude (id_range) from jobs order by run_id"
    assert ledger.rows(query) == plain.rows(query)
    assert ledger.value("select count(distinct id_range) from jobs") > 1


@pytest.mark.parametrize(
    "save",
    [
        pytest.param(lambda text: text.replace("\n", "\r\n").encode("utf-16"), id="windows"),
        pytest.param(lambda text: gzip.compress(text.encode()), id="packed"),
        pytest.param(lambda text: f"# Version: 8.1\n\n{text}\n\ufeff".encode(), id="comments"),
        pytest.param(lambda text: f"$ cat accounting\n{text.replace(' ', chr(160))}".encode(), id="pasted"),
    ],
)
def test_files_as_people_save_them(ledger, save):
    def records(content):
        return [
            each | {"line": 0} for each in read_records(ledger.write(content)) if not isinstance(each, Reject)
        ]

    assert records(save(EVERYTHING)) == records(EVERYTHING)


@pytest.mark.parametrize("line", PLAIN)
def test_sign(line, tmp_path):
    assert SOURCE.sign.fits(tmp_path, f"Jobs of June\n\n{line}")
    assert not SOURCE.sign.fits(tmp_path, "JobID;User;Start\n7;ann;2025-06-02 10:00:00\n")


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (pbs(1).partition(" end=")[0], "cut short"),
        (pbs(1).partition(" Exit_status")[0][:-3], "not a time"),
        (pbs(1, end=START - 1), "before its start"),
        (pbs(1, jobname=f"x start={END}"), "start twice"),
        (torque(1, exec_host="n1/7-3"), "not a range"),
        (bare_requeue(1, START).strip() + pbs(2), "two records"),
        (lsf(1)[:200], "cut short"),
        (lsf(1).strip() + " " + lsf(2), "two records"),
        (lsf(1).replace("JOB_FINISH", "JOB_NEW"), "lsb.events"),
        (gridengine(1)[:150], "cut short"),
        (gridengine(1).strip() + gridengine(2), "two records"),
        (gridengine_json(1)[:-9], "cut short"),
        ('{"job_number": 1}', "lacks qname"),
    ],
    ids=range(13),
)
def test_rejects(line, reason):
    with pytest.raises(ValueError, match=reason):
        read_record(line.strip())


def test_from_the_flag_to_a_closed_month(ledger, cli):
    ledger.write(
        'timezone = "America/New_York"\n[[cost.rates]]\nper_hour = "3 * gpu_count"\n', "jobledger.toml"
    )
    ledger.write(pbs("7[1]", "S") + pbs(8, "S"), "accounting/20250601")
    ledger.write("tail -f accounting\n" + pbs("7[1]"), "accounting/20250602")
    run = cli("run", "--jobs", "accounting")
    assert (run.status, "--cluster" in run.err, "a start but no end" in run.err) == (0, True, True)
    story = cli("job", "7[1].server").out
    assert ("Total: 6.00" in story, "# Time: request" in story, "SBATCH" in story) == (True, True, False)
    assert "2025-06-03 to 2025-06-30. Give their accounting files" in cli("close", "2025-06").err
    closed = cli("close", "2025-06", "--force")
    assert "such as job 8, with a start but no end" in closed.out + closed.err
    assert cli("sql", "select sum(amount)::int from invoice_lines", "--format", "csv").out.split()[-1] == "6"


@needs_shared
def test_other_sites_files(ledger):
    with (PUBLIC / "expected.csv").open() as file:
        answers = [row for row in csv.DictReader(file) if row["format"] != "jobcomp"]
    for answer in answers:
        ledger.read("schedulers", PUBLIC / answer["file"], cluster=answer["file"])
    rows = ledger.rows(
        "select cluster, count(*) filter (started_at <= ended_at), sum(cpu_hours), sum(gpu_hours) from jobs group by all"
    )
    found = {
        name: dict(zip(("runs", "cpu_hours", "gpu_hours"), figures, strict=True)) for name, *figures in rows
    }
    for answer in answers:
        for name, figure in found[answer["file"]].items():
            assert not answer[name] or figure == pytest.approx(float(answer[name]), abs=1e-4), answer["file"]
    assert ledger.rows("from rejects") == []
