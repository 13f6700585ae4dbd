"""Debian's Prometheus, filled with promtool."""

import pytest

from prometheus_day import DAY, Answers, dcgm, job, measured
from prometheus_servers import Scrapes
from real_prometheus import real_prometheus

pytestmark = [pytest.mark.system, pytest.mark.xdist_group("prometheus")]


class TestAnswers(Answers):
    @pytest.fixture(scope="class")
    @classmethod
    def serve(cls, tmp_path_factory):
        return lambda scrapes: real_prometheus(tmp_path_factory.mktemp("prometheus"), scrapes)


def test_a_day_that_is_too_much_for_the_server_is_asked_for_in_parts(tmp_path):
    scrapes = Scrapes()
    for gpu in range(4):
        dcgm(scrapes, "g01", gpu, 10 * gpu, "00:00", "23:00")
    with real_prometheus(tmp_path, scrapes, "--query.max-samples=300") as url:
        ledger = measured(tmp_path, url, [job(1, "g01", 4, "01:00", "22:00")])
    assert ledger.rows("select gpu_efficiency, gpu_coverage from job_efficiency") == [(0.15, 1)]


def test_the_command_reports_days_past_retention_and_a_wrong_selector(tmp_path, ledger, cli):
    ledger.add(job(1, "g01", 1), timezone="UTC")
    with real_prometheus(tmp_path, dcgm(Scrapes(), "g01", 0, 75)) as url:
        done = cli("run", "--prometheus", url, "--from", "2025-05-30", "--to", DAY)
        ledger.write(f'[prometheus]\nurl = "{url}"\nselector = "cluster=alpha"\n', "jobledger.toml")
        refused = cli("run")
    assert done.status == 0
    assert "2025-05-30 to 2025-06-01 (UTC): no GPU metrics" in done.err
    assert "Prometheus: 1 day, 2025-06-02 to 2025-06-02; 1 run measured" in done.out
    assert refused.status == 1
    assert "parse error" in refused.err and "check selector" in refused.err
    assert ledger.value("select gpu_efficiency from job_efficiency") == 0.75
