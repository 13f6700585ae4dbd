import html
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from bokeh.document import Document

from helpers import SHARED, needs_shared, smi_text
from test_monitor_reader import OLD_HEADER

FLAGS = {
    **{"job-id": 7, "job-name": "train", "node": "g01", "start-epoch": 1748872800, "end-epoch": 1748876400},
    **{"cpu-cores": 8, "gpu-count": 2, "memory-limit-mb": 16000, "storage-path": "/data", "exit-status": 0},
    **{
        "storage-before-bytes": 10**9,
        "storage-after-bytes": 4 * 10**9,
        "file-count-before": 1,
        "file-count-after": 7,
    },
    **{"batch-size": 32, "total-configurations": 5, "atoms-per-molecule": 12, "electronic-states": 3},
}
ARGUMENTS = [f"--{name}={value}" for name, value in FLAGS.items()]


@pytest.fixture
def samples(ledger):
    """An hour in which the CPU goes from 100% to 220%, and one of two GPUs from 40% to 100%."""
    rows = (
        f"2025-06-02T{10 + step // 6}:{step % 6}0:00,{100 + 20 * step},{1024 * step},1,{9000 + step},7,2.6,"
        f"0;1,{300 * step};15,1;1,{40 + 10 * step};0\r\n"
        for step in range(7)
    )
    return ledger.write(OLD_HEADER + "".join(rows), "resource_monitor_7.csv")


def values(text):
    return {
        label.strip(): value.strip()
        for label, _, value in (line.partition(":") for line in text.splitlines())
    }


def test_figures_and_recommendations(samples, cli):
    found = values(cli("job-report", "--csv", samples, *ARGUMENTS).out)
    expected = {
        "Est. Used Core-Hours": "1.600 core-hours",
        "Mean GPU Utilization": "35.0%",
        "Peak GPU Utilization": "50.0%",
        "GPU 0": "mean 70.0%, peak 100.0%, VRAM 1800 MB",
        "Process Avg x Duration": "3.000 GB-hours",
        "Average File Size": "500.0 MB",
        "Recommended CPUs": "3 cores (allocated 8.000 core-hours; est. used 1.600)",
        "Recommended GPUs": "1 GPUs (allocated 2.000 GPU-hours; est. used 0.700)",
        "Recommended --mem": "8G (peak 6.00 GB + 20%)",
    }
    assert {label: found[label] for label in expected} == expected


def test_only_the_file_is_needed(ledger, cli):
    path = ledger.write(smi_text([100], [*range(0, 601, 10), *range(18600, 19201, 10)]), "gpu-123456.log")
    found = values(cli("job-report", "--csv", path).out)
    assert (found["Job ID"], found["Start Time"], found["GPU Count Allocated"]) == (
        "123456",
        "2025-06-02 10:00:00",
        "1",
    )
    assert found["Est. Used GPU-Hours"] == "0.333 GPU-hours"
    assert {
        found[label]
        for label in ("Mean CPU Utilization", "Recommended CPUs", "Recommended --mem", "Storage-Hours")
    } == {"N/A"}


def test_says_when_samples_cover_little(ledger, cli):
    finished = cli(
        "job-report", "--csv", ledger.write(smi_text([50, 50], range(37))), "--output", "a/r.txt", *ARGUMENTS
    )
    assert finished.out == "Resource consumption report written to: a/r.txt\n"
    assert "cover 1.0% of the job" in finished.err
    assert "cover 1.0% of the job" in Path("a/r.txt").read_text()


@pytest.mark.parametrize("content", [OLD_HEADER, "loss,step\n1,2\n", None])
def test_no_usable_sample_is_an_error(ledger, cli, content):
    finished = cli(
        "job-report", "--csv", ledger.write(content) if content else "absent.csv", "--output", "r.txt"
    )
    assert (finished.status, finished.err.count("\n"), Path("r.txt").exists()) == (1, 1, False)


def test_page_has_plots_and_keeps_text_as_text(samples, cli):
    assert (
        cli("job-report", "--csv", samples, "--output", "r.txt", "--html", "--job-name", "<b>x").status == 0
    )
    page = Path("r.html").read_text()
    assert (page.count('class="chart"'), "&lt;b&gt;x" in page, "<b>x" in page) == (4, True, False)


def drawn(path):
    """Each chart's ranges, and the data of its glyphs by their kind and series, from Bokeh's JSON in the page."""
    items = json.loads(re.search(r'id="charts">(.*?)</script>', Path(path).read_text(), re.DOTALL)[1])
    charts = []
    for item in items:
        [figure] = Document.from_json(item["doc"]).roots
        chart = {(type(each.glyph).__name__, each.name): each.data_source.data for each in figure.renderers}
        ranges = {"x": figure.x_range, "y": figure.y_range}
        charts.append(chart | {name: (each.start, each.end) for name, each in ranges.items()})
    return charts


@pytest.fixture
def page(ledger, cli):
    def write(text, *flags):
        finished = cli("job-report", "--csv", ledger.write(text, "gpu.csv"), "--html", "p.html", *flags)
        assert finished.status == 0, finished.err
        return drawn("p.html")

    return write


def page_words():
    body = Path("p.html").read_text().partition("<header>")[2].partition("<details")[0]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


def test_every_chart_keeps_one_samples_peak_and_dip(page):
    """2,400 seconds make spans of ten samples. One has eight usual samples, the peak and the dip."""
    rows = dict.fromkeys(range(2401), "10,1000,100,200,2000")
    rows |= {503: "70,7000,700,1400,14000", 504: "0,0,0,0,0"}
    text = "time,gpu_util,gpu_mem_mb,power_w,cpu_percent,process_rss_mb\n"
    charts = page(text + "".join(f"{second},{row}\n" for second, row in rows.items()))
    assert charts[0]["y"] == (0, 100)
    for chart, name, usual in zip(charts, ["GPU 0"] * 3 + ["Job"] * 2, [10, 1000, 100, 2, 2000], strict=True):
        [band] = chart["Patches", name]["ys"]
        assert (min(band), max(band), max(chart["Line", name]["mean"])) == (0, 7 * usual, 1.5 * usual)
        assert chart["y"][1] >= 7 * usual
        assert chart["x"] == (0, 40)


def test_too_many_gpus_for_the_colours_share_a_band(page):
    [chart, *_] = page(smi_text([90, *[0] * 8]))
    [band] = chart["Patches", "Job"]["ys"]
    assert (min(band), max(band), set(chart["Line", "Job"]["mean"])) == (0, 90, {10})
    assert "the mean of all 9 GPUs" in page_words()


def test_charts_span_the_whole_run_and_break_at_a_gap(page):
    """The job runs from 09:50 to 11:00, with samples from 10:00 to 10:05, at 10:20, and from 10:40 to 10:45."""
    text = smi_text([50], [*range(0, 301, 10), 1200, *range(2400, 2701, 10)])
    [chart, *_] = page(text, "--timezone=UTC", "--start-epoch=1748857800", "--end-epoch=1748862000")
    assert chart["x"] == (0, 70)
    assert [(min(each), max(each)) for each in chart["Patches", "GPU 0"]["xs"]] == [
        (10, 15),
        (30, 30),
        (50, 55),
    ]
    assert chart["Scatter", "GPU 0"]["x"] == [30]
    assert "outside the job's start and end" not in page_words()


def test_samples_outside_the_run_are_drawn_and_named(page):
    """The job runs from 11:00 to 12:00, and the samples from 10:00 to 11:00."""
    [chart, *_] = page(smi_text([50]), "--timezone=UTC", "--start-epoch=1748862000", "--end-epoch=1748865600")
    assert chart["x"] == (-60, 60)
    assert "outside the job's start and end" in page_words()


def test_the_hour_that_spring_skips_is_not_drawn(page):
    text = smi_text([50], [*range(0, 1800, 60), *range(5400, 7201, 60)], "2025-03-09 01:30:00")
    [chart, *_] = page(text, "--timezone=America/New_York")
    [band] = chart["Patches", "GPU 0"]["xs"]
    assert (chart["x"], max(band)) == ((0, 60), 60)


@pytest.mark.parametrize(
    ("text", "x_range"),
    [
        pytest.param("gpu_util\n1\n2\n3\n", (0, 2), id="no-times"),
        pytest.param("time,gpu_util\n0,0\n", (0, 1), id="one-idle-sample"),
    ],
)
def test_the_least_of_files_has_a_chart(page, text, x_range):
    [chart] = page(text)
    assert (chart["x"], chart["y"], ("Scatter", "GPU 0") in chart) == (x_range, (0, 100), True)


def test_page_begins_with_the_advice_and_the_key_figures(samples, cli):
    cli("job-report", "--csv", samples, "--html", "p.html", *ARGUMENTS)
    words = page_words()
    expected = [
        "Request 1 GPU. 1 of 2 stayed idle.",
        "Choose a GPU with 2.1 GiB or more. The peak was 1.8 GiB, and 20% is added.",
        "Request 3 CPUs. It had 8. In 95% of the samples, it used at most 2.2.",
        "Request --mem=8G. The peak was 6 GiB, and 20% is added.",
        "GPU use, mean 35.0% one GPU peaked at 100%",
        "GPU-hours held 2.0 0.7 used",
        "CPUs busy, mean 1.6 of 8 peaked at 2.2",
        "GPU utilisation",
    ]
    assert sorted((each for each in expected if each in words), key=words.index) == expected


@pytest.mark.parametrize(
    ("percent", "advice"),
    [
        pytest.param(0, "Request no GPU, or check that the program finds it. None was ever busy.", id="idle"),
        pytest.param(10, "a smaller GPU or a slice. Mean use was only 10.0%.", id="starved"),
        pytest.param(90, "Request 1 GPU. That is what it had. Choose a GPU", id="busy"),
    ],
)
def test_page_advises_only_on_what_was_measured(page, percent, advice):
    page(smi_text([percent]))
    assert advice in page_words()
    assert "No advice on CPUs or memory" in page_words()


def test_page_says_what_was_guessed_and_left_out(page):
    page("2025/06/02 10:00:00.000, 5 %, 10 MiB\n2025/06/02 10:00:01.000, 5 %, 10 MiB\n2025/06/02 10:0\n")
    assert "About the file: it has no header" in page_words()
    assert "1 line of the file could not be read" in page_words()


@needs_shared
def test_a_real_h200s_peak_is_drawn(cli):
    cli("job-report", "--csv", SHARED / "public" / "monitor" / "smi-h200-no-memory.log", "--html", "p.html")
    [chart] = drawn("p.html")
    assert (chart["y"], max(map(max, chart["Patches", "GPU 0"]["ys"]))) == ((0, 100), 65)
    assert chart["x"] == pytest.approx((0, 9120.7 / 60), abs=0.01)


@needs_shared
def test_has_every_line_of_the_script(samples, cli):
    arguments = ["--csv", samples, "--output", "r.txt", *ARGUMENTS]
    subprocess.run(
        [sys.executable, SHARED / "reference" / "resource_monitor_report.py", *arguments], check=True
    )
    old = Path("r.txt").read_text().splitlines()
    cli("job-report", *arguments)
    new = iter(Path("r.txt").read_text().splitlines())
    assert [
        line
        for line in old
        if not line.startswith(("Generated", "  Recommended CPUs", "  Recommended GPUs")) and line not in new
    ] == []


def test_another_jobs_id_is_not_put_on_the_samples(samples, cli):
    finished = cli("job-report", "--csv", samples, "--job-id", "9999")
    assert (finished.status, finished.out) == (1, "")
    assert "is of job 7, not 9999" in finished.err


def test_an_array_tasks_id_is_noted_beside_the_files_own(samples, cli):
    report = cli("job-report", "--csv", samples, "--job-id", "5_2").out
    assert values(report)["Job ID"] == "7"
    assert "5_2 may be another id" in report


def test_another_nodes_name_is_not_put_on_the_samples(ledger, cli):
    path = ledger.write("time,host,gpu_util\n0,g01,50\n", "gpu.csv")
    found = values(cli("job-report", "--csv", path, "--node", "g02", "--job-id", "9999").out)
    assert (found["Node"], found["Job ID"]) == ("g01", "9999")


@pytest.mark.parametrize(
    ("peak", "gpus", "vram"),
    [
        pytest.param(98, "1", ">= 24.00 GB (peak GPU VRAM + 20%)", id="one-burst"),
        pytest.param(24, "0", "N/A", id="never-busy"),
    ],
)
def test_a_gpu_is_unneeded_only_if_it_was_never_busy(ledger, cli, peak, gpus, vram):
    """Either way, the mean is under 1%."""
    rows = "".join(f"{second},{peak * (second == 50)},20480\n" for second in range(101))
    found = values(cli("job-report", "--csv", ledger.write(f"time,gpu_util,gpu_mem_mb\n{rows}")).out)
    assert (found["Recommended GPUs"].split()[0], found["Recommended GPU VRAM"]) == (gpus, vram)
