import base64
import signal
import threading
import time
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

import pytest

from helpers import smi_text
from history import assert_equals_one_pass
from jobledger.defs.days import dated_days
from jobledger.ingest.outcome import Outcome
from jobledger.reports.freshness import last_news
from jobledger.sources.prometheus.client import Client
from jobledger.sources.prometheus.exporters import EXPORTERS, Queries
from jobledger.sources.prometheus.source import Server
from jobledger.store.manifest import load_manifest, part_path
from prometheus_day import DAY, NOW, Answers, at, dcgm, job, read_prometheus
from prometheus_servers import Scrapes, epoch, stand_in_prometheus

TOKEN = "s3cret-t0ken"
EFFICIENCY = "select gpu_efficiency from job_efficiency"
NIGHTLY = (None, None)


class TestAnswers(Answers):
    @pytest.fixture(scope="class")
    @classmethod
    def serve(cls):
        @contextmanager
        def serve(scrapes):
            with stand_in_prometheus(scrapes) as server:
                yield server.url

        return serve


@pytest.fixture
def server(ledger):
    """Job 1 keeps one GPU 75% busy."""
    ledger.configure(timezone="UTC", prometheus={"retry_wait_seconds": 0})
    ledger.add(job(1, "g01", 1), timezone="UTC")
    with stand_in_prometheus(dcgm(Scrapes(), "g01", 0, 75, "00:00", at("00:00", "2025-06-05"))) as server:
        yield server


def said(load):
    outcome = Outcome(load_manifest(load.warehouse))
    load.report(outcome, None)
    return outcome.has_failed, "\n".join(outcome.warning_lines())


def days_asked(server):
    days = sorted(
        {datetime.fromtimestamp(int(each["start"]), UTC).day for each in server.requests if "query" in each}
    )
    server.requests.clear()
    return days


def stored_steps(ledger):
    return {str(each.day): each.record_count for each in load_manifest(ledger.warehouse).loaded("prometheus")}


def test_the_first_run_reads_all_that_there_is_and_a_night_what_is_missing(ledger, server):
    dcgm(server.scrapes, "g01", 0, 75, "2024-02-29T10:00:00", "2024-02-29T11:00:00")
    read_prometheus(ledger, server.url, days=NIGHTLY)
    # Up to 02:25, since the last minutes may not have arrived.
    assert stored_steps(ledger) == {"2024-02-29": 12, DAY: 288, "2025-06-03": 29}
    server.requests.clear()
    later = read_prometheus(ledger, server.url, NOW + timedelta(1), NIGHTLY)
    assert len(server.requests) == 2 + 2 * 15
    assert (days_asked(server), said(later)) == ([3, 4], (False, ""))
    after_outage = read_prometheus(ledger, server.url, NOW + timedelta(7), NIGHTLY)
    assert "2025-06-05 to 2025-06-10 (UTC): no GPU metrics" in said(after_outage)[1]
    assert not said(after_outage)[0]


def test_a_server_without_any_gpu_metrics_is_a_failure(ledger, server):
    server.scrapes = Scrapes()
    has_failed, text = said(read_prometheus(ledger, server.url, days=NIGHTLY))
    assert has_failed and "check selector" in text


def test_samples_do_not_hide_that_no_jobs_have_come(ledger, server):
    before = last_news(load_manifest(ledger.warehouse))
    read_prometheus(ledger, server.url, before + timedelta(5))
    assert last_news(load_manifest(ledger.warehouse)) == before


def test_a_local_day_is_read_and_marked_whole(ledger, server):
    ledger.configure(timezone="Europe/Oslo")
    read_prometheus(ledger, server.url, NOW + timedelta(3), ("2025-06-03", "2025-06-03"))
    assert days_asked(server) == [2, 3]
    assert dated_days(load_manifest(ledger.warehouse), "prometheus", ZoneInfo("Europe/Oslo")) == {
        date(2025, 6, 3)
    }


def test_what_the_server_has_forgotten_stays(ledger, server):
    read_prometheus(ledger, server.url)
    server.scrapes = dcgm(Scrapes(), "g01", 0, 75, "18:00", "23:00")
    assert "fewer samples than are stored" in said(read_prometheus(ledger, server.url))[1]
    assert ledger.value(EFFICIENCY) == 0.75


def test_jobs_may_come_after_their_samples_and_nights_leave_old_ranges_alone(ledger, server):
    ledger.configure(timezone="UTC", range_records=2)
    read_prometheus(ledger, server.url)
    later = [
        job(number, "g01", 1, at(f"0{number - 1}:00", "2025-06-04"), at(f"0{number}:00", "2025-06-04"))
        for number in (4, 5)
    ]
    ledger.add(job(2, "g01", 1, "12:00", "13:00"), *later, timezone="UTC").publish()
    read_prometheus(ledger, server.url, NOW + timedelta(3), ("2025-06-04", "2025-06-04"))
    assert ledger.publish().build.summary.startswith("Rebuilt: 1 of 2 ranges")
    assert ledger.rows(EFFICIENCY) == [(0.75,)] * 4
    assert_equals_one_pass(ledger)


def test_a_corrected_run_gets_the_samples_of_its_new_time(ledger, server):
    dcgm(server.scrapes, "g01", 0, 20, at("10:00", "2025-06-04"), at("11:00", "2025-06-04"))
    read_prometheus(ledger, server.url, NOW + timedelta(3), (DAY, "2025-06-04"))
    moved = {
        "run_id": ledger.value("select run_id from jobs"),
        "reason": "clock",
        "started_at": "2025-06-04T10:00:00Z",
    }
    assert ledger.configure(timezone="UTC", corrections=[moved]).value(EFFICIENCY) == 0.2


def test_the_fuller_of_two_sources_counts_alone(ledger, server):
    read_prometheus(ledger, server.url)
    ledger.add_monitor({"monitor_1.csv": smi_text([5], range(0, 2401, 60))}, timezone="UTC")
    assert ledger.rows("select gpu_efficiency, gpu_source from job_efficiency") == [(0.75, "prometheus")]
    assert ledger.rows(
        "select source, mean_gpu_util_percent, peak_gpu_memory_mib, mean_power_watts from gpu_use order by all"
    ) == [
        ("monitor", 5, 105, pytest.approx(100)),
        ("prometheus", 75, None, None),
    ]


@pytest.mark.parametrize(
    ("labels", "cluster", "expected"),
    [
        pytest.param({}, None, [None, None], id="either-cluster-has-such-a-node"),
        pytest.param({}, "c2", [None, 0.5], id="given"),
        pytest.param({"cluster": "C1"}, None, [0.5, None], id="label"),
        pytest.param({"hpc_job": "1", "Hostname": "pod-17"}, None, [None, None], id="either-has-such-a-job"),
    ],
)
def test_one_cluster_does_not_get_the_samples_of_another(ledger, server, labels, cluster, expected):
    server.scrapes = dcgm(Scrapes(), "g01", 0, 50, **labels)
    ledger.add(job(1, "g01", 1, Cluster="c2"), timezone="UTC")
    read_prometheus(ledger, server.url, cluster=cluster)
    assert ledger.rows(f"{EFFICIENCY} order by run_id") == [(each,) for each in expected]


def test_a_selector_and_other_labels_can_be_set(ledger, server):
    server.scrapes = Scrapes()
    for site, percent in [("here", 10), ("there", 90)]:
        dcgm(server.scrapes, "pod", 0, percent, site=site, node="g01", slurm_job="1", cluster="prod")
    ledger.configure(
        prometheus={
            "url": server.url,
            "selector": '{site="here"}',
            "job_label": "slurm_job",
            "host_label": "node",
        }
    )
    read_prometheus(ledger, server.url)
    assert ledger.rows(
        "select mean_gpu_util_percent, tied_by from gpu_use join prometheus_series using (run_id)"
    ) == [(10, "label")]


def test_a_partial_answer_is_kept_reported_and_asked_for_again(ledger, server):
    server.misbehave = lambda question, answer: (200, answer | {"warnings": ["store 2 is away"]})
    has_failed, text = said(read_prometheus(ledger, server.url, days=NIGHTLY))
    assert has_failed and "2025-06-02 to 2025-06-03 (UTC): its answer is partial (store 2 is away)" in text
    assert stored_steps(ledger)[DAY] == 288
    server.misbehave = lambda question, answer: (200, answer)
    server.requests.clear()
    assert not said(read_prometheus(ledger, server.url, days=NIGHTLY))[0]
    assert 2 in days_asked(server)


def test_a_partial_answer_replaces_no_whole_one(ledger, server):
    def misbehave(question, answer):
        if "avg_over_time" not in question["query"]:
            return 200, answer
        return 200, {"status": "success", "data": {"result": []}, "warnings": ["store 2 is away"]}

    read_prometheus(ledger, server.url)
    server.misbehave = misbehave
    assert said(read_prometheus(ledger, server.url))[0]
    assert ledger.rows(EFFICIENCY) == [(0.75,)]


def test_a_failure_is_tried_again_and_a_day_that_stays_bad_holds_no_other_back(ledger, server):
    def misbehave(question, answer):
        is_first_try = server.requests.count(question) == 1
        is_bad = is_first_try or epoch(at("00:00")) < int(question["start"]) < epoch(at("23:59"))
        return (500, {"status": "error", "error": "bad block"}) if is_bad else (200, answer)

    server.misbehave = misbehave
    has_failed, text = said(read_prometheus(ledger, server.url, days=(DAY, "2025-06-03")))
    assert has_failed and f"{DAY} (UTC): it answers 500 (bad block)" in text
    assert stored_steps(ledger) == {"2025-06-03": 29}


def test_the_server_gets_two_queries_at_once_and_no_more(ledger, server):
    open_queries, counts, has_two = [], [], threading.Event()

    def misbehave(question, answer):
        open_queries.append(question)
        counts.append(len(open_queries))
        if len(open_queries) == 2:
            has_two.set()
        if "avg_over_time" in question["query"]:
            has_two.wait(10)
        open_queries.remove(question)
        return 200, answer

    server.misbehave = misbehave
    read_prometheus(ledger, server.url)
    assert max(counts) == 2
    assert ledger.rows(EFFICIENCY) == [(0.75,)]


def test_a_day_of_which_one_measure_fails_is_not_kept_and_does_not_spoil_the_next(ledger, server):
    def misbehave(question, answer):
        if int(question["start"]) > epoch(at("23:59")):
            return 200, answer
        if "avg_over_time(DCGM_FI_DEV_GPU_UTIL" in question["query"]:
            return 500, {"status": "error", "error": "bad block"}
        return 200, answer | {"warnings": ["store 2 is away"]}

    server.misbehave = misbehave
    has_failed, text = said(read_prometheus(ledger, server.url, days=(DAY, "2025-06-03")))
    assert has_failed and f"{DAY} (UTC): it answers 500 (bad block)" in text and "partial" not in text
    assert stored_steps(ledger) == {"2025-06-03": 29}


def test_ctrl_c_does_not_wait_for_the_queries_under_way(server, request):
    is_over, answered = threading.Event(), []

    def misbehave(question, answer):
        if "FB_USED" in question["query"]:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        is_over.wait(30)
        answered.append(question)
        return 200, answer

    # A shell starts its background jobs with the signal ignored.
    request.addfinalizer(
        partial(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
    )
    server.misbehave = misbehave
    queries = Queries(EXPORTERS[0], "", 300).of_measures().values()
    answers = Client(Server(url=server.url)).steps_of_each(queries, epoch(at("00:00")), epoch(at("01:00")))
    with pytest.raises(KeyboardInterrupt):
        list(answers)
    assert not answered
    is_over.set()


@pytest.mark.parametrize(
    ("misbehave", "cause"),
    [
        (lambda question, answer: (200, b"<html>Log in</html>"), "not as Prometheus' API does"),
        (
            lambda question, answer: (200, b'{"status": "success", "data": {"res'),
            "not as Prometheus' API does",
        ),
        (lambda question, answer: (401, b""), "set JOBLEDGER_PROMETHEUS_TOKEN or token_file"),
        (lambda question, answer: time.sleep(1) or (200, answer), "it does not answer (timed out)"),
    ],
)
def test_a_server_that_is_of_no_use_is_asked_once(ledger, server, misbehave, cause):
    ledger.configure(prometheus={"timeout_seconds": 0.5, "retries": 0})
    server.misbehave = misbehave
    has_failed, text = said(read_prometheus(ledger, server.url, days=NIGHTLY))
    assert has_failed and cause in text
    assert (len(server.requests), stored_steps(ledger)) == (1, {})


def test_the_token_is_sent_and_neither_stored_nor_shown(ledger, server, cli, monkeypatch, tmp_path):
    monkeypatch.setenv("JOBLEDGER_PROMETHEUS_TOKEN", TOKEN)
    server.misbehave = lambda question, answer: (200, answer | {"warnings": [question["authorization"]]})
    done = cli("run", "--prometheus", server.url, "--from", DAY, "--to", DAY)
    assert {each["authorization"] for each in server.requests} == {f"Bearer {TOKEN}"}
    assert "Bearer ***" in done.err and TOKEN not in done.out + done.err
    assert not [
        path for path in tmp_path.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()
    ]
    refused = cli("run", "--prometheus", server.url.replace("//", f"//ann:{TOKEN}@"))
    assert refused.status == 2 and TOKEN not in refused.err


def test_a_password_from_a_file_goes_only_to_its_own_server(ledger, server):
    own = {"url": f"{server.url}/own", "user": "ann", "token_file": ledger.write(f"{TOKEN}\n")}
    ledger.configure(prometheus=own)
    for url, header in [
        (own["url"], f"Basic {base64.b64encode(f'ann:{TOKEN}'.encode()).decode()}"),
        (server.url, None),
    ]:
        server.requests.clear()
        read_prometheus(ledger, url)
        assert {each["authorization"] for each in server.requests} == {header}


def test_a_server_that_is_down_holds_no_other_source_back(ledger, server, cli):
    server.shutdown()
    server.server_close()
    ledger.write(f'[prometheus]\nurl = "{server.url}"\nretries = 0\n', "jobledger.toml")
    done = cli(
        "run",
        "--prometheus",
        server.url,
        "--sacct",
        ledger.write("JobID|Elapsed|AllocTRES\n2|01:00:00|cpu=1\n"),
    )
    assert done.status == 1 and "it does not answer (Connection refused)" in done.err
    assert "2 runs" in done.out


def test_a_damaged_day_is_read_again_and_a_server_can_be_forgotten(ledger, server, cli):
    ledger.write(f'timezone = "UTC"\n[prometheus]\nurl = "{server.url}"\n', "jobledger.toml")
    read_prometheus(ledger, server.url)
    [part] = load_manifest(ledger.warehouse).viewed_parts()
    part_path(ledger.warehouse, part).write_bytes(b"lost")
    assert "1 run measured" in cli("run", "--sacct", "export-1.txt").out
    assert cli("forget", f"prometheus:{server.url.removeprefix('http://')}").status == 0
    assert ledger.value(EFFICIENCY) is None
