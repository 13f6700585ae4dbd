"""`jobledger job`, on the lab's real jobs and on one warehouse of made-up ones."""

import json
import tarfile
from decimal import Decimal

import pytest

from billing import PRICES, job
from helpers import LAB, ROOT, Ledger, jobstats, smi_text
from jobledger.reports.job.words import exit_meaning, reason_meaning
from jobledger.settings import load_settings

RATES = """
timezone = "America/New_York"
[cost]
currency = "EUR"
rates = [
    { gpu_model = "a100", gpu_hour = 2 },
    { cpu_hour = 0.05 },
    { partition = "small", unit = "core-h", per_hour = "greatest(cpu_count, memory_gib / 2)", minimum_minutes = 15 },
]
factors = [{ qos = "low", factor = 0.25 }]
"""
TRES = "cpu=8,gres/gpu:a100=4,gres/gpu=4,mem=64G,node=1"
DAY = "2025-06-02T10:00:00"


def measured(job_id, start=DAY, hours=2, **more):
    """It keeps 2 of 8 CPUs and 2 of 4 GPUs busy, and uses 10 of 64 GiB and 2 of 10 hours."""
    asked = {"ReqTRES": TRES, "ReqMem": "64G", "Timelimit": "10:00:00", "ExitCode": "0:0"}
    used = {"TotalCPU": f"{round(120 * hours)}:00", "MaxRSS": "10G", "AdminComment": jobstats(90, 70, 0, 0)}
    return job(job_id, start, hours, TRES) | asked | used | more


def waited(job_id, minutes, day="2025-03-10", **more):
    times = {"Submit": f"{day}T09:00:00", "Eligible": f"{day}T10:00:00"}
    return measured(job_id, f"{day}T10:{minutes:02}:00", **times | more)


def never_started(job_id, state, end, eligible):
    times = {"Start": "None", "End": end, "Elapsed": "00:00:00", "Eligible": eligible}
    return waited(job_id, 0, State=state, AllocTRES="", TotalCPU="", MaxRSS="", AdminComment="", **times)


JOBS = [
    measured(10),
    measured(11, State="OUT_OF_MEMORY", ExitCode="0:125"),
    measured(12, hours=10, State="TIMEOUT"),
    measured(13, State="FAILED", ExitCode="137:0"),
    measured(14, hours=0.05),
    job(15, DAY, JobName="a\x1b[2Jb"),
    measured(16, State="RUNNING", End="Unknown"),
    measured(17, AdminComment=jobstats(0, 0, 0, 0)),
    measured(18, AdminComment=""),
    measured(19, State="REQUEUED"),
    measured(19, "2025-06-02T12:00:00", 1),
    measured(20, MaxRSS="900G"),
    measured(21, "2025-05-31T23:00:00", QOS="low"),
    job(22, DAY, 0.1, "cpu=4,mem=32G,node=1", Partition="small"),
    job(23, DAY, 1, "cpu=4,gres/gpu:h100=1,gres/gpu=1,node=1"),
    job(24, DAY, 1, "cpu=4,gres/gpu:a100_3g.20gb=1,gres/gpu=1,node=1"),
    waited(30, 50, Reason="QOSMaxGRESPerUser"),
    *(waited(31 + number, minutes) for number, minutes in enumerate([10, 20, 45])),
    waited(34, 59, Partition="other"),
    waited(35, 59, "2025-01-10"),
    waited(36, 59, ReqTRES=TRES.replace("a100", "h100")),
    never_started(37, "CANCELLED", "2025-03-10T15:00:00", "2025-03-10T10:00:00"),
    never_started("38_[1-9:2]", "PENDING", "Unknown", "2025-03-10T10:00:00"),
    never_started(39, "CANCELLED", "2025-03-10T15:00:00", "Unknown"),
    measured(40, "2021-06-02T10:00:00", JobName="old"),
    measured(40, "2025-05-02T10:00:00", JobName="middle"),
    measured(40, JobName="new"),
    measured(41),
    measured(41, Cluster="c2", User="bo"),
    measured("50_0"),
    measured("50_1", hours=5, MaxRSS="20G"),
    measured("51_0"),
    measured("51_1", State="OUT_OF_MEMORY"),
    *(
        measured(f"1000_{task}", hours=1 + task / 3600, State="FAILED", ExitCode=f"{task}:0")
        for task in range(1, 201)
    ),
]


@pytest.fixture(scope="module")
def made_up(tmp_path_factory):
    ledger = Ledger(tmp_path_factory.mktemp("jobs"))
    ledger.settings = load_settings(ledger.write(RATES, "jobledger.toml"))
    return (
        ledger.add(*JOBS).add_monitor({"job-18.csv": smi_text([50, 0, 0, 0], range(0, 7201, 60))}).publish()
    )


@pytest.fixture
def tell(cli, made_up):
    def run(*arguments, ledger=made_up):
        return cli("job", *arguments, "--warehouse", ledger.warehouse.root)

    return run


@pytest.fixture
def story(tell):
    def run(*arguments, **options):
        finished = tell(*arguments, "--format", "json", **options)
        assert finished.status == 0, finished.err
        return json.loads(finished.out)

    return run


def words(text):
    return " ".join(text.split())


def test_each_run_of_a_requeued_job_has_its_hold_and_its_queue(story, lab):
    runs = story(65, ledger=lab)["runs"]
    assert [
        (run["state"], run["on_hold_seconds"], run["queued_seconds"], run["elapsed_seconds"]) for run in runs
    ] == [
        ("REQUEUED", 0, 1, 3649),
        ("REQUEUED", 121, 393, 5697),
        ("COMPLETED", 121, 501, 21044),
    ]


def test_a_resized_run_is_not_held_against_the_limit_of_the_whole_job(cli, lab):
    text = cli("job", 69, "--warehouse", lab.warehouse.root).out
    assert text.count("12 h 18 min 2 s") == 2 and "12 h 18 min 2 s (" not in text


def test_a_resize_is_no_wait(story, lab):
    runs = story(69, ledger=lab)["runs"]
    assert [(run["gpu_count"], run["queued_seconds"]) for run in runs] == [(4, 1), (2, None)]


@pytest.mark.parametrize(
    ("asked", "job_id", "kind", "run_count"),
    [
        pytest.param("1", "1", "array", 10, id="array-before-its-last-task's-raw-id"),
        pytest.param("1_3", "1_3", "task", 1, id="task"),
        pytest.param("5", "1_3", "task", 1, id="raw-id"),
        pytest.param("65.batch", "65", "job", 3, id="step"),
        pytest.param("71", "71", "heterogeneous job", 3, id="heterogeneous"),
        pytest.param("71+1", "71+1", "part", 1, id="part"),
        pytest.param("73", "71+2", "part", 1, id="raw-id-of-a-part"),
        pytest.param("45_19", "45_19", "task", 1, id="task-of-a-cancelled-range"),
    ],
)
def test_what_an_id_means(story, lab, asked, job_id, kind, run_count):
    told = story(asked, ledger=lab)
    assert (told["job_id"], told["kind"], len(told["runs"])) == (job_id, kind, run_count)


def test_each_part_gets_its_own_request(story, lab):
    assert story(71, ledger=lab)["next_request"].count("#SBATCH hetjob") == 2


def test_a_reused_id_is_the_latest_job_unless_a_day_is_given(tell, story):
    assert "2021-06-02; 40 of ann on 2025-05-02. Choose one with --on" in tell(40).err
    told = [story(40, *flags) for flags in ([], ["--on", "2025-05-02"], ["--on", "2024-01-01"])]
    assert [(each["job_name"], each["gpu_hours"]) for each in told] == [("new", 8), ("middle", 8), ("old", 8)]


def test_an_id_that_slurm_really_reused(ledger, story):
    ledger.load(LAB / "reused-id.txt").publish()
    assert story(1, ledger=ledger)["job_name"] == "same-id-again"
    assert story(1, "--on", "2025-11-01", ledger=ledger)["task_count"] == 10


def test_a_task_that_an_archive_knows_only_by_its_number(ledger, archive, story):
    archive.add(901, arrayJobId=900)
    archive.add(902, arrayJobId=900)
    ledger.load_archive(archive.root).publish()
    assert [story(job_id, ledger=ledger)["run_count"] for job_id in (900, 902)] == [2, 1]


def test_the_cluster_settles_an_id_that_two_have(story):
    assert story(41, "--cluster", "c2")["user_name"] == "bo"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["41"], 2, "c2 has 41 of bo on 2025-06-02. Say which with --cluster"),
        (["10", "--cluster", "c2"], 1, "Try --cluster c1"),
        (["10", "--cluster", "c3"], 2, "The ledger has: c1, c2"),
        (["100"], 1, "no job 100 in the ledger. It has usage from 2021-06-02 to 2025-06-02"),
        (["38_2"], 1, "`jobledger job 38` shows"),
        (["40", "--on", "2020-01-01"], 1, "The first is 40 of ann on 2021-06-02"),
        (["train"], 2, "is no job id"),
    ],
)
def test_an_id_that_finds_no_one_job(tell, arguments, status, message):
    finished = tell(*arguments)
    assert (finished.status, finished.out) == (status, "")
    assert message in finished.err


def test_wait_with_its_reason_and_that_of_similar_jobs(tell):
    text = words(tell(30).out)
    assert "On hold 1 h, until it was eligible to start Queued 50 min" in text
    assert "QOSMaxGRESPerUser (its user's jobs were at their GPU (GRES) limit)" in text
    assert "3 runs started, after a median of 20 min in the queue 5 still waited, and 1 ended without" in text


def test_a_job_is_not_among_those_similar_to_it(tell, ledger):
    assert "days of it: there was no other Charge" in words(tell(34).out)
    ledger.add(waited(1, 10), never_started(2, "CANCELLED", "2025-03-10T15:00:00", "2025-03-10T10:00:00"))
    text = words(tell(1, ledger=ledger.publish()).out)
    assert "days of it: no other run started 0 still waited, and 1 ended without starting" in text


@pytest.mark.parametrize(
    ("job_id", "on_hold", "queued"),
    [
        pytest.param(37, 3600, 5 * 3600, id="gave-up"),
        pytest.param(39, 6 * 3600, 0, id="never-eligible"),
        # Until job 12's end, the last moment of the export.
        pytest.param("38_3", 3600, (84 * 24 + 10) * 3600, id="still-waiting"),
    ],
)
def test_wait_of_a_job_that_never_started(story, job_id, on_hold, queued):
    [run] = story(job_id)["runs"]
    assert (run["on_hold_seconds"], run["queued_seconds"], run["exit_code"]) == (on_hold, queued, None)


def test_asked_held_and_used(tell):
    text = words(tell(10).out)
    assert "GPUs 4 a100 4 a100 40% busy on average, 2 idle" in text
    assert (
        "CPUs 8 8 2 on average (25%) Memory 64 GiB 64 GiB 10 GiB at the peak (16%) Time 10 h 2 h (20%)"
        in text
    )
    assert "GPU use jobstats" in text


def test_samples_are_traced_to_their_file(tell):
    text = words(tell(18).out)
    assert "GPU use monitor" in text
    assert "0 50% 50% 150 MiB 100 W 100% monitor" in text
    assert "monitor/job-18.csv" in text


def test_unknown_is_said_and_a_name_cannot_act_on_the_terminal(tell):
    text = words(tell(15).out)
    assert "(a\\x1b[2Jb)" in text
    assert "exit code unknown" in text
    assert "On hold unknown Queued 0 s, with any time on hold Reason unknown" in text
    assert "GPUs unknown 1 a100 unknown CPUs unknown 4 unknown" in text


@pytest.mark.parametrize(
    ("job_id", "options", "comment"),
    [
        # A fifth more than 2 CPUs, 10 GiB and 2 hours.
        pytest.param(
            10, "--cpus-per-task=3 --gpus=a100:2 --mem=12G --time=02:24:00", "2 of 4 stayed idle", id="sound"
        ),
        pytest.param(11, "--mem=128G", "cut short", id="out-of-memory"),
        pytest.param(12, "--time=20:00:00", "cut short", id="timeout"),
        pytest.param(13, "", "no run is known to have completed", id="failed"),
        pytest.param(14, "--time=00:04:00", "too briefly", id="short"),
        pytest.param(15, "--time=01:12:00", "no sound measurement", id="unmeasured"),
        pytest.param(16, "", "has not finished", id="running"),
        pytest.param(17, "--cpus-per-task=3 --mem=12G --time=02:24:00", "No GPU was used", id="no-gpu-used"),
        pytest.param(
            19, "--cpus-per-task=3 --gpus=a100:2 --mem=12G --time=03:36:00", "3 h over several", id="requeued"
        ),
        pytest.param(
            20, "--cpus-per-task=3 --gpus=a100:2 --time=02:24:00", "on memory: no sound", id="impossible"
        ),
        pytest.param(
            50, "--cpus-per-task=3 --gpus=a100:2 --mem=24G --time=06:00:00", "most demanding", id="array"
        ),
        pytest.param(51, "--mem=128G", "cut short", id="one-task-out-of-memory"),
    ],
)
def test_next_request(tell, job_id, options, comment):
    lines = tell(job_id).out.partition("\nNext time\n")[2].splitlines()
    assert [line.split()[1] for line in lines if line.startswith("#SBATCH")] == options.split()
    assert all(line.startswith("#") for line in lines)
    assert comment in "\n".join(lines)


@pytest.mark.parametrize(
    ("job_id", "expected"),
    [
        pytest.param(
            21,
            [
                "times 0.25 (QOS low) 4 GPUs x 2 h x 2 EUR x 0.25 = 4.00 EUR",
                "8 CPUs x 2 h x 0.05 EUR x 0.25 = 0.20 EUR Total: 4.20 EUR",
                "for 2025-05: 2.10 EUR Draft invoice of lab for 2025-06: 2.10 EUR",
            ],
            id="factor-and-two-months",
        ),
        pytest.param(
            22,
            [
                "4 CPUs x 0.1 h x 0.05 EUR = 0.02 EUR",
                "with cpu_count = 4, memory_gib = 32, that is 16 for an hour",
                "6 min held, and 9 min more to make up the minimum 0.25 h x 16 core-h = 4.00 core-h",
            ],
            id="formula-minimum-and-two-units",
        ),
        pytest.param(23, ["Total: 0.20 EUR Not priced: no rate for its GPUs (1.0 GPU-hours"], id="unpriced"),
        pytest.param(24, ["0.428571 GPUs x 1 h x 2 EUR = 0.8571 EUR"], id="slice"),
        pytest.param(19, ["4 GPUs x 3 h x 2 EUR = 24.00 EUR, for 2 runs"], id="requeued"),
        pytest.param(37, ["None: it has held nothing"], id="never-started"),
    ],
)
def test_arithmetic_of_the_charge(tell, job_id, expected):
    text = words(tell(job_id).out)
    assert [each for each in expected if each not in text] == [], text


@pytest.mark.parametrize("job_id", [19, 21, 22, 24, 1000])
def test_lines_multiply_out_and_add_up_to_charges(story, made_up, job_id):
    charge = story(job_id)["charge"]
    for line in charge["lines"]:
        product = line["held_count"] * line["charged_seconds"] / 3600 * line["rate"] * line["factor"]
        assert product == pytest.approx(line["amount"])
    query = f"select unit, sum(amount)::double from charges where split_part(job_id, '_', 1) = '{job_id}' group by unit"
    assert {each["unit"]: each["charged"] for each in charge["totals"]} == pytest.approx(
        dict(made_up.rows(query))
    )


def test_closed_month_adjustment_and_credits(centre):
    centre.add(job("7_0", "2025-06-02T10:00", 5), job("7_1", "2025-06-02T10:00", 1))
    centre.do("close", "2025-06", "--force")
    for job_id, amount in [("7_0", 4), ("7", 1)]:
        centre.do("credit", "--group", "lab", "--amount", amount, "--reason", "bad node", "--job", job_id)
    text = words(centre.configure(PRICES.replace("gpu_hour = 2", "gpu_hour = 3")).do("job", "7_0").out)
    assert "Total: 15.00 EUR, less 4.00 in credits: 11.00 EUR" in text
    assert "Closed invoice of lab for 2025-06: 10.00 EUR" in text
    assert "Draft invoice of lab for 2025-07: +5.00 EUR, to adjust 2025-06 (rate changed)" in text
    assert "1.00 EUR (bad node); not taken off above" in text
    assert centre.json("job", "7")["charge"]["totals"][0]["net"] == Decimal(18 - 5)


def test_a_large_array_stays_short(tell, story):
    text = tell(1000).out
    assert len(text.splitlines()) < 70
    assert "190 more outcomes" in text
    assert "Time used 200 1 h 1 min 40 s 1 h 1 s (1000_1) 1 h 3 min 20 s (1000_200)" in words(text)
    assert len(story(1000)["runs"]) == 200


def test_a_job_is_found_among_many_ranges(ledger, story):
    jobs = [measured(100 * number, JobIDRaw=str(100 * number)) for number in range(1, 13)]
    ledger.configure(range_records=4).add(*jobs, measured("150_1", JobIDRaw="1150")).publish()
    assert ledger.value("select count(distinct id_range) from jobs") > 2
    told = story(1150, ledger=ledger)
    assert (told["job_id"], told["runs"][0]["cpu_efficiency"], told["similar"]["job_count"]) == (
        "150_1",
        0.25,
        12,
    )


@pytest.mark.parametrize(
    ("state", "code", "signal", "expected"),
    [
        ("FAILED", 137, 0, "SIGKILL"),
        ("FAILED", 0, 11, "SIGSEGV"),
        ("FAILED", 127, 0, "not found"),
        ("TIMEOUT", 0, 0, "time limit"),
        ("OUT_OF_MEMORY", 0, 125, "ran out of memory"),
    ],
)
def test_exit_in_words(state, code, signal, expected):
    assert expected in exit_meaning({"state": state, "exit_code": code, "exit_signal": signal})


@pytest.mark.parametrize(
    ("reason", "expected"),
    [
        ("DependencyNeverSatisfied", "could never start"),
        ("AssocGrpBillingMinutes", "allowance of billing time"),
        ("AssocGrpCPURunMinutesLimit", "together were at their CPU limit"),
        ("QOSMaxWallDurationPerJobLimit", "more than the time limit of one job"),
        ("QOSMaxJobsPerUserLimit", "their job limit"),
    ],
)
def test_reason_in_words(reason, expected):
    assert expected in reason_meaning(reason)


def test_a_reason_that_is_not_known_gets_no_words():
    assert reason_meaning("SomethingNew") is None


def test_tables_of_an_older_release_ask_for_a_run(cli):
    with tarfile.open(ROOT / "tests" / "releases" / "e9ec0cc.tar.xz") as packed:
        packed.extractall(filter="data")
    assert "`jobledger run`" in cli("job", "7").err


@pytest.mark.parametrize(
    ("percent", "is_starved"),
    [pytest.param(65, False, id="the-working-gpu-is-busy"), pytest.param(20, True, id="it-is-starved-too")],
)
def test_feeding_is_advised_only_if_the_working_gpus_need_it(ledger, cli, percent, is_starved):
    ledger.add(measured(1, AdminComment=jobstats(percent, 0, 0, 0))).publish()
    for shown in (cli("job", "1").out, cli("waste", "--kind", "idle_gpus").out):
        assert ("Feed the GPU faster" in shown) == is_starved
    assert cli("job", "1").out.count("Request --gpus=1,") == 1
