"""Budgets, and an organisation that changes."""

import csv
import re
from pathlib import Path

import pytest

from billing import PRICES, daily, job
from jobledger.errors import WrongCallError
from report_file import ReportFile

STANDING = ("used", "remaining", "burn_per_day", "runs_out_on", "outlook")
TREE = "[groups.parents]\nlab = 'science'\nbio = 'life'\n"


def budget(amount, group="lab", more="from_day = 2025-10-01\nto_day = 2026-09-30"):
    return f"[[budgets]]\ngroup = '{group}'\namount = {amount}\n{more}\n"


def move(what, to, day):
    return f"[[groups.moves]]\n{what}\n{to}\nfrom_day = {day}\n"


def standing(centre, day, columns=STANDING):
    return [tuple(row[name] for name in columns) for row in centre.json("budget", "--on", day)]


def test_the_forecast_carries_the_last_30_days_forward(centre):
    # 2 EUR a day in October, and 6 in November.
    centre.configure(PRICES + budget(400)).add(
        *daily("2025-09-20", 42), *daily("2025-11-01", 30, 2000, hours=3)
    )
    for day, expected in {
        "2025-09-30": (0, 400, None, None, "not begun"),
        "2025-10-07": (14, 386, None, None, "too little recent history"),
        "2025-10-08": (16, 384, 2, "2026-04-18", "runs out"),
        # 15 days of each.
        "2025-11-16": (62 + 96, 242, 4, "2026-01-16", "runs out"),
        # Today's use is not known yet, so 27 days are counted from yesterday.
        "2025-12-01": (242, 158, 6, "2025-12-27", "runs out"),
        "2026-03-01": (242, 158, None, None, "too little recent history"),
        "2026-10-01": (242, 158, None, None, "ended"),
    }.items():
        assert standing(centre, day) == [expected], day
    shown = centre.do("budget", "--on", "2026-03-01")
    assert "no forecast" in shown.out and "30 days" in shown.out and "data ends on 2025-11-30" in shown.err


def test_a_budget_that_is_spent_or_lasts_and_one_in_hours(centre):
    in_hours = budget(50, more="unit = 'cpu_hours'") + budget(20, more="unit = 'gpu_hours'")
    centre.configure(PRICES + budget(9) + budget(5000) + in_hours).add(*daily("2025-10-01", 10))
    assert standing(centre, "2025-10-10") == [
        (20, -11, 2, "2025-10-05", "spent"),
        (20, 4980, 2, None, "lasts"),
        (40, 10, 4, "2025-10-13", "runs out"),
        (10, 10, 1, "2025-10-20", "runs out"),
    ]
    assert centre.rows("select on_day = current_date, used from budgets where budget_number = 1") == [
        (True, 20)
    ]


def test_a_credit_gives_budget_back_and_leaves_the_burn_rate(centre):
    centre.configure(PRICES + budget(100)).add(*daily("2025-10-01", 10))
    centre.do("credit", "--group", "lab", "--amount", "7", "--reason", "outage")
    assert standing(centre, "2025-10-10", ("used", "credited", "remaining", "burn_per_day")) == [
        (13, 7, 87, 2)
    ]


def test_a_credit_counts_in_one_of_two_budgets_that_share_its_month(centre):
    halves = budget(100, more="to_day = 2025-10-04") + budget(100, more="from_day = 2025-10-05")
    centre.configure(PRICES + halves).add(*daily("2025-10-01", 10))
    centre.do("credit", "--group", "lab", "--amount", "7", "--reason", "outage")
    assert standing(centre, "2025-10-31", ["used"]) == [(8 - 7,), (12,)]


def test_the_last_day_with_data_is_not_taken_for_a_whole_one(centre):
    centre.configure(PRICES + budget(100)).add(*daily("2025-10-01", 10), job(1, "2025-10-11", Account="bio"))
    assert standing(centre, "2025-10-15", ["burn_per_day"]) == [(2,)]


def test_a_budget_says_what_it_cannot_count(centre):
    centre.configure("[[cost.rates]]\ncpu_hour = 1\n" + budget(100) + budget(100, "lba")).add(
        *daily("2025-10-09", 4)[::3]
    )
    said = centre.do("budget").err
    assert "lab has usage that is unpriced" in said and "'lba'; check its spelling" in said
    assert "data begins on 2025-10-09" in said and "2 days may be missing, from 2025-10-10 on" in said


def test_a_units_budget_counts_its_groups_while_they_are_in_it(centre):
    moved = move("unit = 'bio'", "parent = 'science'", "2025-10-08")
    centre.configure(PRICES + TREE + moved + budget(99, "science") + budget(99, "life"))
    centre.add(*daily("2025-10-01", 10), *daily("2025-10-01", 10, 2000, Account="bio"))
    assert standing(centre, "2025-10-31", ["used"]) == [(20 + 6,), (14,)]
    assert centre.rows("select department, job_count, gpu_hours from usage_by_department") == [
        ("science", 13, 13),
        ("life", 7, 7),
    ]
    assert centre.rows("select unit, parent_unit, gpu_hours from usage_by_unit where depth = 2") == [
        *[("lab", "science", 10), ("bio", "life", 7), ("bio", "science", 3)]
    ]
    assert centre.rows("select group_name, department from organisation") == [
        ("bio", "science"),
        ("lab", "science"),
    ]
    by_department = centre.csv("usage", "--by", "department", "--format", "csv")
    assert [(row["department"], row["cost"]) for row in by_department] == [
        ("science", "26.0"),
        ("life", "14.0"),
    ]


def test_users_and_accounts_move_at_midnight_and_earlier_days_stay(centre):
    moves = [
        move("user = 'ann'", "group = 'bio'", "2025-07-01"),
        move("user = 'ann'", "group = 'art'", "2025-08-01"),
        move("account = 'lab'", "group = 'optics'", "2025-07-15"),
    ]
    centre.configure(PRICES + "".join(moves)).add(
        job(1, "2025-06-30T22:00:00", 5),
        job(2, "2025-07-20"),
        job(3, "2025-08-01"),
        job(4, "2025-07-14T23:00:00", 8, User="bob"),
    )
    hours = [("art", 1), ("bio", 3 + 1), ("lab", 2 + 1), ("optics", 7)]
    for table in ("usage_daily", "usage_by_group"):
        assert centre.rows(f"select group_name, sum(gpu_hours) from {table} group by 1 order by 1") == hours
    assert centre.rows("select group_name, sum(amount) / 2 from charges group by 1 order by 1") == hours
    assert centre.rows("select group_name from jobs order by job_id") == [
        ("lab",),
        ("bio",),
        ("art",),
        ("lab",),
    ]


def test_slurms_billing_hours_move_with_the_other_hours(centre):
    centre.configure(move("user = 'ann'", "group = 'bio'", "2025-07-01")).add(
        job(1, "2025-06-30T22:00:00", 5, "billing=10,cpu=4,node=1"),
        job(2, "2025-07-02", User="bob", Account="art"),
    )
    for name, table in [("group_name", "usage_by_group"), ("department", "usage_by_department")]:
        assert centre.rows(f"select {name}, billing_hours from {table} order by 1") == [
            *[("art", None), ("bio", 3 * 10), ("lab", 2 * 10)]
        ]


def test_a_saved_tree_holds_from_its_day_for_its_clusters(centre):
    header = "Cluster|Account|User|ParentName\n"
    Path("old.txt").write_text(f"{header}c1|lab||science\nc2|lab||science\n")
    Path("new.txt").write_text(f"{header}c1|lab||arts\n")
    centre.configure(
        "[groups]\nassociations = 'old.txt'\ntrees = [{ associations = 'new.txt', from_day = 2025-10-04 }]"
    )
    centre.add(*daily("2025-10-01", 5), *daily("2025-10-01", 5, 2000, Cluster="c2"))
    assert centre.rows(
        "select cluster, from_day::varchar, to_day::varchar, department from organisation_history"
    ) == [
        ("c1", None, "2025-10-03", "science"),
        ("c1", "2025-10-04", None, "arts"),
        ("c2", None, None, "science"),
    ]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (move("user = 'ann'", "parent = 'bio'", "2025-07-01"), "give user and group"),
        (move("user = 'ann'", "group = 'bio'", "2025-07-01") * 2, "'ann' moves 2 times on 2025-07-01"),
        (
            TREE + move("unit = 'life'", "parent = 'bio'", "2025-07-01"),
            "from 2025-07-01 on, a unit lies below itself",
        ),
    ],
    ids=["keys", "twice", "loop"],
)
def test_a_move_that_cannot_be_is_refused(centre, settings, cause):
    with pytest.raises(WrongCallError, match=cause):
        centre.configure(settings)


@pytest.fixture
def two_groups(centre):
    centre.configure(PRICES + TREE + budget(400) + budget(300, "life") + budget(200, "bio"))
    return centre.add(
        *daily("2025-10-01", 31),
        *daily("2025-11-01", 30, 2000, hours=2),
        *daily("2025-10-01", 10, 3000, Account="bio", User="zed"),
        job(1, "2025-11-02", Account="bio", User="zed"),
    )


def visible(path):
    return re.sub(
        r"(?s)<script.*?</script>|<pre>.*?</pre>|<style>.*?</style>|<[^>]*>|\n", " ", Path(path).read_text()
    )


def test_the_report_holds_the_period_before_and_has_the_burn_down(two_groups):
    two_groups.do("report", "--from", "2025-11-01", "--to", "2025-11-30")
    text = " ".join(visible("report.html").split())
    assert ReportFile().sums("usage", "cost", "group") == {"lab": 120 + 62, "bio": 2 + 20}
    assert "400.00 182.00 218.00 3.93 runs out 2026-01-25" in text
    assert "lab, in EUR, 2025-10-01 to 2026-09-30, runs out on 2026-01-25" in text


def test_a_groups_or_departments_page_has_only_its_own_budgets_and_people(two_groups):
    two_groups.do("report", "--per", "department")
    two_groups.do("report", "--per", "group")
    for name, own, foreign in [
        ("life", ["zed", "300.00", "200.00"], ["ann", "science", "400.00"]),
        ("science", ["ann", "400.00"], ["zed", "bio", "life"]),
        ("bio", ["zed", "200.00"], ["ann", "300.00", "400.00"]),
    ]:
        words = set(re.findall(r"[\w.]+", ReportFile(f"report-{name}.html").everything()))
        assert words >= set(own) and not words & set(foreign), name


def test_an_export_for_a_group_has_only_its_rows(two_groups):
    for table, count in [
        ("jobs", 11),
        ("job_gpus", 11),
        ("charges", 22),
        ("invoice_lines", 4),
        ("budgets", 1),
    ]:
        two_groups.do("export", table, "--group", "bio", "--output", "rows.csv")
        with Path("rows.csv").open() as file:
            assert len(list(csv.DictReader(file))) == count, table
    assert "no one group's" in two_groups.run("export", "usage_by_user", "--group", "bio").err
    two_groups.do("export", "charges", "--pseudonymise", "--output", "rows.csv")
    assert ",EUR," in Path("rows.csv").read_text() and "zed" not in Path("rows.csv").read_text()


def test_a_mistyped_group_gets_the_nearest_that_has_a_budget(centre):
    centre.configure(PRICES + budget(100)).add(*daily("2025-11-01", 2))
    assert "No budget has the group 'lba'. The nearest is 'lab'." in centre.do("budget", "--group", "lba").err
