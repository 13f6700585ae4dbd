"""Capacity net of down time. tests/system compares it with a real sreport."""

from datetime import date

import pytest

from fake_slurm import FakeSlurm
from helpers import NEW_YORK, Ledger, ran
from jobledger.errors import UnreadableFileError
from jobledger.sources.sacct.events.listing import read_listing
from test_demand import tables_of

HEADER = "Cluster|NodeName|TimeStart|TimeEnd|State|TRES|Reason\n"
A100S = "cpu=32,gres/gpu:a100=4,gres/gpu=4"
NET = "hour(timezone('America/New_York', hour_at)), down_gpu_hours, planned_down_gpu_hours, net_capacity_gpu_hours"


def event(node, start, end, state="DOWN", tres=A100S, reason="fan"):
    return f"c1|{node}|2025-06-02T{start}:00|{f'2025-06-02T{end}:00' if end else 'Unknown'}|{state}|{tres}|{reason}\n"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Eight A100s, two of which are held from 10:00 to 20:00. The file is saved twice, and reaches 18:30."""
    ledger = Ledger(tmp_path_factory.mktemp("events"))
    ledger.configure(capacity=[{"gpu_model": "a100", "gpu_count": 8, "partitions": ["main"]}])
    ledger.add(ran("2025-06-02T10:00:00", "2025-06-02T20:00:00", "10:00:00"))
    versions = {
        "start=2025-06-02T11:00:00 end=2025-06-02T12:10:00": [event("g02", "11:30", None)],
        "start=2025-06-02T12:00:00 end=2025-06-02T18:30:00": [
            event("", "00:00", None, "", "gres/gpu=8", "Cluster Registered TRES"),
            event("g02", "11:30", "12:15"),
            event("cpu1", "12:00", None, tres="cpu=32"),
            event("g02", "13:00", "13:30", "DRAIN$"),
            event("", "14:00", "14:30", "", "gres/gpu=8", "slurmctld disconnect"),
            *(event(node, "15:00", "16:00", "FAIL") for node in ("g01", "g02")),
            event("old", "16:10", "16:20", tres="gres/gpu=2"),
            event("g02", "17:45", None, "DRAIN"),
        ],
    }
    for period, events in versions.items():
        ledger.read("events", ledger.write(f"{period}\n{HEADER}{''.join(events)}", "events.txt"))
    return ledger.publish()


@pytest.mark.parametrize("table", ["occupancy_by_model", "occupancy_by_partition"])
def test_net_capacity_hour_by_hour(saved, table):
    assert saved.rows(f"select {NET} from {table} order by hour_at") == [
        (10, None, None, None),  # before the listings
        (11, 2, 0, 6),
        (12, 1, 0, 7),  # a later listing ends the event
        (13, 0, 2, 6),  # maintenance
        (14, 0, 0, 8),  # the controller is no node
        (15, 6, 0, 2),  # failing nodes, but two GPUs are held
        (16, None, None, None),  # GPUs of no known model
        (17, 1, 0, 7),
        (18, None, None, None),  # only half of it is listed
        (19, None, None, None),
    ]
    assert saved.rows(f"select distinct capacity_gpu_hours, occupancy from {table}") == [(8, 0.25)]


def test_the_report_has_net_occupancy_beside_the_gross(saved, cli):
    """12 GPU-hours of 36, in the six hours that are known."""
    assert tables_of(saved, cli)["Capacity and down time", "By GPU model"] == [
        ["a100", "20.0", "80.0", "25.0%", "12.0", "33.3%", "60.0%"]
    ]


def test_a_file_without_its_period_says_what_is_assumed(ledger):
    rows = event("g01", "01:00", None) + event("g02", "11:30", "12:15") + "c1|g02|soon|later\n"
    [file] = ledger.read("events", ledger.write(HEADER + rows)).opened
    assert "every event from 2025-06-02T11:30:00 to 2025-06-02T12:15:00" in file.messages[0]
    assert (file.record_count, file.reject_count) == (2, 1)


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(
            "NodeName|TimeStart|TimeEnd|Reason|\ng01|2025-06-13T10:00:00|Unknown|x|\n", id="trailing-bar"
        ),
        pytest.param("Events\n\nnodename;timestart;timeend\n;;\ng01;13.06.2025 10:00;\n", id="spreadsheet"),
        pytest.param("NodeName,TimeStart,TimeEnd\ng01,6/13/2025 10:00 AM,Unknown\n", id="american"),
        pytest.param(
            "NodeName           TimeStart             TimeEnd \n-------- ------------------- ------------------- \n"
            "g01      2025-06-13T10:00:00             Unknown \n",
            id="fixed-width",
        ),
    ],
)
def test_forms_of_a_listing(text):
    [only] = read_listing(text).events
    assert (only["hostname"], only["started"], only["ended"]) == ("g01", "2025-06-13T10:00:00", None)


def test_what_cannot_be_read_names_its_cause():
    [reject] = read_listing("NodeName,TimeStart,TimeEnd\ng01,03/06/2025 10:00,\n").rejects
    assert reject.line == 2 and "the day or the month first" in reject.reason
    for text, cause in {
        "JobID|State\n1|FAILED\n": "no header with TimeStart",
        "TimeStart|TimeEnd\n1748858400|Unknown\n": "no column NodeName",
        f"start=yesterday\n{HEADER}": "start=yesterday above its header",
    }.items():
        with pytest.raises(UnreadableFileError, match=cause):
            read_listing(text)


@pytest.fixture
def slurm(tmp_path, monkeypatch, ledger):
    ledger.configure(timezone=NEW_YORK, first_day=date(2025, 6, 1), pull={"look_back_days": 0})
    slurm = FakeSlurm(tmp_path, monkeypatch)
    slurm.submit(1, "2025-06-01T00:00", 1)
    slurm.submit(2, "2025-06-04T23:00", 1)
    return slurm


DOWN = [["g01", "2025-06-01T22:00", "2025-06-02T03:00"]]
BY_DAY = "select sum(down_gpu_hours) from occupancy_by_partition group by usage_date order by usage_date"


def test_the_pull_fetches_the_events_that_it_was_once_refused(slurm, ledger):
    ledger.pull(slurm.at("2025-06-04T02:00", events=None))
    assert "down time was not recorded" in ledger.value("select message from source_files")
    assert ledger.pull(slurm.at("2025-06-05T02:00", events=DOWN)).rows(BY_DAY) == [(8,), (12,), (0,), (0,)]
    assert ledger.rows("select hostname, reason from node_events") == [("g01", "a|b")]
    ledger.pull(slurm.at("2025-06-06T02:00"))
    assert "start=2025-06-05T00:00:00 end=2025-06-07T00:00:00" in (ledger.folder / "calls.txt").read_text()


def test_days_whose_events_are_purged_stay_unknown(slurm, ledger):
    ledger.pull(slurm.at("2025-06-05T02:00", purge_events="3 days"))
    assert ledger.rows(BY_DAY) == [(None,), (None,), (0,), (0,)]
