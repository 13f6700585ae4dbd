"""`status --format prometheus`. tests/system/test_promtool.py gives it to the real promtool."""

from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from prometheus_client.parser import text_string_to_metric_families

from billing import PRICES, daily, job
from helpers import NEW_YORK, ROOT
from jobledger.reports.metrics import MEANINGS
from prometheus_day import dcgm, read_prometheus
from prometheus_servers import Scrapes, epoch, stand_in_prometheus

AWKWARD = 'a "b" \\ ü'
BUDGETS = """
[[budgets]]
group = "lab"
amount = 15
[[budgets]]
group = "lab"
amount = 500
from_day = 2099-01-01
"""


def fill(centre):
    """Ten GPU-hours of lab's on ten days, two of an awkward account after a gap, and a run of unknown size."""
    others = (
        job(1, "2025-06-13T12:00", 2, Account=AWKWARD),
        job(2, "2025-06-13T12:00", tres="", Account="blind"),
    )
    return centre.configure(PRICES + BUDGETS).add(*daily("2025-06-01", 10), *others)


def samples(text):
    return {
        (sample.name.removeprefix("jobledger_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


def test_freshness_usage_and_budgets(centre):
    with stand_in_prometheus(dcgm(Scrapes(), "g01", 0, 50)) as server:
        read_prometheus(fill(centre).ledger, server.url)
    centre.ledger.publish()
    found = samples(centre.do("status", "--format", "prometheus").out)
    expected = {
        ("stale",): 0,
        ("damaged",): 0,
        ("tables_behind",): 0,
        # A local day takes two of UTC, and the second has no samples.
        ("files", "loaded"): 3,
        ("source_read_until_timestamp_seconds", f"prometheus:127.0.0.1:{server.server_port}"): epoch(
            "2025-06-03"
        ),
        ("runs", "c1"): 12,
        ("gap_seconds", "c1"): 2 * 86400,
        ("usage_gpu_seconds", "c1", "a100", "lab"): 10 * 3600,
        ("usage_cpu_seconds", "c1", "a100", "lab"): 40 * 3600,
        ("usage_gpu_seconds", "c1", "a100", AWKWARD): 2 * 3600,
        ("usage_incomplete", "c1", "", "blind"): 1,
        ("charged", "c1", "lab", "EUR"): 20,
        ("budget_remaining", "1", "lab", "EUR"): -5,
        ("budget_active", "1", "lab", "EUR"): 1,
        ("budget_active", "2", "lab", "EUR"): 0,
        # 2 EUR a day pass 15 on the eighth.
        ("budget_runs_out_timestamp_seconds", "1", "lab", "EUR"): datetime(
            2025, 6, 8, tzinfo=ZoneInfo(NEW_YORK)
        ).timestamp(),
    }
    assert {key: found.get(key) for key in expected} == expected
    assert ("usage_gpu_seconds", "c1", "", "blind") not in found
    assert ("budget_runs_out_timestamp_seconds", "2", "lab", "EUR") not in found


def test_trouble_shows_in_the_file_and_a_failure_leaves_it(centre, cli):
    centre.configure(PRICES + "[schedule]\nstale_after_hours = 1e-9").add(job(1, "2025-06-02T10:00"))
    arguments, path = ("status", "--format", "prometheus", "--output", "ledger.prom"), Path("ledger.prom")
    assert centre.do(*arguments).out == ""
    assert samples(path.read_text())["stale",] == 1
    next(Path("warehouse/raw").rglob("*.parquet")).unlink()
    assert cli(*arguments).status == 0
    assert samples(damaged := path.read_text())["damaged",] == 1
    assert cli(*arguments, "--warehouse", "nowhere").status == 1
    assert path.read_text() == damaged
    assert list(Path().glob("*ledger.prom*")) == [path]


def test_flags_of_the_other_format_are_refused(cli):
    assert cli("status", "--output", "ledger.prom").status == 2
    assert cli("status", "--format", "prometheus", "--files").status == 2


def test_every_metric_is_documented():
    page = (ROOT / "docs" / "operations.md").read_text()
    assert [name for name in MEANINGS if f"`{name}`" not in page] == []
