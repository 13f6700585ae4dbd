"""What jobs asked for, and the queue with those that never started."""

import html
import re
from pathlib import Path

import pytest

from helpers import LAB, Ledger, export_text

H100 = "cpu=8,gres/gpu:h100=2,gres/gpu=2,mem=64G,node=1"
ASKED = {
    "Eligible": "2025-06-02T09:00:00",
    "Timelimit": "05:00:00",
    "ReqTRES": "cpu=4,gres/gpu:a100=2,gres/gpu=2,node=1",
    "Reason": "None",
    "ExitCode": "0:0",
}
PENDING = ASKED | {
    "State": "PENDING",
    "Start": "Unknown",
    "End": "Unknown",
    "Elapsed": "00:00:00",
    "NodeList": "None assigned",
    "AllocTRES": "",
    "ReqTRES": H100,
}
GAVE_UP = PENDING | {"State": "CANCELLED by 1000", "Start": "None"}
# One H100 job that starts at once. Its end, a day after the others were submitted, is the export's last moment.
LUCKY = ASKED | {
    "Start": "2025-06-02T09:00:00",
    "End": "2025-06-03T09:00:00",
    "Elapsed": "1-00:00:00",
    "ReqTRES": H100,
    "AllocTRES": H100,
}


@pytest.fixture(scope="module")
def starved(tmp_path_factory):
    """Thirty jobs never got their H100s: 12 and an array of 8 wait for 24 hours, and 10 gave up after 12."""
    jobs = [LUCKY, ASKED | {"Account": "other", "User": "outsider", "Partition": "elsewhere"}]
    jobs += [PENDING | {"Reason": "ReqNodeNotAvail"}] * 12 + [GAVE_UP | {"End": "2025-06-02T21:00:00"}] * 10
    rows = [job | {"JobID": str(number)} for number, job in enumerate(jobs, start=1)]
    return Ledger(tmp_path_factory.mktemp("starved")).add(*rows, PENDING | {"JobID": "50_[1-8]"}).publish()


def tables_of(ledger, cli, *flags):
    """The report's tables by section and caption, as rows of cells."""
    assert cli("report", "--warehouse", ledger.warehouse.root, *flags).status == 0
    return {
        (section.partition("<")[0], html.unescape(caption)): [
            [" ".join(cell.split()) for cell in re.findall(r"<td.*?>(.*?)</td>", row)]
            for row in table.split("<tr")[2:]
        ]
        for section in Path("report.html").read_text().split("<h2>")
        for caption, table in re.findall(r"<figcaption>(.*?)</figcaption>(.*?)</figure>", section, re.S)
    }


def test_thirty_jobs_that_never_started_count_in_the_tables(starved):
    hour = 3600
    assert starved.rows("from demand_by_model") == [
        ("a100", 1, 0, 0, hour, hour, None, 2, 0, 0, 0),
        (
            "h100",
            1,
            20,
            10,
            24 * hour,
            24 * hour,
            24 * hour,
            2 * (20 * 24 + 10 * 12),
            20 * 2 * 5,
            10 * 2 * 5,
            0,
        ),
    ]
    assert starved.rows("from waits_by_model_and_size where gpu_model = 'h100'") == [
        ("h100", "2-4 GPUs", 1, 20, 10, 24 * hour, 24 * hour, 24 * hour)
    ]
    # The released columns are still those of the one that started.
    assert starved.rows("from waits_by_model where gpu_model = 'h100'") == [
        ("h100", 1, 0, 0, 0, 20, 10, 24 * hour)
    ]


def test_thirty_jobs_that_never_started_count_in_the_report(starved, cli):
    tables, waits = tables_of(starved, cli), ["1", "20", "10", *["≥ 24.0 h"] * 3]
    assert tables["Queue waits", "By requested GPU model"][0] == ["h100", *waits]
    assert tables["Queue waits", "By partition"][0] == ["main", *waits]
    assert tables["Queue waits", "By requested GPU model and job size"][1] == ["h100", "2-4 GPUs", *waits]
    assert tables["Demand", "By requested GPU model"][0] == ["h100", "1,200", "200", "100", "0"]
    assert not any("0 s" in row for rows in tables.values() for row in rows)
    assert "30 did not" in Path("report.html").read_text()


def test_the_story_of_a_waiting_job_has_its_wait_so_far(starved, cli):
    job, array = (cli("job", number, "--warehouse", starved.warehouse.root).out for number in (3, 50))
    assert re.search(r"Queued +1 d so far, since 2025-06-02 09:00", job)
    assert re.search(r"Queued +1 +1 d\n", array)


def test_a_period_has_the_queue_as_it_stood_at_its_end(starved, cli):
    """On 2 June, twenty wait from 9:00 to midnight; on 3 June, from then to 9:00."""
    first, second = (
        tables_of(starved, cli, "--from", day, "--to", day) for day in ("2025-06-02", "2025-06-03")
    )
    assert first["Queue waits", "By requested GPU model"][0][:5] == ["h100", "1", "20", "10", "≥ 15.0 h"]
    assert first["Demand", "By requested GPU model"][0] == ["h100", "840", "200", "100", "0"]
    assert second["Demand", "By requested GPU model"] == [["h100", "360", "200", "0", "0"]]


def test_a_group_sees_only_its_own_demand(starved, cli):
    tables = tables_of(starved, cli, "--group", "other")
    assert tables["Demand", "By requested GPU model"] == [["a100", "2.0", "0", "0", "0"]]
    queue = str([rows for (section, _), rows in tables.items() if section in ("Queue waits", "Demand")])
    assert not re.search("h100|main|ReqNodeNotAvail", queue)
    assert "did not start</span>" not in Path("report.html").read_text()


ODD_JOBS = {
    "1": LUCKY | {"State": "FAILED", "ExitCode": "3:0", "Reason": "Dependency"},
    "2": PENDING | {"Eligible": "Unknown", "Reason": "JobHeldUser"},
    "3": PENDING | {"Eligible": "2025-07-01T00:00:00", "Reason": "BeginTime"},
    "4": GAVE_UP | {"Eligible": "Unknown", "End": "2025-06-02T10:00:00"},
    "5": PENDING | {"Eligible": "2025-06-03T08:00:00", "Reason": "Dependency"},
    "6_[1-5%2]": PENDING,
    "7": PENDING | {"ReqTRES": "gres/gpu:a100=1,gres/gpu:h100=4,gres/gpu=5"},
    "8": PENDING | {"ReqTRES": "gres/gpu=2", "Partition": "hopper"},
    "9": PENDING | {"ReqTRES": "gres/gpu=2", "Partition": "hopper,main"},
    "10": ASKED | {"ReqTRES": "gres/gpu=2", "State": "FAILED", "ExitCode": "0:9"},
    "11": PENDING | {"ReqTRES": "cpu=1,node=1"},
    "12": PENDING | {"ReqTRES": ""},
    "13": PENDING | {"ReqTRES": "", "ReqGRES": "gpu:v100:2", "NNodes": "3"},
    # As some releases record a job that was cancelled in the queue.
    "14": GAVE_UP | {"Start": "2025-06-02T11:00:00", "End": "2025-06-02T11:00:00"},
    "15": GAVE_UP | {"State": "REVOKED", "End": "2025-06-02T11:00:00"},
}


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    ledger = Ledger(tmp_path_factory.mktemp("odd")).configure(gpus={"partitions": {"hopper": "h100"}})
    ledger.add(*(job | {"JobID": job_id} for job_id, job in ODD_JOBS.items() if job_id != "13"))
    ledger.add(ODD_JOBS["13"] | {"JobID": "13"}, without=["ReqTRES"])
    # Two exports of a job that waits on, and one of another time that says nothing of it.
    for end, reason in (("2025-05-02T00:00:00", "Licenses"), ("2025-05-03T00:00:00", "QOSGrpGRES")):
        times = {"Submit": "2025-05-01T00:00:00", "Eligible": "2025-05-01T00:00:00"}
        last = GAVE_UP | times | {"JobID": f"10{end[9]}", "End": end}
        ledger.load(
            ledger.write(export_text(PENDING | times | {"JobID": "16", "Reason": reason}, last), "queue.txt")
        )
    return ledger.add(PENDING | {"JobID": "17", "Reason": "JobHeldAdmin"}, without=["Eligible"]).publish()


@pytest.mark.parametrize(
    ("job_id", "expected"),
    [
        pytest.param("1", ("h100", 2, "request", "Dependency", 3, 0), id="failed"),
        pytest.param("2", ("h100", 2, "request", "JobHeldUser", None, None), id="pending-has-no-exit-code"),
        pytest.param("4", ("h100", 2, "request", "None", None, None), id="never-ran-has-no-exit-code"),
        pytest.param("7", ("mixed", 5, "request", "None", None, None), id="two-models"),
        pytest.param(
            "8", ("h100", 2, "settings", "None", None, None), id="untyped-in-a-partition-of-one-model"
        ),
        pytest.param("9", ("unknown", 2, None, "None", None, None), id="untyped-in-either-partition"),
        pytest.param("10", ("unknown", 2, None, "None", 0, 9), id="what-it-got-is-not-what-it-asked"),
        pytest.param("11", (None, 0, None, "None", None, None), id="no-gpu"),
        pytest.param("12", (None, None, None, "None", None, None), id="not-stated"),
        pytest.param("13", ("v100", 6, "request", "None", None, None), id="reqgres-is-per-node"),
        pytest.param("16", ("h100", 2, "request", "QOSGrpGRES", None, None), id="newest-reason"),
    ],
)
def test_requests(odd, job_id, expected):
    columns = "gpu_model, asked.gpu_count, gpu_model_origin, reason, exit_code, exit_signal"
    query = f"select {columns} from job_requests as asked join jobs using (run_id) where job_id = '{job_id}'"
    assert odd.rows(query) == [expected]


@pytest.mark.parametrize(
    ("job_id", "expected"),
    [
        pytest.param("2", [("blocked", "h100", None)], id="held"),
        pytest.param("3", [("blocked", "h100", None)], id="begins-later"),
        pytest.param("4", [("blocked", "h100", None)], id="cancelled-while-held"),
        pytest.param("5", [("waiting", "h100", 2)], id="dependency-is-over"),
        pytest.param(
            "6_[1-5%2]", [("blocked", "h100", None)] * 3 + [("waiting", "h100", 48)] * 2, id="throttle"
        ),
        pytest.param("7", [("waiting", "a100", 24), ("waiting", "h100", 96)], id="each-model-has-its-share"),
        pytest.param("12", [("waiting", "unknown", None)], id="not-stated"),
        pytest.param("14", [("abandoned", "h100", 4)], id="cancelled-with-a-start"),
        pytest.param("15", [], id="ran-on-a-sibling-cluster"),
        pytest.param("16", [("waiting", "h100", 96)], id="only-until-its-own-exports-end"),
        pytest.param("17", [("blocked", "h100", None)], id="held-by-its-reason"),
    ],
)
def test_demand(odd, job_id, expected):
    query = f"select outcome, gpu_model, queued_gpu_hours from job_demand join jobs using (run_id) where job_id = '{job_id}'"
    assert odd.rows(f"{query} order by all") == expected


def test_a_wait_that_is_not_known_to_have_begun_is_not_zero(model):
    rows = [
        {"gpu_model": "h100", "outcome": outcome, "wait_seconds": 0}
        for outcome in ["started", *["waiting"] * 30]
    ]
    assert model("demand_by_model", "waiting_count, median_wait_seconds", job_demand=rows) == [(30, None)]


def test_a_partition_names_a_model_only_if_it_has_no_other(model):
    nodes = [
        {"cluster": "c1", "gpu_model": "h100", "gpu_count": 4, "partitions": ["hopper", "all"]},
        {"cluster": "c1", "gpu_model": "a100", "gpu_count": 4, "partitions": ["all"]},
        {"cluster": "c1", "gpu_count": 0, "partitions": ["hopper"]},
    ]
    assert model("_partition_models", "partition_name, gpu_model, origin", cluster_nodes=nodes) == [
        ("hopper", "h100", "sinfo")
    ]


def test_json_gives_the_requests_and_exit_codes_of_the_text(tmp_path):
    columns = "gpu_model, gpu_count, requested_node_count, is_eligible, exit_code, exit_signal"
    query = f"select split_part(run_id, '@', 1), {columns} from job_requests"
    text, json = (
        Ledger(tmp_path / name).load(LAB / "24.11" / name).rows(f"{query} order by all")
        for name in ("full.txt", "full.json.gz")
    )
    assert json == text and {(2, 0), (0, 9)} <= {row[-2:] for row in text}


def test_the_lab_has_a_request_for_each_run(lab):
    """Jobs 44 and 47 and the 11 tasks of 45 each asked for 4 H200s for 5:10 hours, and were cancelled."""
    assert lab.value("select count(*) from job_requests") == 137
    assert lab.rows(
        "select abandoned_count, abandoned_gpu_hours from demand_by_model where gpu_model = 'h200'"
    ) == [(13, pytest.approx(13 * 4 * 31 / 6))]
