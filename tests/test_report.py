"""The report as text. tests/system opens it in a browser."""

import base64
import csv
import html
import io
import re
from datetime import date
from pathlib import Path

import pytest

from billing import PRICES, daily, job
from helpers import NEW_YORK, export_text, ran
from jobledger.reports.overview.periods import last_month_end, period_before
from logs import plain
from report_file import ReportFile

MAY = ran("2025-05-01T10:00:00", "2025-05-01T14:00:00", "04:00:00", JobID="1")


def figures(page):
    return {
        name: float(value) for name, value in re.findall(r'data-figure="(\w+)" data-value="([^"]+)"', page)
    }


def test_the_page_has_the_periods_totals_and_holds_the_month_before(ledger, cli):
    ledger.configure(cost={"currency": "EUR", "rates": [{"gpu_hour": 1.5}]}).add(MAY, {}).publish()
    finished = cli("report", "--from", "2025-06-01", "--to", "2025-06-30")
    assert (finished.out, finished.err) == ("report.html\n", "Period: June 2025\n")
    page = ReportFile()
    assert figures(page.text) == {
        "gpu_hours": 2,
        "h200_hours": 0.64,
        "cpu_hours": 4,
        "user_count": 1,
        "cost": 3,
    }
    assert page.sums("usage", "gpu_hours", "day") == {date(2025, 5, 1): 8, date(2025, 6, 2): 2}
    assert "median 60 min for 1 run that started" in page.text
    for period, hours in {"all": 10, "last-month": 8, "this-month": 2, "last-30-days": 2}.items():
        cli("report", "--period", period)
        assert figures(ReportFile().text)["gpu_hours"] == hours


@pytest.mark.parametrize(
    ("data_ends", "today", "expected"),
    [
        pytest.param("2025-11-30", "2025-12-01", "2025-11-30", id="data-to-the-months-end"),
        pytest.param("2025-11-28", "2025-12-03", "2025-11-30", id="an-idle-weekend"),
        pytest.param("2025-12-02", "2025-12-03", "2025-11-30", id="fresh-data"),
        pytest.param("2025-11-30", "2025-11-30", "2025-10-31", id="the-month-is-not-over"),
        pytest.param("2025-11-30", "2027-01-01", "2025-11-30", id="old-data-of-whole-months"),
        pytest.param("2025-11-04", "2027-01-01", "2025-10-31", id="old-data-that-ends-early"),
    ],
)
def test_last_month(data_ends, today, expected):
    assert str(last_month_end(date.fromisoformat(data_ends), date.fromisoformat(today))) == expected


def test_last_month_is_november_with_data_to_its_end(centre):
    centre.add(job(1, "2025-10-05"), job(2, "2025-11-30", hours=3))
    assert centre.do("report", "--period", "last-month").err == "Period: November 2025\n"
    assert figures(ReportFile().text)["gpu_hours"] == 3


def test_a_mistyped_name_is_refused_and_a_group_without_jobs_is_not(centre):
    centre.configure(PRICES + '[groups]\nparents = { smith_lab = "physics" }\nusers = { eve = "new_lab" }')
    centre.add(job(1, "2025-10-05", Account="smith_lab"))
    for flag, name, advice in [
        ("--group", "smtih_lab", "There is no group 'smtih_lab'. The nearest is 'smith_lab'."),
        ("--user", "ANN", "The nearest is 'ann'."),
        ("--cluster", "c2", "The nearest is 'c1'."),
        ("--group", "physics", "--per department"),
    ]:
        finished = centre.run("report", flag, name)
        assert (finished.status, advice in finished.err) == (1, True), finished.err
    assert not Path("report.html").exists()
    centre.do("report", "--group", "new_lab")


def test_a_groups_page_has_nothing_about_anyone_else(centre):
    """All that is not the group's own is named `marker`, is an H100, or has 777 hours or 98,765 EUR."""
    centre.configure(
        """
        capacity = [
            { cluster = "c1", gpu_model = "a100", gpu_count = 4, partitions = ["smith_lab", "marker_shared"] },
            { cluster = "c1", gpu_model = "h100", gpu_count = 8, partitions = ["marker_partition"] },
            { cluster = "marker_cluster", gpu_model = "h100", gpu_count = 8 },
        ]
        budgets = [{ group = "smith_lab", amount = 500 }, { group = "marker_lab", amount = 98765 }]
        """
        + PRICES
        + '[groups.parents]\nsmith_lab = "physics"\nmarker_lab = "marker_faculty"\nmarker_peer = "physics"'
    )
    theirs = {
        "User": "marker_user",
        "Account": "marker_lab",
        "Partition": "marker_partition",
        "JobName": "marker_job",
    }
    h100 = "cpu=4,gres/gpu:h100=1,gres/gpu=1,node=1"
    centre.add(
        job(1, "2025-10-05", 3, Account="smith_lab", Partition="smith_lab", State="FAILED"),
        job(2, "2025-10-01", 777, h100, **theirs, State="FAILED"),
        job(3, "2025-10-02", 777, h100, **theirs, Cluster="marker_cluster"),
        job(4, "2025-10-03", 1, "cpu=1,gres/gpu:marker_gpu=1,gres/gpu=1", **theirs),
        job(5, "2025-10-05", 1, User="marker_guest", Account="marker_peer", Partition="smith_lab"),
    )
    centre.do("report")
    foreign = r"marker_\w+|h100|\b777\b|98,?765"
    assert len(set(re.findall(foreign, ReportFile().everything()))) > 10
    for flags in ("--group", "smith_lab"), ("--user", "ann"), ("--account", "smith_lab"):
        centre.do("report", *flags)
        page = ReportFile()
        assert re.findall(foreign, page.everything()) == []
        assert page.sums("usage", "gpu_hours", "partition") == {"smith_lab": 3}
    centre.do("report", "--per", "group")
    assert re.findall(foreign, ReportFile("report-smith_lab.html").everything()) == []


def test_the_hours_of_a_run_across_a_move_go_to_each_days_group(centre):
    centre.configure(PRICES + '[groups]\nmoves = [{ user = "ann", group = "bio", from_day = 2025-10-06 }]')
    centre.add(job(1, "2025-10-05T22:00:00", 5))
    for group, hours in ("lab", {22: 1, 23: 1}), ("bio", {0: 1, 1: 1, 2: 1}):
        centre.do("report", "--group", group)
        assert ReportFile().sums("hours", "gpu_hours", "hour") == hours
        assert ReportFile().sums("hours", "gpu_hours", "gpu") == {"a100": len(hours)}


def test_a_page_of_an_earlier_period_does_not_stay_behind(centre):
    centre.add(job(1, "2025-10-05", Account="bio"), job(2, "2025-11-05"))
    november = ("report", "--per", "group", "--from", "2025-11-01", "--to", "2025-11-30")
    assert centre.do(*november).out == "report-lab.html\n"
    centre.do("report", "--per", "group")
    assert centre.do(*november).out == "report-bio.html\nreport-lab.html\n"
    assert "November 2025" in ReportFile("report-bio.html").text


def test_the_calendars_ends_are_periods_too(lab, cli):
    for days in ("--to", "0001-01-05"), ("--from", "9999-12-01", "--to", "9999-12-31"):
        assert cli("report", "--warehouse", lab.warehouse.root, *days).status == 0
        assert ReportFile().tables["usage"]["series"] == []


def test_days_without_data_do_not_save_a_budget(centre):
    centre.configure('budgets = [{ group = "lab", amount = 100, to_day = 2025-12-31 }]' + PRICES)
    centre.add(*daily("2025-10-01", 35)).do("report", "--from", "2025-11-01", "--to", "2025-12-31")
    # 70 EUR are used by 4 November, at 2 a day.
    assert [budget["outlook"] for budget in ReportFile().about["budgets"]] == ["runs out on 2025-11-19"]


def test_no_table_stops_short(centre):
    centre.add(
        *(job(n, "2025-10-05", n, Account=f"g{n}", Partition=f"p{n}", TotalCPU="10:00") for n in range(1, 46))
    )
    centre.do("report")
    page = ReportFile()
    assert page.sums("usage", "gpu_hours", "group") == {f"g{n}": n for n in range(1, 46)}
    assert [
        len(page.csvs[name].splitlines()) for name in ("efficiency-by-group", "queue-waits-by-partition")
    ] == [46, 46]


def test_days_that_do_not_fit_are_summed_by_month_and_at_the_periods_start(centre, monkeypatch):
    monkeypatch.setattr("jobledger.reports.overview.scope.MAX_DAILY_SUMS", 40)
    centre.add(*daily("2025-01-01", 150)).do("report", "--from", "2025-03-20")
    sums = ReportFile().sums("usage", "gpu_hours", "day")
    # The 72 days before begin on 7 January, and the last 40 on 21 April.
    by_month = {"2025-01-07": 25, "2025-02-01": 28, "2025-03-01": 19, "2025-03-20": 12, "2025-04-01": 20}
    assert {str(day): hours for day, hours in sums.items() if hours > 1} == by_month
    assert sum(sums.values()) == 144


def test_the_largest_runs_are_kept_with_a_bound_on_the_others(centre, monkeypatch):
    monkeypatch.setattr("jobledger.reports.overview.sums.MAX_RUNS", 12)
    small = [job(100 + n, "2025-10-05", n / 10, User="bo") for n in range(1, 6)]
    centre.add(*(job(n, "2025-10-05", n) for n in range(1, 16)), *small).do("report")
    page = ReportFile()
    # The month's ten largest, and each user's two.
    assert sorted(map(int, page.sums("runs", "gpu_hours", "job_id"))) == [*range(6, 16), 104, 105]
    assert page.sums("omitted", "gpu_hours", "user") == {"ann": 5, "bo": 0.3}


def test_a_run_on_two_models_is_split_and_counts_once(centre):
    tres = "cpu=8,gres/gpu:a100=1,gres/gpu:h100=3,gres/gpu=4,node=2"
    centre.add(job(1, "2025-10-05T22:30:00", 2, tres, State="FAILED")).do("report")
    page = ReportFile()
    for table, column in ("waste", "wasted_gpu_hours"), ("runs", "gpu_hours"), ("hours", "gpu_hours"):
        assert page.sums(table, column, "gpu") == {"a100": 2, "h100": 6}
    assert page.sums("runs", "cost", "gpu") == {"a100": 4, "h100": 12}
    assert page.sums("hours", "cpu_hours", "hour") == {22: 4, 23: 8, 0: 4}
    assert page.sums("waste", "wasted_cpu_hours", "day") == {date(2025, 10, 6): 16}


@pytest.mark.parametrize(
    ("period", "before"),
    [
        ("2025-03-01 2025-03-31", "2025-02-01 2025-02-28"),
        ("2025-01-01 2025-03-31", "2024-10-01 2024-12-31"),
        ("2025-03-01 2025-03-07", "2025-02-22 2025-02-28"),
    ],
)
def test_the_period_before(period, before):
    assert " ".join(map(str, period_before(*map(date.fromisoformat, period.split())))) == before


def test_the_sql_that_is_shown_gives_the_csv_beside_it(lab, cli):
    cli(
        "report",
        "--warehouse",
        lab.warehouse.root,
        "--from",
        "2025-10-31",
        "--user",
        "bob",
    )
    pairs = re.findall(
        r'base64,([^"]*)">CSV</a>\s*<details><summary>SQL</summary><pre>(.*?)</pre>',
        Path("report.html").read_text(),
        re.S,
    )
    assert len(pairs) > 8
    for content, sql in pairs:
        assert cli(
            "sql", "--warehouse", lab.warehouse.root, "--format", "csv", html.unescape(sql)
        ).out == base64.b64decode(content).decode("utf-8-sig")


def test_one_for_each_group_holds_only_its_own_and_stays_in_the_folder(ledger, cli):
    names = ["lab", "LAB", "../../x", "a?'b"]
    ledger.add(
        *(
            {"JobID": str(number), "Account": name, "User": f"member{number}"}
            for number, name in enumerate(names, start=1)
        )
    ).publish()
    paths = list(map(Path, cli("report", "--per", "group", "--output", "out/june.html").out.splitlines()))
    assert sorted(paths) == sorted(Path("out").iterdir()) and Path("out/june-lab.html") in paths
    assert len({path.name.lower() for path in paths}) == 4
    assert sorted(sorted(set(re.findall(r"member\d", ReportFile(path).everything()))) for path in paths) == [
        [f"member{n}"] for n in range(1, 5)
    ]


def test_an_empty_warehouse_gives_a_page_without_sections(ledger, cli):
    ledger.publish()
    assert cli("report").status == 0
    assert '<details class="detail">' not in ReportFile().text
    assert cli("report", "--per", "group").status == 1


def test_the_run_ends_with_the_report_and_brings_it_back(cli):
    Path("sacct.txt").write_text(export_text({}))
    Path("jobledger.toml").write_text(
        f'timezone = "{NEW_YORK}"\n[report]\noutput = "www/index.html"\nper = "group"'
    )
    for _ in range(2):
        assert cli("run", "--sacct", "sacct.txt").status == 0
        assert figures(Path("www/index-lab.html").read_text())["gpu_hours"] == 2
        Path("www/index.html").unlink()


def test_export_writes_any_table_for_a_period(lab, cli):
    place = ("--warehouse", lab.warehouse.root)
    assert cli("export", "JOBS", *place).out == "jobs.parquet\n"
    assert (
        cli("sql", "select count(*) from 'jobs.parquet'", *place, "--format", "csv").out.split()[1] == "137"
    )
    cli("export", "usage_daily", "--output", "day.csv", "--from", "2025-11-01", "--to", "2025-11-01", *place)
    assert {row["usage_date"] for row in csv.DictReader(io.StringIO(Path("day.csv").read_text()))} == {
        "2025-11-01"
    }
    assert "Did you mean jobs?" in cli("export", "job", *place).err
    assert cli("export", "usage_by_user", "--from", "2025-11-01", *place).status == 2
    assert cli("export", "jobs", "--split", "user", *place).status == 2


def test_pseudonyms_are_stable_and_no_table_keeps_a_name(ledger, archive, cli):
    archive.add(user="secretuser", project="secretproject")
    ledger.configure(groups={"parents": {"secretaccount": "secretdepartment"}})
    ledger.add(
        {
            "User": "secretuser",
            "Account": "secretaccount",
            "Group": "secretunix",
            "JobName": "secretname",
            "State": "FAILED",
        }
    )
    ledger.add_logs({"secretfolder/secretlog.out": plain()}).load_archive(archive.root)
    for (table,) in ledger.rows("show tables"):
        assert cli("export", table, "--pseudonymise", "--format", "csv").status == 0
    cli("export", "roofline", "--pseudonymise", "--format", "csv", "--output", "ml", "--shares", "1,0,0")
    assert [
        path
        for path in [*Path().glob("*.csv"), *Path("ml").iterdir()]
        if re.search(f"secret|{ledger.folder}", path.read_text())
    ] == []
    [user] = set(re.findall(r"user-\w{16}", Path("ml/train.csv").read_text()))
    assert user in Path("jobs.csv").read_text() and user in Path("usage_daily.csv").read_text()
    assert ledger.warehouse.pseudonym_key.stat().st_mode & 0o777 == 0o600
    cli("export", "jobs", "--pseudonymise", "--key-file", "other.key", "--output", "other.csv")
    assert user not in Path("other.csv").read_text()


def test_sql_lists_tables_and_columns(lab, cli):
    place = ("--warehouse", lab.warehouse.root)
    assert re.search(r"usage_daily +Hours on each of the cluster's local days", cli("sql", *place).out)
    assert re.search(r"started_at +TIMESTAMPTZ +When", cli("sql", "--describe", "jobs", *place).out)
    assert cli("sql", "--describe", "nothing", *place).status == 2
