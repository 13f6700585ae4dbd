"""The report as text. tests/system opens it in a browser."""

import base64
import csv
import html
import io
import re
from datetime import date
from pathlib import Path

import pytest

from helpers import NEW_YORK, export_text, ran
from jobledger.reports.overview.periods import period_before
from logs import plain

MAY = ran("2025-05-01T10:00:00", "2025-05-01T14:00:00", "04:00:00", JobID="1")


def figures(page):
    return {
        name: float(value) for name, value in re.findall(r'data-figure="(\w+)" data-value="([^"]+)"', page)
    }


def test_headline_figures_stand_against_the_month_before(ledger, cli):
    ledger.configure(cost={"currency": "EUR", "rates": [{"gpu_hour": 1.5}]}).add(MAY, {}).publish()
    assert cli("report", "--from", "2025-06-01", "--to", "2025-06-30").out == "report.html\n"
    page = Path("report.html").read_text()
    assert figures(page) == {
        "gpu_hours": 2,
        "h200_hours": 0.64,
        "cpu_hours": 4,
        "user_count": 1,
        "median_wait_seconds": 3600,
        "cost": 3,
    }
    for text in (
        "▼ 75.0%</b> from 8.0",
        "against May 2025. c1: 30 days may be missing, from 2025-05-02 on.",
        "The data ends on 2 June 2025",
        "Cost, EUR",
        "<code>[[capacity]]</code>",
    ):
        assert text in page
    for period, hours in {"all": 10, "last-month": 8, "this-month": 2, "last-30-days": 2}.items():
        cli("report", "--period", period)
        assert figures(Path("report.html").read_text())["gpu_hours"] == hours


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
        "--user",
        "o'$x?",
    )
    pairs = re.findall(
        r'base64,([^"]*)">CSV</a>\s*<details><summary>SQL</summary><pre>(.*?)</pre>',
        Path("report.html").read_text(),
        re.S,
    )
    assert len(pairs) > 10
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
    assert sorted(sorted(set(re.findall(r"member\d", path.read_text()))) for path in paths) == [
        [f"member{n}"] for n in range(1, 5)
    ]


def test_an_empty_warehouse_says_how_to_get_each_section(ledger, cli):
    ledger.publish()
    assert cli("report").status == 0
    assert Path("report.html").read_text().count("No data. ") == 10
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
