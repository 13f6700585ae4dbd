"""`usage` and `sql`."""

import csv
import io
import json
import os
import pty
import subprocess
import sys

import pyarrow.parquet as pq
import pytest
from pytest import approx

from jobledger.reports.terminal import print_shares
from jobledger.reports.usage import DIMENSIONS

HOSTILE = ["=cmd()", "+1", "@x", "\x1b]0;title\x07\x1b[31m", "[bold]:smile:[/]", "a\u202eb"]


@pytest.fixture
def in_lab(cli, lab):
    return lambda *arguments: cli(*arguments, "--warehouse", lab.warehouse.root)


@pytest.mark.parametrize("dimension", DIMENSIONS)
def test_every_dimension_has_the_same_total(in_lab, dimension):
    rows = json.loads(in_lab("usage", "--by", dimension, "--format", "json").out)
    assert sum(row["gpu_hours"] for row in rows) == approx(926.5, abs=0.05)
    assert "926.5" in in_lab("usage", "--by", dimension).out.splitlines()[-1]


def test_filters_are_inclusive_and_combine(in_lab):
    filters = ["--from", "2025-10-30", "--to", "2025-10-30", "--cluster", "lab", "--group", "chem-eng"]
    [row] = json.loads(in_lab("usage", *filters, "--user", "dave", "--user", "bob", "--format", "json").out)
    assert (row["user_name"], row["gpu_hours"] * 3600) == ("dave", approx(37196))
    [row] = json.loads(
        in_lab("usage", "--by", "partition", "--partition", "gpu_hopper", "--format", "json").out
    )
    assert row["gpu_hours"] == approx(265.5, abs=0.05)


def test_filter_is_text_not_sql_and_a_miss_is_pointed_out(in_lab):
    finished = in_lab("usage", "--user", "x' or '1'='1", "--format", "json")
    assert json.loads(finished.out) == []
    assert "No usage has the user_name" in finished.err


@pytest.mark.parametrize("command", ["usage", "waste"])
def test_a_mistyped_name_gets_the_nearest(in_lab, command):
    finished = in_lab(command, "--user", "Daev", "--user", "bob")
    assert finished.status == 0
    assert "No usage has the user_name 'Daev'. The nearest is 'dave'.\n" in finished.err
    assert "'bob'" not in finished.err


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["usage"], "x.xlsx"),
        (["sql", "select 1"], "x.csv.gz"),
        (["statement"], "x.PDF"),
        (["export", "jobs"], "x.json"),
    ],
)
def test_the_ending_of_a_format_that_is_not_written_gets_a_warning(in_lab, tmp_path, command, name):
    finished = in_lab(*command, "--output", name)
    assert (finished.status, (tmp_path / name).exists()) == (0, True)
    assert "does not write ." in finished.err


@pytest.mark.parametrize("flags", [["x.txt"], ["x.2025-10"], ["x.xlsx", "--format", "table"]])
def test_a_table_is_written_under_a_plain_name_or_when_asked_for(in_lab, tmp_path, flags):
    assert in_lab("usage", "--output", *flags).status == 0
    assert (tmp_path / flags[0]).read_text().startswith("user_name ")


def test_usage_says_what_it_guesses_and_leaves_out(cli, ledger):
    ledger.add({"AllocTRES": "cpu=1,gres/gpu=3"}).add({"JobID": "8"}, without=["Start", "End"]).publish()
    warnings = cli("usage", "--from", "2025-06-01").err
    assert "3.0 GPU-hours rest on a guessed" in warnings
    assert "weighted_gpu_hours leaves out 3.0" in warnings
    assert "no date are in no period: 2.0 GPU-hours" in warnings


def test_share_bars_only_on_a_terminal(in_lab, lab):
    leader, follower = pty.openpty()
    command = [sys.executable, "-m", "jobledger", "usage", "--warehouse", lab.warehouse.root]
    subprocess.run(command, stdout=follower, check=True, env=os.environ | {"COLUMNS": "120", "TERM": "xterm"})
    assert "█" in os.read(leader, 1 << 16).decode(errors="replace")
    assert "█" not in in_lab("usage").out


def test_text_from_jobs_stays_text(cli, ledger):
    ledger.add(*({"JobID": str(number), "JobName": name} for number, name in enumerate(HOSTILE))).publish()
    query = "select job_name, -1 as number from jobs order by job_id"

    def cells(*flags):
        return list(csv.reader(io.StringIO(cli("sql", query, "--format", "csv", *flags).out)))[1:]

    table = cli("sql", query).out
    assert not {"\x1b", "\x07", "\u202e"} & set(table)
    assert "[bold]:smile:[/]" in table
    assert cells()[:3] == [["'=cmd()", "-1"], ["'+1", "-1"], ["'@x", "-1"]]
    assert "\x1b" not in cells()[3][0]
    assert [name for name, _ in cells("--exact")] == HOSTILE
    assert [row["job_name"] for row in json.loads(cli("sql", query, "--format", "json").out)] == HOSTILE


def test_json_has_plain_values_and_the_clusters_times(in_lab):
    query = "select started_at, 'nan'::double as nan, 1.50 as decimal, [date '2025-01-02'] as days from jobs where job_id = '1_0'"
    assert json.loads(in_lab("sql", query, "--format", "json").out) == [
        {"started_at": "2025-10-30T08:00:08-04:00", "nan": None, "decimal": 1.5, "days": ["2025-01-02"]}
    ]


def test_parquet_by_the_ending(in_lab):
    assert (
        in_lab("sql", "from jobs", "--output", "it's.parquet").status
        == in_lab("usage", "--output", "u.parquet").status
        == 0
    )
    assert (pq.read_metadata("it's.parquet").num_rows, pq.read_metadata("u.parquet").num_rows) == (137, 5)


def test_errors_have_no_traceback(cli, in_lab):
    for finished, cause in [
        (in_lab("sql", "from jobz"), "jobz"),
        (in_lab("sql", "drop table jobs"), "read-only"),
        (in_lab("sql", "from jobs", "--output", "absent/x.csv"), "absent/x.csv"),
        (cli("usage"), "jobledger run"),
    ]:
        assert (finished.status, cause in finished.err, "bug" in finished.err) == (1, True, False)


@pytest.mark.parametrize(
    "call",
    [
        "main(['usage', '--user', 'ann', '--from', '2025-01-01'])",
        "main(['sql', 'from jobs', '--format', 'json'])",
        "main(['status'])",
        "main(['job', '7'])",
        "main(['forget', 'export-1.txt'])",
        "jobledger.connect().sql('from jobs').fetchall(); sys.exit(0)",
    ],
)
def test_queries_import_neither_dagster_nor_pandas(ledger, call):
    ledger.add({}).publish()
    script = (
        "import atexit, sys, jobledger; from jobledger.cli.main import main;"
        f"atexit.register(lambda: print({{'dagster', 'pandas'}} & set(sys.modules))); {call}"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1] == "set()"


def test_piped_shares_line_up_with_wide_letters():
    file = io.StringIO()
    print_shares(
        file, ["user", "gpu_hours"], [("李明", 3000.0), ("ann", 1000.0)], ("Total", 4000.0), "gpu_hours"
    )
    assert [line.rstrip() for line in file.getvalue().splitlines()] == [
        "user   gpu_hours  share",
        "─" * 23,
        "李明     3,000.0  75.0%",
        "ann      1,000.0  25.0%",
        "",
        "Total    4,000.0",
    ]
