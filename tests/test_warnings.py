"""Each thing is said once, and no file goes unnamed without a word on where to find it."""

import pytest

from helpers import export_text, smi_text
from jobledger.ingest.remarks import FAILURE, WARNING, Remark, said_once
from logs import plain


def warned(text, *names):
    return [Remark(WARNING, f"/in/{name}.txt", text) for name in names]


@pytest.mark.parametrize(
    ("remarks", "expected"),
    [
        pytest.param([], [], id="nothing"),
        pytest.param(
            warned("it is odd; fix it", "a", "a"), ["Warning: /in/a.txt: it is odd; fix it"], id="one"
        ),
        pytest.param(
            warned("it is odd; fix it", "a", "ab/c"),
            ["Warning: 2 files in /in (a.txt, ab/c.txt): each is odd; fix it"],
            id="same-text",
        ),
        pytest.param(
            warned("odd", *"abcdefg"),
            ["Warning: 7 files in /in (a.txt, b.txt, c.txt, d.txt, e.txt and 2 more): odd", "See all."],
            id="many-files",
        ),
        pytest.param(
            [
                Remark(FAILURE, "/in/a.txt", "no id. Do this"),
                *warned("other", "b"),
                *warned("no end. Do this", "c"),
            ],
            [
                "Cannot read /in/a.txt: no id",
                "Warning: /in/c.txt: no end",
                "  For these 2: Do this",
                "Warning: /in/b.txt: other",
            ],
            id="same-advice",
        ),
        pytest.param(
            warned("3 rows: too long", "a") + warned("9 rows: too long", "b"),
            ["Warning: /in/a.txt: 3 rows", "Warning: /in/b.txt: 9 rows", "  For these 2: too long"],
            id="only-counts-differ",
        ),
        pytest.param(
            [Remark(WARNING, "pull:east", "late"), Remark(WARNING, "pull:west", "late")],
            ["Warning: 2 sources (pull:east, pull:west): late"],
            id="no-files",
        ),
    ],
)
def test_what_is_said(remarks, expected):
    assert said_once(remarks, where_all_are="See all.") == expected


def test_many_findings_keep_their_count_and_their_advice():
    remarks = [each for number in range(25) for each in warned(f"{number} rows; fix it", number)]
    lines = said_once(remarks, where_all_are="See all.")
    assert lines[10:] == ["  And 15 more like these.", "  For these 25: fix it", "See all."]


def test_many_failures_hide_no_warning():
    remarks = [Remark(FAILURE, f"/in/{number}", f"fault {number}") for number in range(23)] + warned(
        "odd", "a"
    )
    lines = said_once(remarks, where_all_are="See all.")
    assert lines[20:] == ["Cannot read 3 more, for other reasons.", "Warning: /in/a.txt: odd", "See all."]


def test_nothing_is_cut_that_is_listed_nowhere_else():
    assert said_once(warned("odd", *"abcdef")) == [
        "Warning: 6 files in /in (a.txt, b.txt, c.txt, d.txt, e.txt, f.txt): odd"
    ]


def test_a_run_gives_the_export_command_once_and_status_names_every_file(cli, ledger):
    for number in range(7):
        ledger.write(export_text({"JobID": f"1{number}"}, without=["Submit"]), f"in/{number}.txt")
    ledger.write(export_text({}, without=["AllocTRES"]), "in/old.txt")
    for number in range(25):
        ledger.write(smi_text([number]), f"in/smi-{number}.csv")
    first = cli("run", "--sacct", "in", "--timezone", "UTC").err
    assert "(0.txt, 1.txt, 2.txt, 3.txt, 4.txt and 2 more): each has no column Submit" in first
    assert "old.txt: it has no column AllocTRES" in first
    assert "Cannot read 25 files" in first
    assert [first.count(text) for text in ("sacct -a", "give it with --monitor", "status --files")] == [
        1,
        1,
        1,
    ]
    assert "no column" not in cli("run", "--sacct", "in").err
    listed = cli("status", "--files").out
    assert [listed.count(text) for text in ("sacct -a", "no column Submit", "in/smi-")] == [1, 7, 25]


def test_a_command_without_a_warehouse_says_it_once_too(cli, ledger):
    ledger.write(plain(), "paper/slurm-1001.out")
    one, two, three = (
        ledger.write(export_text({"JobID": f"1{number}"}, without=["Submit"])) for number in range(3)
    )
    said = cli("statement", "paper", "--sacct", one, "--sacct", two, three).err
    assert (said.count("sacct -a"), said.count("2 files")) == (1, 1)
    assert f"{three}: it looks like a sacct export; give it with --sacct" in said


def test_a_query_about_full_disks_gets_its_own_error(cli, lab):
    done = cli("sql", "select 'disk is full', typo from jobs", "--warehouse", lab.warehouse.root)
    assert ("typo" in done.err, "make room" in done.err) == (True, False)
