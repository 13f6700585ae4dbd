"""Tables with one row per job, and the mappings that are printed for them."""

import csv
import random
import tomllib
from contextlib import suppress
from datetime import datetime, timedelta

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from helpers import SHARED, Ledger, needs_shared
from jobledger.errors import UnreadableFileError
from jobledger.ingest.mend import mend
from jobledger.ingest.signs import owner_of
from jobledger.sources.registry import SOURCES
from jobledger.sources.tables.cells import Cells
from jobledger.sources.tables.draft import draft_lines
from jobledger.sources.tables.mapping import TableMapping
from jobledger.store.manifest import load_manifest, part_path
from test_fuzzing import FILES_PER_ROUND, ROUNDS, damaged

TRACES = SHARED / "public" / "traces"
FIELDS = ["job_id", "user", "submit", "start", "end", "cpus", "gpus"]
PLAIN = {"columns": {name: name for name in FIELDS}}
HEADER = ",".join(FIELDS) + "\n"
# 4 and 3.75 CPU-hours; 2 and 1.5 GPU-hours.
FIRST = "7,Jörg,2025-06-13 09:00:00,2025-06-13 10:00:00,2025-06-13 11:00:00,4,2\n"
SECOND = "pod_a,bob,2025-06-02 21:00:00,2025-06-02 22:30:00,2025-06-03 00:00:00,2.5,1\n"
TEXT = HEADER + FIRST + SECOND


def mapped(ledger, mapping=PLAIN, **settings):
    return ledger.configure(tables={"mappings": {"own": mapping}}, **settings)


def load(ledger, content, name="jobs.csv"):
    return ledger.read("tables", ledger.write(content, name), timezone="UTC")


def stored(ledger, table, *names):
    """Raw rows, which spares a build."""
    parts = [part for part in load_manifest(ledger.warehouse).parts if part.table == table]
    rows = [row for part in parts for row in pq.read_table(part_path(ledger.warehouse, part)).to_pylist()]
    return [tuple(row[name] for name in names) for row in rows]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def drafted(*paths):
    return tomllib.loads("\n".join(line for path in paths for line in draft_lines(path, set())[1]))


@needs_shared
def test_printed_mappings_give_the_answers_of_the_published_traces(ledger):
    answers = list(csv.DictReader((TRACES / "expected.csv").read_text().splitlines()))
    settings = drafted(*(TRACES / answer["file"] for answer in answers))
    for name, mapping in settings["tables"]["mappings"].items():
        mapping["columns"].pop("cluster", None)
        mapping["constants"] = {"cluster": name}
    ledger.configure(**settings).read("tables", *(TRACES / answer["file"] for answer in answers))
    assert ledger.rows("from rejects") == []
    for answer in answers:
        where = f"where cluster = '{answer['file'].removesuffix('.csv')}'"
        assert ledger.value(
            f"select count(*) from jobs {where} and started_at is not null and elapsed_seconds >= 0"
        ) == int(answer["runs"])
        for name in filter(answer.get, ("cpu_hours", "gpu_hours")):
            for table in ("jobs", "usage_daily"):
                assert ledger.value(f"select sum({name}) from {table} {where}") == pytest.approx(
                    float(answer[name]), abs=1e-4
                )
    # SOURCES.md has both ways to count shared GPUs. A GPU of unknown model is half an H200.
    pods = ledger.rows(
        "select sum(gpu_hours), 2 * sum(h200_hours) from jobs where cluster = 'alibaba-2023-pods'"
    )
    assert pods == [pytest.approx((41878.7947, 35287.3624), abs=1e-4)]
    assert [
        text for (text,) in ledger.rows("select message from notices") if "export" in text or "sacct" in text
    ] == []


GERMAN = (
    "Jobs im Juni\n\n;;;;;;\nJob ID;User;Submit;Start;End;CPUs;GPUs\n"
    "7;Jörg;13.06.2025 09:00;13.06.2025 10:00;13.06.2025 11:00;4;2\n;;;;;;\n"
    "pod_a;bob;02.06.2025 21:00;02.06.2025 22:30;03.06.2025 00:00;2,5;1\n"
)
AMERICAN = (
    HEADER + '7.0,Jörg,6/13/25 9:00 AM,6/13/25 10:00 AM,6/13/25 11:00 AM,4.0,"2"\n'
    "pod_a, bob, 6/2/25 9:00 PM, 6/2/25 10:30 PM, 6/3/25 12:00 AM, 2.5, 1\n"
)
JOINED = HEADER + FIRST + "job_id,user,submit,start,end,gpus,cpus\n" + SECOND.replace("2.5,1", "1,2.5")
TYPED = [
    FIELDS,
    [7, "Jörg", *(datetime(2025, 6, 13, hour) for hour in (9, 10, 11)), 4, 2],
    ["pod_a", "bob", datetime(2025, 6, 2, 21), datetime(2025, 6, 2, 22, 30), datetime(2025, 6, 3), 2.5, 1],
]


@pytest.mark.parametrize(
    "form",
    [
        pytest.param(TEXT, id="plain"),
        pytest.param(GERMAN.replace("\n", "\r\n").encode("utf-8-sig"), id="german-excel"),
        pytest.param(AMERICAN, id="american-excel"),
        pytest.param(TEXT.replace(",", "\t").encode("utf-16"), id="utf-16-tabs"),
        pytest.param(JOINED, id="joined-in-another-order"),
        "workbook",
        "parquet",
    ],
)
def test_a_table_is_the_same_however_it_is_saved(ledger, form):
    path = ledger.write(form, "jobs.dat")
    if form == "workbook":
        workbook(path, Notes=[["From the old cluster"]], A=[["June"], [], *TYPED[:2]], B=TYPED[::2])
    elif form == "parquet":
        columns = dict(zip(FIELDS, map(list, zip(*TYPED[1:], strict=True)), strict=True))
        pq.write_table(pa.table(columns | {"job_id": ["7", "pod_a"]}), path)
    assert owner_of(str(path), "jobs", SOURCES[0].claims) == "tables"
    assert drafted(path)["tables"]["mappings"]["jobs"]["columns"].keys() == set(FIELDS)
    [file] = mapped(ledger).read("tables", path).opened
    assert (file.reject_count, len(file.messages)) == (0, form == "workbook")
    assert stored(
        ledger, "table_runs", "job_id", "user_name", "start_seconds", "end_seconds", "cpus", "gpus"
    ) == [
        ("7", "Jörg", 1749808800, 1749812400, 4, 2),
        ("pod_a", "bob", 1748903400, 1748908800, 2.5, 1),
    ]


def test_letters_of_another_encoding_are_reported_and_cost_no_row(ledger):
    [file] = mapped(ledger).read("tables", ledger.write(GERMAN.encode("cp1252"))).opened
    [message] = file.messages
    assert (file.record_count, message.partition(",")[0]) == (2, "1 row")
    assert "line 5" in message and "not UTF-8" in message


@pytest.mark.parametrize(
    ("row", "advice"),
    [
        ("1,a,,01/02/2025 10:00,01/03/2025 10:00,1,1", "set day_first"),
        ('1,a,,2025-06-02 10:00:00,2025-06-02 11:00:00,"1,024",1', "set decimal_mark"),
        ("1,a,,1749808800,1749812400,1,1", "set units.time"),
    ],
)
def test_what_has_two_readings_refuses_the_file_and_names_the_setting(ledger, row, advice):
    [file] = load(mapped(ledger), HEADER + row).opened
    assert file.status == "failed"
    assert "line 2" in file.messages[0]
    assert advice in file.messages[0]


def test_bad_rows_are_rejected_one_by_one_and_kept(ledger):
    bad = [
        FIRST.replace("11:00:00", "09:30:00"),
        FIRST.replace(",4,", ",four,"),
        FIRST.replace(",2\n", ",-1\n"),
        FIRST.replace("Jörg", '"Jörg'),
        FIRST.replace("Jörg", "J,org"),
        FIRST[:30] + "\n",
        "Total,,,,,6,3\n",
        "From the old cluster,,,,,,\n",
    ]
    [file] = load(mapped(ledger), HEADER + "".join(bad) + SECOND).opened
    assert (file.record_count, sorted(stored(ledger, "rejects", "line"))) == (
        1,
        [(line,) for line in range(2, 10)],
    )
    assert len(stored(ledger, "table_rows", "cells")) == 10


@pytest.mark.parametrize(
    ("read", "text", "settings", "expected"),
    [
        ("duration", "1-02:03:04", {}, 93784),
        ("duration", "1 days 02:03:04", {}, 93784),
        ("duration", "2h 30m", {}, 9000),
        ("duration", "1.5", {"units": {"duration": "hours"}}, 5400),
        ("duration", "01:30", {"units": {"duration": "minutes"}}, 5400),
        ("time", "45821.5", {"units": {"time": "excel"}}, (1749816000, True)),
        ("time", "1749816000000", {"units": {"time": "milliseconds"}}, (1749816000, False)),
        ("time", "0", {"units": {"time": "seconds"}}, None),
        ("time", "12", {"units": {"time": "hours"}, "origin": "2025-06-13T00:00:00Z"}, (1749816000, False)),
        ("time", "2025-06-13 20:00:00+08:00", {}, (1749816000, False)),
        ("size", "2G", {}, 2**31),
        ("count", "1,234.5", {}, 1234.5),
        ("job_id", "1.11922E+13", {}, "11192200000000"),
        ("job_id", "123.0", {}, "123"),
        ("job_id", "123,000", {}, "123000"),
        ("state", "3.0", {"states": {"3": "completed"}}, "COMPLETED"),
        (
            "tres",
            "1=4,2=1,1001=2",
            {"tres_names": {"1001": "gres/gpu:v100"}},
            (4, None, 2**20, None, "gres/gpu:v100=2"),
        ),
    ],
)
def test_cells(read, text, settings, expected):
    assert getattr(Cells(TableMapping(**PLAIN, **settings)), read)(read, text) == expected


def test_runs_reach_waits_charges_and_the_story_of_a_job(ledger, cli):
    cost = {"currency": "EUR", "rates": [{"gpu_model": "a100", "gpu_hour": 2}, {"cpu_hour": 1}]}
    mapping = PLAIN | {"constants": {"cluster": "old", "gpu_model": "a100", "account": "lab"}}
    never = "9,bob,2025-06-02 21:00:00,,2025-06-02 22:00:00,8,8\n"
    # Half past two comes twice, and this ends at the second quarter past.
    night = "10,bob,2025-10-26 02:00:00,2025-10-26 02:30:00,2025-10-26 02:15:00,4,0.5\n"
    load(mapped(ledger, mapping | {"timezone": "Europe/Berlin"}, cost=cost), TEXT + never + night)
    assert ledger.rows(
        "select job_id, array_job_id, wait_seconds, cpu_hours, gpu_hours from jobs order by all"
    ) == [
        ("10", None, 1800, 3, 0.75),
        ("7", None, 3600, 4, 2),
        ("9", None, None, 0, 0),
        ("pod_a", None, 5400, 3.75, 1.5),
    ]
    assert ledger.rows("select distinct gpu_model from job_gpus") == [("a100",)]
    assert ledger.value("select sum(amount) from charges") == 10.75 + 2 * (2 + 1.5 + 0.75 / 2)
    story = cli("job", "pod_a")
    assert (story.status, "bob" in story.out, "sacct" in story.out) == (0, True, False)


def test_overlapping_files_count_nothing_twice_in_any_number_of_ranges(ledger):
    def rows(numbers, end="2025-06-13 11:00:00"):
        return "".join(
            f"job-{each},ann,2025-06-13 09:00:00,2025-06-13 10:00:00,{end},1,1\n" for each in numbers
        )

    alike, waiting = FIRST.removeprefix("7"), "job-30,ann,2025-06-13 09:00:00,,,1,1\n"
    mapped(ledger, range_records=32)
    load(ledger, first := HEADER + rows(range(10)) + alike * 2)
    load(ledger, first + alike + rows(range(10, 20)) + rows([20], end="") + waiting)
    assert len(stored(ledger, "table_runs", "line")) == 25
    [file] = load(ledger, HEADER + alike * 2 + rows([*range(15, 40), 39]), "later.csv").opened
    assert "1 row with the id, times and size of another" in file.messages[0]
    assert ledger.totals() == (43, 40 + 3 * 2, 40 + 3 * 4)
    assert ledger.value("select count(distinct id_range) from jobs") > 1


def test_sacct_outranks_a_table_of_the_same_jobs(ledger):
    mapped(ledger).add({"JobIDRaw": "7"}, {"JobID": "8_1", "JobIDRaw": "9"}, timezone="UTC")
    row = ",ann,,2025-06-02 10:00:00,2025-06-02 11:00:00,1,1\n"
    load(ledger, HEADER + "".join(job_id + row for job_id in ("7", "8_1", "8_2")))
    assert ledger.rows("select job_id, source from jobs order by all") == [
        ("7", "sacct"),
        ("8_1", "sacct"),
        ("8_2", "table"),
    ]


def test_a_corrected_mapping_applies_although_the_file_is_gone(ledger):
    load(mapped(ledger), TEXT)
    (ledger.folder / "jobs.csv").unlink()
    mapped(ledger, PLAIN | {"scales": {"gpus": 4}}).read("tables")
    assert stored(ledger, "table_runs", "gpus") == [(8,), (4,)]
    mapped(ledger, {"columns": PLAIN["columns"] | {"gpus": "typo"}}).read("tables")
    assert stored(ledger, "table_runs", "gpus") == [(8,), (4,)]
    assert "lacks 'typo'" in load_manifest(ledger.warehouse).files[0].messages[0]


@pytest.mark.parametrize("table", ["table_rows", "table_runs"])
def test_a_lost_part_is_stored_again(ledger, table):
    load(mapped(ledger), TEXT)
    next((ledger.warehouse.raw / table).glob("*.parquet")).unlink()
    mend(ledger.warehouse, ledger.settings, SOURCES, verify=True)
    assert (len(stored(ledger, "table_rows", "line")), stored(ledger, "table_runs", "gpus")) == (
        3,
        [(2,), (1,)],
    )


def test_nothing_counts_until_the_printed_mapping_is_in_the_settings(ledger, cli):
    path = ledger.write(TEXT.replace("user", 'us"er\x1b'), "jobs.csv")
    first = cli("run", "--jobs", path)
    assert (first.status, ledger.rows("from jobs")) == (1, [])
    toml = first.err[first.err.index("# A mapping") :].partition("\n\n")[0]
    ledger.configure(**tomllib.loads(toml)).read("tables", path)
    assert ledger.totals() == (2, 3.5, 7.75)


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_damaged_tables(tmp_path, seed):
    dice, ledger = random.Random(seed), Ledger(tmp_path)
    book = workbook(tmp_path / "book.xlsx", A=[*TYPED, [timedelta(2)]]).read_bytes()
    pq.write_table(pa.table({"job_id": [1], "duration": [timedelta(1)]}), tmp_path / "table.parquet")
    seeds = [text.encode() for text in (TEXT, GERMAN, AMERICAN, JOINED)] + [
        book,
        (tmp_path / "table.parquet").read_bytes(),
    ]
    seeds += [
        b"".join(path.read_bytes().splitlines(True)[:12]) for path in sorted(TRACES.glob("*.csv")) if seed
    ]
    mappings = {"plain": PLAIN}
    for number in range(FILES_PER_ROUND):
        path = ledger.write(damaged(dice, dice.choice(seeds)), f"tables/{number}.csv")
        with suppress(UnreadableFileError):
            [(name, mapping)] = drafted(path)["tables"]["mappings"].items()
            if "duration" in mapping["columns"] or {"start", "end"} <= mapping["columns"].keys():
                mappings[name] = mapping
    ledger.configure(tables={"mappings": mappings}).read(
        "tables", tmp_path / "tables", cluster="c1"
    ).publish()
    assert ledger.value("select count(*) from jobs") > 0
