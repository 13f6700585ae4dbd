"""Exports and monitor files that were saved as workbooks or as Parquet."""

import re
from datetime import datetime, timedelta

import openpyxl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from helpers import LAB, Ledger, export_text, smi_text
from jobledger.sources.monitor.reader.monitor_file import read_monitor_file
from jobledger.sources.sacct.reader.export import read_sacct
from test_job_tables import workbook

USE = (
    "select run_id, used_cpu_seconds, peak_memory_bytes, time_limit_seconds from job_efficiency order by all"
)


def typed(text):
    """As a spreadsheet reads a cell: the step 123.0 becomes the number 123."""
    if re.fullmatch(r"\d+(\.\d+)?", text):
        return float(text)
    if re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:]+", text):
        return datetime.fromisoformat(text)
    if found := re.fullmatch(r"(\d\d):(\d\d):(\d\d)", text):
        return timedelta(hours=int(found[1]), minutes=int(found[2]), seconds=int(found[3]))
    return text or None


def test_the_labs_export_as_a_workbook_gives_the_same_tables(ledger, lab, tmp_path):
    header, *lines = [line.split("|") for line in (LAB / "full.txt").read_text().splitlines()]
    sound = [line for line in lines if len(line) == len(header)]
    text = Ledger(tmp_path / "text")
    text.load(text.write("".join("|".join(line) + "\n" for line in [header, *sound])))
    ledger.load(
        workbook(
            tmp_path / "x.xlsx", Jobs=[["October"], [], header, *(list(map(typed, line)) for line in sound)]
        )
    )
    assert ledger.rows("from rejects") == []
    # The spreadsheet has changed the names 007 and =cmd().
    names = ("(select * exclude (job_name) from jobs)", "job_gpus", "usage_daily")
    assert ledger.tables(*names) == text.tables(*names)
    assert ledger.rows(USE) == text.rows(USE)


def test_a_raw_part_loads_as_an_export(ledger, lab):
    ledger.load(*(lab.warehouse.raw / "sacct_jobs").glob("*.parquet"))
    assert ledger.tables() == lab.tables()


@pytest.mark.parametrize("form", ["parquet", "one-column", "split-at-commas"])
def test_other_forms_of_an_export(ledger, form):
    path = ledger.write(text := export_text({}, {"JobID": "8_4"}))
    [expected] = read_sacct(path, None, 1)
    if form == "parquet":
        pq.write_table(pa.csv.read_csv(path, parse_options=pa.csv.ParseOptions(delimiter="|")), path)
    else:
        workbook(path, A=[[line] if form == "one-column" else line.split(",") for line in text.splitlines()])
    [found] = read_sacct(path, None, 1)
    assert found.jobs.to_pylist() == expected.jobs.to_pylist()


@pytest.mark.parametrize("form", ["parquet", "xlsx"])
def test_a_monitor_file_gives_the_same_samples(ledger, form):
    text = smi_text([50, 1], range(0, 600, 60))
    header, *lines = [line.split(", ") for line in text.splitlines()]
    rows = [[datetime.fromisoformat(line[0].replace("/", "-")), int(line[1]), *line[2:]] for line in lines]
    path = ledger.folder / f"gpu.{form}"
    if form == "parquet":
        pq.write_table(pa.table(dict(zip(header, zip(*rows, strict=True), strict=True))), path)
    else:
        book = openpyxl.load_workbook(workbook(path, A=[header, *rows]))
        # Excel keeps 50 % as 0.5.
        for cell in book.active["D"][1:]:
            cell.value, cell.number_format = int(cell.value[:-2]) / 100, "0%"
        book.save(path)
    assert read_monitor_file(path, {}) == read_monitor_file(ledger.write(text, "gpu.csv"), {})
