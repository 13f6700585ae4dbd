"""Monitor files in every shape, into monitor_runs and monitor_samples."""

import csv
import gzip
from datetime import UTC, datetime

import pytest

from helpers import SHARED, Ledger, needs_shared, smi_text
from jobledger.sources.monitor.reader.monitor_file import read_monitor_file

OLD_HEADER = (
    "timestamp,process_cpu_percent,process_memory_mb,process_threads,system_memory_used_mb,system_memory_available_mb,"
    "system_memory_percent,gpu_ids,gpu_memory_used_mb,gpu_memory_free_mb,gpu_utilization_percent\r\n"
)
TWO = smi_text([90, 10], range(0, 30, 10))
TWO_FIGURES = (3, 2, 20.001, 50, 190)
HEADER, *ROWS = TWO.splitlines(keepends=True)


def lines(*texts):
    return "".join(f"{text}\n" for text in texts)


# Moments, GPUs, seconds, mean utilisation and peak memory.
SHAPES = {
    "smi": (TWO, TWO_FIGURES),
    "no-header": ("".join(ROWS), TWO_FIGURES),
    "no-units": (TWO.replace(" %,", ",").replace(" MiB,", ",").replace(" W\n", "\n"), TWO_FIGURES),
    "no-index": (TWO.replace("index, ", "").replace(", 0, ", ", ").replace(", 1, ", ", "), TWO_FIGURES),
    "uuids": (
        TWO.replace("index", "uuid").replace(", 0, ", ", GPU-f, ").replace(", 1, ", ", GPU-a, "),
        TWO_FIGURES,
    ),
    "repeated-header": (HEADER + "".join(ROWS[:2]) + HEADER + "".join(ROWS[2:]), TWO_FIGURES),
    "sorted-by-gpu": (HEADER + "".join(ROWS[::2] + ROWS[1::2]), TWO_FIGURES),
    "under-a-prompt": (
        "$ nvidia-smi --query-gpu=index,utilization.gpu --format=csv\n\n" + TWO + ",,,,,\n",
        TWO_FIGURES,
    ),
    "excel": (
        TWO.replace(", ", ";").replace("100.00", "100,00").replace("\n", "\r\n").encode("utf-16"),
        TWO_FIGURES,
    ),
    "gzipped": (gzip.compress(TWO.encode()), TWO_FIGURES),
    "columns-change": (
        lines("time,gpu_util,memory_used", "0,10,500", "memory_used,time,gpu_util", "70,10,30"),
        (2, 1, 10, 20, 500),
    ),
    "old-sampler": (
        OLD_HEADER
        + "2025-06-02T10:00:00,50,10,1,6,7,2.6,2;3,500;15,1;1,90;0\r\n"
        + "2025-06-02T10:00:10,50,10,1,6,7,2.6,N/A,N/A,N/A,N/A\r\n"
        + "2025-06-02T10:00:20,50,10,1,6,7,2.6,2;3,700;15,1;1,70;0\r\n",
        (3, 2, 20, 40, 700),
    ),
    "old-sampler-without-gpu": (
        OLD_HEADER + "2025-06-02T10:00:00,50,10,1,6,7,2.6,N/A,N/A,N/A,N/A\r\n",
        (1, 0, 0, None, None),
    ),
    "dmon": (
        lines(
            *["# gpu  pwr  sm  mem", "# Idx    W   %    %", "    0   10  20   99", "    1    -  40   99"] * 2
        ),
        (2, 2, None, 30, None),
    ),
    "dmon-with-times": (
        lines(
            "#Date  Time  gpu  sm  fb",
            "#YYYYMMDD HH:MM:SS Idx % MB",
            " 20250602 10:00:00 0 20 9",
            " 20250602 10:00:05 0 40 7",
        ),
        (2, 1, 5, 30, 9),
    ),
    "cron": (
        "".join(
            lines(
                f"Mon Jun  2 10:{minute}:01 UTC 2025",
                "utilization.gpu [%], memory.used [MiB]",
                "0 %, 1 MiB",
                "80 %, 9 MiB",
            )
            for minute in ("00", "30")
        ),
        (2, 2, 1800, 40, 9),
    ),
    "memory-busy-is-not-memory": (
        lines("timestamp, utilization.memory [%], utilization.gpu [%]", "1, 80 %, 5 %"),
        (1, 1, 0, 5, None),
    ),
    "not-available": (
        lines("t, utilization.gpu [%], power.draw [W]", "0, [N/A], 9 W", "4, [Not Supported], 9 W"),
        (2, 1, 4, None, None),
    ),
    "epoch-and-gigabytes": (
        lines("ts,gpu_load_pct,vram_used_gb", "1746556382.5,10,1.5", "1746556384.5,30,2"),
        (2, 1, 2, 20, 2048),
    ),
    "fractions": (lines("time,gpu_load", "0,0.25", "1,0.75"), (2, 1, 1, 50, None)),
    "quoted-newline": (
        lines("elapsed_sec,gpu_util_pct,power_w", '0,10,"26.1', '0"', '2,30,"27', '0"'),
        (2, 1, 2, 20, None),
    ),
    "column-for-each-gpu": (
        lines("time,gpu0_util,gpu1_util,gpu0_mem_mb,gpu1_mem_mb", "0,80,0,5,1", "5,60,0,7,1"),
        (2, 2, 5, 35, 7),
    ),
    "day-first": (
        lines("time,gpu_util", "11/03/2026 23:59:50,10", "12/03/2026 00:00:10,30"),
        (2, 1, 20, 20, None),
    ),
    "month-first": (
        lines("time,gpu_util", "03-11-2026 23:59:50,10", "03-12-2026 00:00:10,30"),
        (2, 1, 20, 20, None),
    ),
    "no-date": (lines("time,gpu_util", "23:59:50,10", "00:00:10,30"), (2, 1, 20, 20, None)),
    "clocks-go-back": (
        lines("time,gpu_util", *(f"2025-11-02 01:{each}:00,10" for each in ("20", "40", "00", "20"))),
        (4, 1, 3600, 10, None),
    ),
    "clocks-go-forward": (
        lines("time,gpu_util", "2025-03-09 01:59:50,10", "2025-03-09 03:00:00,30"),
        (2, 1, 10, 20, None),
    ),
    "torn": (
        HEADER
        + "".join(ROWS[:4])
        + "0 %, 35 MiB\n2025/06/02 10:2025/06/02, 0, NVIDIA H2, 5 %, 9 MiB, 1 W\n"
        + "".join(ROWS[4:])
        + ROWS[0][:-7],
        TWO_FIGURES,
    ),
}
REFUSED = {
    "empty": ("", "it is empty"),
    "header-only": (HEADER, "it has no usable sample"),
    "all-missing": (lines("time,gpu_util", "0,N/A"), "it has no usable sample"),
    "over-a-hundred": (lines("time,gpu_util", "0,250"), "Line 2: its gpu_util_percent cannot be read"),
    "other-table": (lines("a,b", "1,2"), "name them under [monitor.columns]"),
    "binary": (bytes(range(256)) * 9, "binary"),
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Each is of another job, since many hold the same samples."""
    texts = enumerate((SHAPES | REFUSED).items(), start=1)
    files = {f"job-{number}/{name}.csv": text for number, (name, (text, _)) in texts}
    return Ledger(tmp_path_factory.mktemp("shapes")).add_monitor(files)


def rows_of(ledger, name, columns, table="monitor_runs"):
    return ledger.rows(
        f"select {columns} from {table} where parse_filename(path, true) = '{name}' order by all"
    )


FIGURES = "sample_count, gpu_count, duration_seconds, mean_gpu_util_percent, peak_gpu_memory_mib"


@pytest.mark.parametrize("name", SHAPES)
def test_figures(read, name):
    assert rows_of(read, name, FIGURES) == [SHAPES[name][1]]
    assert rows_of(read, name, "line", "rejects") == ([(6,), (7,), (10,)] if name == "torn" else [])


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_without_samples_is_refused(read, name):
    assert rows_of(read, name, "1") == []
    assert REFUSED[name][1] in rows_of(read, name, "reason", "rejects")[0][0]


def test_samples_are_kept_for_each_gpu(read):
    assert rows_of(
        read, "old-sampler", "offset_seconds, gpu_index, gpu_util_percent, cpu_percent", "monitor_samples"
    ) == [*[(0, 2, 90, 50), (0, 3, 0, None), (10, None, None, 50), (20, 2, 70, 50), (20, 3, 0, None)]]
    assert rows_of(read, "no-index", "gpu_index, mean_gpu_util_percent", "monitor_gpus") == [(0, 90), (1, 10)]


def test_samples_have_their_instants_across_a_change_of_the_clocks(read):
    autumn, spring = (
        rows_of(read, f"clocks-go-{way}", "sampled_at", "monitor_samples") for way in ("back", "forward")
    )
    assert [f"{at.astimezone(UTC):%H:%M}" for (at,) in autumn] == ["05:20", "05:40", "06:00", "06:20"]
    assert spring[-1] == (datetime(2025, 3, 9, 7, tzinfo=UTC),)


def test_integrals_follow_time_and_leave_gaps_out(ledger):
    """Two stretches of ten minutes, five hours apart. The first has ten times the samples."""
    ledger.add_monitor({"a.csv": smi_text([100], range(0, 601, 6)) + smi_text([0], range(18600, 19201, 60))})
    query = "select mean_gpu_util_percent, covered_seconds, used_gpu_hours, energy_kwh from monitor_runs"
    assert ledger.rows(query)[0] == pytest.approx((100 * 101 / 112, 1200, 1 / 6, 0.1 / 3), rel=0.1)
    assert ledger.value("select covered_seconds from monitor_runs") == 1200


@pytest.mark.parametrize(
    ("name", "mib", "is_guessed"), [("rss", 32, True), ("rss_bytes", 32, False), ("rss_kib", 32768, False)]
)
def test_memory_that_is_taken_for_bytes_gets_a_warning(ledger, name, mib, is_guessed):
    [run], _, warnings = read_monitor_file(ledger.write(f"time,cpu,{name}\n0,90,{2**25}\n"), {})
    assert run.samples["memory_mib"].to_pylist() == [mib]
    assert ["read as bytes" in each for each in warnings] == [True] * is_guessed


def test_the_settings_name_other_columns(ledger):
    files = {"a.csv": lines("Zeit;Auslastung", "0;10,5", "2;29,5"), "b.csv": lines("0,7,40", "1,7,60")}
    assert ledger.add_monitor(files).rows("from monitor_runs") == []
    columns = {"zeit": "time", "Auslastung": "gpu_util_percent", "1": "time", "3": "gpu_util_percent"}
    ledger.configure(monitor={"columns": columns}).load_monitor()
    assert ledger.rows("select duration_seconds, mean_gpu_util_percent from monitor_runs") == [
        (2, 20),
        (1, 50),
    ]


def test_a_file_names_its_job(ledger):
    names = [
        "resource_monitor_7.csv",
        "gpu-123456.csv",
        "job_81/gpu_0.csv",
        "4242_3/smi.log",
        "2025/rtx_4090.csv",
    ]
    by_column = lines("time,job_id,host,gpu_util", "0,11,a,10", "0,12,a,20", "0,12,b,30", "1,11,a,10")
    ledger.add_monitor(dict.fromkeys(names, TWO) | {"gpu-999999.csv": by_column})
    assert ledger.rows("select job_id, hostname from monitor_runs order by all") == [
        *[
            ("11", "a"),
            ("12", "a"),
            ("12", "b"),
            ("123456", None),
            ("4242_3", None),
            ("7", None),
            ("81", None),
            (None, None),
        ]
    ]


def test_a_file_that_grew_replaces_its_samples(ledger):
    ledger.add_monitor({"a.csv": smi_text([50], range(3))}).publish().add_monitor(
        {"a.csv": smi_text([50], range(5))}
    )
    assert ledger.value("select count(*) from monitor_samples") == 5


def test_the_command_line_loads_them_once(ledger, cli):
    path = ledger.write(TWO, "monitor/a.csv")
    assert "Files: 1 read" in cli("run", "--monitor", path.parent, "--timezone", "UTC").out
    assert "Files: 0 read, 1 unchanged" in cli("run", "--monitor", path.parent).out
    assert cli("run", "--monitor", ledger.write(HEADER, "b.csv")).status == 1


@needs_shared
def test_public_files(ledger):
    folder = SHARED / "public" / "monitor"
    with (folder / "expected.csv").open() as file:
        expected = list(csv.reader(file))[1:]
    ledger.load_monitor(*(folder / name for name, *_ in expected))
    assert len(expected) == 15
    for name, *figures, _ in expected:
        tolerance = {"rel": 0.01} if "torn" in name else {"abs": 0.051}
        wanted = tuple(pytest.approx(float(figure), **tolerance) if figure else None for figure in figures)
        assert rows_of(ledger, name.rpartition(".")[0], FIGURES) == [wanted], name


def test_two_nodes_in_one_file_weigh_the_same(ledger):
    busy, idle = smi_text([90, 90]), smi_text([0, 0]).replace(".00", ".10").replace("100.100", "100.00")
    [reading] = ledger.add({}).add_monitor({"job-7.csv": busy + idle}).opened
    assert ledger.value("select gpu_efficiency from job_efficiency") == pytest.approx(0.45, abs=0.01)
    assert "several nodes" in reading.messages[0]


def test_a_trainings_epoch_is_no_clock_and_ps_counts_in_kib(ledger):
    rows = "".join(f"{minute // 10},2025-06-02 10:{minute:02d}:00,150,2097152\n" for minute in range(60))
    ledger.add_monitor({"job-7.csv": f"epoch,timestamp,%CPU,RSS\n{rows}"})
    assert ledger.rows("select duration_seconds, mean_cpu_percent, peak_memory_mib from monitor_runs") == [
        (3540, 150, 2048)
    ]
