"""Reports on little, odd or no data, in Chromium."""

import re

import pytest

from billing import daily, job
from report_page import axis_labels, explored, follow, rows_of, saved, show, tiles_of

pytestmark = pytest.mark.system

SCRIPT = "</script><script>document.title='ran'</script><img src=x onerror=alert(1)>"


def test_the_months_waste_has_its_total_change_kinds_and_groups(centre):
    centre.add(
        *daily("2025-10-01", 61),
        job(1, "2025-10-05", 10, State="FAILED"),
        job(2, "2025-11-05", 12, State="FAILED"),
        job(3, "2025-11-06", 3, State="TIMEOUT", Account="bio"),
    ).do("report", "--period", "last-month")
    with explored() as page:
        assert page.inner_text("#waste-total").startswith("15.0 wasted GPU-hours, ▲ 50.0% from 10.0.")
        assert rows_of(page, "#waste") == [
            ["Failed", "12.0", "80.0%", "10.0", "▲ 20.0%"],
            ["Ran out of time", "3.0", "20.0%", "0", "\N{EN DASH}"],
            ["lab", "12.0", "80.0%", "10.0", "▲ 20.0%"],
            ["bio", "3.0", "20.0%", "0", "\N{EN DASH}"],
        ]
        follow(page, page.get_by_role("link", name="Wasted GPU-hours").click)
        assert [(row[0], row[4]) for row in rows_of(page, "#runs")] == [
            ("2", "FAILED after 12.0 h"),
            ("3", "TIMEOUT after 3.0 h"),
        ]


def test_26_groups_are_all_there(centre):
    centre.add(*(job(n, "2025-10-05", n, Account=f"g{n}") for n in range(1, 27))).do("report")
    with explored() as page:
        assert page.inner_text("#breakdown h2").startswith("20 of 26 groups")
        assert [row[:2] for row in rows_of(page, "#breakdown")[-3:]] == [
            ["g7", "7.0"],
            ["6 others", "21.0"],
            ["Total", "351"],
        ]
        assert len(saved(page, page.locator("#save"))) == 26
        follow(page, page.locator("#breakdown").get_by_role("link", name="6 others").click)
        assert len(rows_of(page, "#breakdown")) == 27


def test_no_jobs_is_zero_and_no_data_is_said(centre):
    centre.add(*daily("2025-10-01", 61), job(1, "2025-10-05", 4, Account="bio"))
    centre.do("report", "--group", "bio", "--period", "last-month")
    with explored() as page:
        assert set(tiles_of(page).values()) == {0}
        assert "▼ 100.0% from 4.0" in page.inner_text("#tiles")
    centre.do("report", "--from", "2025-12-01", "--to", "2025-12-31")
    with explored() as page:
        assert page.inner_text("#empty") == "There is no data for December 2025."
        assert not re.search("▼|not known", page.inner_text("main"))
        show(page, "from=2025-11-20&to=2025-12-09")
        assert "c1 has data for 11 of the 20 days of this period." in page.inner_text("#comparison")
        show(page, "group=gone")
        assert page.inner_text("#empty") == "This report has no group named gone."
    centre.do("report", "--from", "2025-10-01", "--to", "2025-10-31")
    with explored() as page:
        assert page.inner_text("#comparison") == "There is no data for the period before."
        assert not re.search("▲|▼", page.inner_text("main"))


def test_one_day_has_hours_and_a_chart_spans_its_whole_period(centre):
    centre.configure('timezone = "America/New_York"\ncapacity = [{ gpu_model = "a100", gpu_count = 4 }]')
    centre.add(job(1, "2025-10-05T09:30:00", 2, State="FAILED"))
    centre.do("report", "--from", "2025-10-05", "--to", "2025-10-05")
    with explored() as page:
        for chart in ("usage", "occupancy"):
            labels = [each for each in axis_labels(page, chart) if re.search("Oct|:|s", each)]
            assert " ".join(labels) == "5 Oct 04:00 08:00 12:00 16:00 20:00 6 Oct"
        assert [
            (row["hour"][-5:], row["occupancy"]) for row in saved(page, page.locator("#occupancy-chart .csv"))
        ] == [
            ("09:00", "0.125"),
            ("10:00", "0.25"),
            ("11:00", "0.125"),
        ]
    centre.do("report", "--from", "2025-10-01", "--to", "2025-10-31")
    with explored() as page:
        assert {"1 Oct", "1 Nov"} <= set(axis_labels(page, "usage"))


def test_a_cluster_without_gpus_leads_with_cpus(centre):
    centre.configure('timezone = "America/New_York"')
    centre.add(
        job(1, "2025-10-05", 2, "cpu=8,node=1", TotalCPU="04:00:00"),
        job(2, "2025-10-09", 1, "cpu=4,node=1", State="FAILED"),
    )
    centre.do("report")
    with explored() as page:
        assert list(tiles_of(page).items()) == [
            ("cpu_hours", 20),
            ("wasted_cpu_hours", 4),
            ("cpu_efficiency", 0.25),
            ("user_count", 1),
        ]
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert not re.search(
            r"GPU-hours|H200|Occupancy|No data|jobledger \w|settings|--\w", page.inner_text("main")
        )


def test_old_days_are_chosen_by_month_and_missing_runs_are_admitted(centre, monkeypatch):
    monkeypatch.setattr("jobledger.reports.overview.scope.MAX_DAILY_SUMS", 40)
    monkeypatch.setattr("jobledger.reports.overview.sums.MAX_RUNS", 12)
    centre.add(*daily("2025-01-01", 150), job(1, "2025-02-03", 0.5, Partition="rare")).do("report")
    with explored() as page:
        assert page.inner_text("#usage-chart figcaption").startswith("GPU-hours per month")
        assert "may be missing" not in page.inner_text("#runs")
        show(page, "from=2025-02-10&to=2025-02-12")
        assert (page.inner_text("#period-shown"), tiles_of(page)["gpu_hours"]) == ("February 2025", 28.5)
        assert page.inner_text("#comparison").startswith(
            "This page does not hold 10 Feb 2025 to 12 Feb 2025 apart"
        )
        show(page, "partition=rare")
        assert "some of up to 0.5 may be missing" in page.inner_text("#runs")


def test_what_is_unknown_or_undated_is_not_zero(centre):
    centre.configure('timezone = "America/New_York"\n[cost]\nrates = [{ gpu_hour = 2, partition = "main" }]')
    centre.add(job(1, "2025-10-05", 3), job(2, "2025-10-06", 5, Partition="free"))
    centre.add({"JobID": "3", "User": "old"}, without=("Submit", "Start", "End")).do("report")
    with explored() as page:
        assert tiles_of(page)["gpu_hours"] == 3 + 5 + 2
        assert "leaves out usage without a price" in page.inner_text("#tiles")
        show(page, "partition=free")
        assert tiles_of(page)["cost"] is None
        show(page, "to=2025-10-05")
        assert tiles_of(page)["gpu_hours"] == 3


def test_a_comparison_names_what_either_period_lacks(centre):
    centre.configure(
        'timezone = "America/New_York"\n[cost]\nrates = [{ gpu_hour = 2, from_day = 2025-10-20 }]'
    )
    centre.add(*daily("2025-10-01", 61), *daily("2025-10-01", 31, 5000, Cluster="east", Account="far"))
    centre.do("report", "--period", "last-month")
    with explored() as page:
        assert "east has data for none of the 30 days of this period." in page.inner_text("#comparison")
        assert "the figure before leaves out usage without a price" in page.inner_text("#tiles")
        show(page, "group=far")
        assert page.inner_text("#empty") == "There is no data for November 2025."


def test_dates_can_be_typed(centre):
    centre.add(*daily("2025-10-01", 31)).do("report")
    with explored(locale="en-US") as page:
        for field, typed in ("#from", "1015"), ("#to", "1020"):
            page.focus(field)
            page.keyboard.type(typed, delay=100)
        page.wait_for_selector("body[data-view='#from=2025-10-15&to=2025-10-20']")
        assert tiles_of(page)["gpu_hours"] == 6


def test_a_partitions_page_has_its_own_capacity_and_waste_without_states_is_unknown(centre):
    centre.configure(
        """timezone = "America/New_York"
        capacity = [{ gpu_model = "a100", gpu_count = 2, partitions = ["main"] }, { gpu_model = "a100", gpu_count = 6 }]"""
    )
    centre.add(job(1, "2025-10-05", 3), without=("State",)).do("report", "--partition", "main")
    with explored() as page:
        assert (tiles_of(page)["occupancy"], tiles_of(page)["wasted_gpu_hours"]) == (0.5, None)


def test_names_stay_text_and_tables_sort(centre):
    names = {"User": SCRIPT, "JobName": SCRIPT, "Account": SCRIPT, "Cluster": SCRIPT, "Partition": "a&b#c%"}
    centre.add(
        job(1, "2025-10-05", **names, State="FAILED"),
        job(2, "2025-10-05", 10, User="=cmd()", Account='=é,"x"'),
    )
    centre.do("report")
    with explored() as page:
        assert page.locator("#usage-chart .legend li").all_inner_texts() == ['=é,"x"', SCRIPT]
        assert [row["group"] for row in saved(page, page.locator("#save"))] == ['\'=é,"x"', SCRIPT]
        page.get_by_role("heading", name="Outcomes").click()
        outcomes = page.locator("figure", has_text="By final state")
        for order in (["COMPLETED", "FAILED"], ["FAILED", "COMPLETED"]):
            outcomes.get_by_role("button", name="CPU-hours").click()
            assert outcomes.locator("td:first-child").all_inner_texts() == order
        for name in (SCRIPT, "a&b#c%"):
            follow(page, page.locator("#figures").get_by_role("link", name=name).first.click)
        assert page.locator(".chip").all_inner_texts() == [f"Group: {SCRIPT}", "Partition: a&b#c%"]
        assert (page.title(), tiles_of(page)["gpu_hours"]) == ("Cluster usage", 1)


def test_an_empty_warehouse_says_so(ledger, cli):
    ledger.publish()
    cli("report")
    with explored() as page:
        assert page.inner_text("#empty") == "There is no data."
