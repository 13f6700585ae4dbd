"""Closed months, adjustments and credits."""

import getpass
import shutil
import tarfile
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest

from billing import PRICES, daily, job
from helpers import ROOT, export_text

ADJUSTMENTS = """
    select month, usage_month, group_name, cause, amount, job_ids from invoice_lines where kind = 'adjustment' order by all
"""
BOOK = Path("warehouse/raw/_billing")
MOVE = "[[groups.moves]]\nuser = 'ann'\ngroup = 'bio'\nfrom_day = 2025-11-30\n"


@pytest.fixture
def november(centre):
    """Closed, at 30 days of 2 EUR."""
    centre.add(*daily("2025-11-01", 31)).do("close", "2025-11")
    return centre


def book_files():
    return {path: path.read_bytes() for path in BOOK.rglob("*") if path.is_file()}


def every_form(centre):
    forms = [
        centre.do("invoice", "2025-11", "--format", name).out
        for name in ("table", "json", "csv", "html", "focus")
    ]
    centre.do("invoice", "2025-11", "--output", "invoice.xlsx")
    return [*forms, Path("invoice.xlsx").read_bytes()]


def test_closing_numbers_the_invoices_and_closing_twice_changes_nothing(centre):
    centre.add(*daily("2025-11-01", 31), job(1, "2025-11-30T23:00:00", 2, Account="bio"))
    assert centre.lines("2025-11", "is_draft", "invoice_number") == [(True, None)] * 4
    closed = centre.do("close", "2025-11").out
    assert "2025-11-001  bio      2.00  EUR" in closed and "2025-11-002  lab     60.00  EUR" in closed
    assert set(centre.lines("2025-11", "is_draft", "invoice_number")) == {
        (False, "2025-11-001"),
        (False, "2025-11-002"),
    }
    stored, published = book_files(), Path("warehouse/jobledger.duckdb").stat().st_mtime_ns
    assert "already closed" in centre.do("close", "2025-11", "--force").out
    assert (book_files(), Path("warehouse/jobledger.duckdb").stat().st_mtime_ns) == (stored, published)
    assert centre.rows("select month, closed_by, is_forced from closings") == [
        ("2025-11", getpass.getuser(), False)
    ]


@pytest.mark.parametrize(
    ("month", "days", "settings", "cause"),
    [
        pytest.param(f"{date.today().year + 1}-01", range(31), PRICES, "It is not over", id="not-over"),
        pytest.param("2025-11", [*range(9), *range(11, 31)], PRICES, "2025-11-10 to 2025-11-11", id="gap"),
        pytest.param("2025-11", range(20), PRICES, "2025-11-21 to 2025-11-30", id="data-ends-early"),
        pytest.param("2025-12", range(30), PRICES, "2025-12-01 to 2025-12-31", id="data-ends-before"),
        pytest.param("2024-11", range(31), PRICES, "All its days are missing", id="before-the-data"),
        pytest.param(
            "2025-11",
            range(31),
            "[[cost.rates]]\ncpu_hour = 1",
            "no rate for its GPUs (30 runs",
            id="unpriced",
        ),
        pytest.param("2025-11", range(31), "", "no rates", id="no-rates"),
    ],
)
def test_a_month_is_refused_with_the_cause_and_force_is_recorded(centre, month, days, settings, cause):
    centre.configure(settings).add(*(daily("2025-11-01", 31)[day] for day in days))
    refused = centre.run("close", month)
    assert refused.status == 1 and cause in refused.err and not book_files()
    centre.do("close", month, "--force")
    [(is_forced, overridden)] = centre.rows("select is_forced, overridden from closings")
    assert is_forced and cause in " ".join(overridden)


def test_a_last_day_that_was_exported_while_it_lasted_is_refused(centre):
    running = job(1, "2025-11-30T12:30:00") | {"State": "RUNNING", "End": "Unknown"}
    assert (
        "with jobs still running" in centre.add(*daily("2025-11-01", 30), running).run("close", "2025-11").err
    )
    assert (
        "If it was exported on that day"
        in centre.add(job(1, "2025-11-30T12:30:00", 2)).do("close", "2025-11").err
    )


def test_a_late_record_is_an_adjustment_in_the_next_month_and_run_says_so(november):
    sent = every_form(november)
    Path("late.txt").write_text(export_text(job(7, "2025-11-15", 210)))
    assert "(late record, 1 run): lab gets an adjustment of +420.00 EUR on its invoice for 2025-12" in (
        november.do("run", "--sacct", "late.txt").err
    )
    assert november.rows(ADJUSTMENTS) == [("2025-12", "2025-11", "lab", "late record", 420, ["7"])]
    assert "1 run: job 7" in november.do("invoice", "2025-12").out
    assert every_form(november) == sent


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        pytest.param(
            lambda centre: centre.configure(PRICES.replace("gpu_hour = 2", "gpu_hour = 2.5")),
            [("lab", "rate changed", 15)],
            id="rate",
        ),
        pytest.param(lambda centre: centre.configure(""), [("lab", "rate changed", -60)], id="no-rates"),
        pytest.param(
            lambda centre: centre.configure(PRICES + MOVE),
            [("bio", "moved", 2), ("lab", "moved", -2)],
            id="move",
        ),
        pytest.param(
            lambda centre: centre.add(job(1004, "2025-11-05T12:00:00", 3)),
            [("lab", "record changed", 4)],
            id="record",
        ),
        pytest.param(
            lambda centre: centre.do("forget", "export-2.txt"), [("lab", "record removed", -60)], id="forget"
        ),
        pytest.param(lambda centre: centre.do("run", "--full"), [], id="full"),
    ],
)
def test_a_closed_invoice_never_changes(november, change, expected):
    sent = every_form(november)
    change(november)
    assert [row[2:5] for row in november.rows(ADJUSTMENTS)] == expected
    assert every_form(november) == sent


def test_a_backup_of_the_manifest_and_raw_has_the_invoices_and_credits(november):
    november.do("credit", "--group", "lab", "--amount", "5", "--reason", "outage")
    sent, draft = every_form(november), november.lines("2025-12")
    Path("warehouse").rename("lost")
    shutil.copytree("lost/raw", "warehouse/raw")
    shutil.copy("lost/manifest.json", "warehouse")
    november.ledger.publish()
    assert (every_form(november), november.lines("2025-12")) == (sent, draft)


def test_an_adjustment_is_billed_once_and_skips_closed_months(november):
    november.add(job(7, "2025-11-15")).do("close", "2025-12", "--force")
    november.do("close", "2026-02", "--force")
    november.add(job(7, "2025-11-15", 4), job(8, "2026-02-02"))
    assert november.rows(ADJUSTMENTS) == [
        ("2025-12", "2025-11", "lab", "late record", 2, ["7"]),
        ("2026-01", "2025-11", "lab", "record changed", 6, ["7"]),
        ("2026-03", "2026-02", "lab", "late record", 2, ["8"]),
    ]
    assert november.rows(
        "select closed_in, billed_before, amount from adjustments where job_id = '7' order by 1"
    ) == [
        ("2025-12", 0, 2),
        (None, 2, 6),
    ]


def test_usage_that_gets_a_price_after_a_forced_close_is_no_late_record(centre):
    centre.configure(PRICES.replace("gpu_hour", "gpu_model = 'h100'\ngpu_hour")).add(job(1, "2025-11-03"))
    centre.do("close", "2025-11", "--force")
    assert centre.configure(PRICES).rows(ADJUSTMENTS) == [
        ("2025-12", "2025-11", "lab", "rate changed", 2, ["1"])
    ]


def test_closing_builds_only_its_own_days_again(centre):
    centre.configure("range_records = 100\n" + PRICES).add(*daily("2025-07-01", 160))
    centre.do("close", "2025-07")
    before = {path.name for path in Path("warehouse/cache").glob("adjustments-*")}
    centre.do("close", "2025-11")
    after = {path.name for path in Path("warehouse/cache").glob("adjustments-*")}
    assert len(after) >= 6 and 0 < len(after - before) <= 3


def test_a_credit_says_why_who_and_when_in_the_month_after_the_last_closed_one(november, monkeypatch):
    monkeypatch.setenv("SUDO_USER", "root2")
    november.do("credit", "--group", "lab", "--amount", "1.50", "--reason", "bad node", "--job", "1003")
    [line] = [line for line in november.json("invoice", "2025-12") if line["kind"] == "credit"]
    assert (line["amount"], line["unit"], line["job_ids"]) == (Decimal("-1.5"), "EUR", ["1003"])
    [(day,)] = november.rows("select strftime(timezone('UTC', given_at), '%Y-%m-%d') from credits")
    assert line["description"].startswith(f"Credit: bad node (given by root2 on {day}")
    november.do("close", "2025-12", "--force")
    november.do("credit", "--group", "lab", "--amount", "3", "--reason", "again")
    assert november.rows(
        "select month, amount, is_draft from invoice_lines where kind = 'credit' order by 1"
    ) == [
        ("2025-12", Decimal("-1.5"), False),
        ("2026-01", -3, True),
    ]


def test_a_credit_that_cannot_be_meant_is_refused(november):
    stored = book_files()
    for change, cause in [
        (["--group", "lba"], "did you mean 'lab'"),
        *(
            (["--amount", amount], "a positive number")
            for amount in ("-5", "0", "0.00", "1,50", "1.005", "nan", "1e3", ".")
        ),
        (["--reason", " "], "say why"),
        (["--job", "99"], "no charge for job 99"),
        (["--unit", "USD"], "is charged in 'EUR'"),
        (["--month", "2025-11"], "is closed"),
    ]:
        refused = november.run("credit", "--group", "lab", "--amount", "5", "--reason", "outage", *change)
        assert refused.status and cause in refused.err, change
    assert book_files() == stored


def test_before_any_closing_a_credit_goes_to_the_last_month_with_charges(centre):
    given = centre.add(*daily("2025-10-30", 4)).do(
        "credit", "--group", "lab", "--amount", "1", "--reason", "x"
    )
    assert "for 2025-11" in given.out and "--month names another" in given.err


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("name", "harm"),
    [
        ("000001/lines.parquet", flip_a_byte),
        ("000001/runs.parquet", flip_a_byte),
        ("000001/runs.parquet", Path.unlink),
        ("000001/entry.json", lambda path: path.write_text(path.read_text().replace("false", "true"))),
        ("000002/entry.json", lambda path: path.write_text(path.read_text().replace("5.00", "500"))),
        ("000001", shutil.rmtree),
        ("000002", shutil.rmtree),
    ],
)
def test_harm_to_the_book_is_named_and_publishes_nothing(november, name, harm):
    november.do("credit", "--group", "lab", "--amount", "5", "--reason", "outage")
    sent = november.lines("2025-11")
    harm(BOOK / name)
    checked, rebuilt = november.run("status", "--verify"), november.run("close", "2025-12", "--force")
    assert checked.status == 1 and f"DAMAGED: {(BOOK / name).absolute()}" in checked.out
    assert rebuilt.status == 1 and "put it back from a backup" in rebuilt.err
    assert november.lines("2025-11") == sent


def test_restore_takes_back_the_last_load_and_not_the_closing(november):
    november.add(job(7, "2025-11-15")).do("close", "2025-12", "--force")
    november.do("restore")
    assert [(row[0], row[4]) for row in november.rows(ADJUSTMENTS)] == [("2025-12", 2), ("2026-01", -2)]
    shutil.rmtree(BOOK / "000002")
    assert "DAMAGED" in november.run("status").out


@pytest.mark.parametrize(
    ("step", "is_closed"),
    [
        ("store.book.move_into_place", False),
        ("store.book.save_manifest", True),
        ("billing.tables.publish", True),
    ],
)
def test_a_closing_that_is_stopped_has_happened_whole_or_not_at_all(centre, monkeypatch, step, is_closed):
    def stop(*_, **__):
        raise KeyboardInterrupt

    centre.add(*daily("2025-11-01", 31)).rows("select 1")
    with monkeypatch.context() as patched:
        patched.setattr(f"jobledger.{step}", stop)
        assert centre.run("close", "2025-11").status == 1
    assert ("already closed" in centre.do("close", "2025-11").out) == is_closed
    assert centre.rows(
        "select is_draft, sum(amount) from invoice_lines where month = '2025-11' group by 1"
    ) == [(False, 60)]
    assert [path.name for path in BOOK.iterdir()] == ["000001"]


def test_a_warehouse_of_the_first_release_can_be_closed(cli):
    with tarfile.open(ROOT / "tests" / "releases" / "e9ec0cc.tar.xz") as packed:
        packed.extractall(filter="data")
    assert "`jobledger run` adds what this needs" in cli("invoice", "2025-06").err
    assert cli("close", "2025-06", "--force").status == 0
    assert "Invoice 2025-06-001" in cli("invoice", "2025-06").out


def test_close_writes_amounts_as_an_invoice_does(centre):
    """30 days of 100 GPU-hours at 2 EUR."""
    centre.add(*daily("2025-11-01", 31, AllocTRES="cpu=4,gres/gpu:a100=100,gres/gpu=100,node=1"))
    assert " 6,000.00  EUR" in centre.do("close", "2025-11").out
    assert "The nearest is 'lab'." in centre.do("invoice", "2025-11", "--group", "lba").err
