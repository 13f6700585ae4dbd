"""The pages in Chromium, with the network off."""

from contextlib import contextmanager
from pathlib import Path

import pytest

from browser import new_page, screenshot
from helpers import Ledger, smi_text
from jobledger import connect
from lab import jobledger

pytestmark = pytest.mark.system

SCRIPT = "<script>document.title='ran'</script><img src=x onerror=alert(1)>"
# How many pixels of each chart have a colour: its axes and labels are grey.
COLOURED_PIXELS = """() => Bokeh.index.roots.filter(view => view.model.type == "Figure").map(view => {
    const canvas = view.export().canvas, data = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
    let count = 0;
    for (let at = 0; at < data.length; at += 4) count += Math.abs(data[at] - data[at + 2]) > 80;
    return count;
})"""


@contextmanager
def opened(path, width=1100):
    with new_page(offline=True, viewport={"width": width, "height": 900}) as page:
        faults = []
        page.on(
            "console", lambda message: message.type in ("error", "warning") and faults.append(message.text)
        )
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog))
        page.on(
            "request",
            lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url),
        )
        page.goto(Path(path).absolute().as_uri())
        page.wait_for_function(
            "count => Bokeh.documents.filter(each => each.is_idle).length == count",
            arg=page.locator(".chart").count(),
        )
        yield page
        assert faults == []


def test_the_demos_report_draws_and_equals_the_sql():
    jobledger("demo")
    with connect() as connection:
        [expected] = connection.execute(
            "select sum(gpu_hours), sum(h200_hours), sum(cpu_hours) from usage_daily "
            "where cluster <> 'lab' and usage_date between '2025-10-01' and '2025-10-31'"
        ).fetchall()
    for width in (1100, 390):
        with opened("warehouse/report.html", width) as page:
            # Usage, occupancy, cost, two budgets, and the rooflines of two subclusters.
            assert [count > 200 for count in page.evaluate(COLOURED_PIXELS)] == [True] * 7
            assert page.locator("[data-figure]").all_inner_texts()[:3] == [
                f"{hours:,.0f}" for hours in expected
            ]
            assert page.get_by_text("No data").count() == 0
            assert page.evaluate("document.documentElement.scrollWidth") == width
            screenshot(page, f"report-{width}")
            page.locator(".chart").first.scroll_into_view_if_needed()
            box = page.locator(".chart").first.bounding_box()
            for step in range(20):
                page.mouse.move(box["x"] + box["width"] / 2 + 2 * step, box["y"] + 0.8 * box["height"])
                page.wait_for_timeout(100)
                if tips := page.locator(".bk-tooltip-content").all_inner_texts():
                    break
            assert "Oct 2025\na100: " in tips[0]


def test_names_stay_text_and_tables_sort(tmp_path):
    jobs = [
        {
            "JobID": "1",
            "User": SCRIPT,
            "JobName": SCRIPT,
            "Account": SCRIPT,
            "State": "FAILED",
            "Cluster": SCRIPT,
        },
        {
            "JobID": "2",
            "User": "=cmd()",
            "JobName": "=cmd()",
            "State": "FAILED",
            "Elapsed": "10:00:00",
            "End": "2025-06-02T20:00:00",
        },
    ]
    Ledger(tmp_path).add(*(job | {"AllocTRES": "cpu=1"} for job in jobs)).publish()
    jobledger("report")
    with opened("report.html") as page:
        users = page.locator("figure", has_text="Top users")
        names = users.locator("td:first-child")
        assert (page.title(), names.all_inner_texts()) == ("Cluster usage", ["=cmd()", SCRIPT])
        assert page.locator(".legend li").all_inner_texts() == [SCRIPT, "c1"]
        for order in (["=cmd()", SCRIPT], [SCRIPT, "=cmd()"]):
            users.get_by_role("button", name="CPU-hours").click()
            assert names.all_inner_texts() == order
        with page.expect_download() as download:
            users.get_by_role("link", name="CSV").click()
        assert download.value.path().read_text().splitlines()[1] == "'=cmd(),0.0,0.0,10.0,"


def test_a_jobs_page_draws():
    Path("samples.csv").write_text(smi_text([80, 5]))
    jobledger("job-report", "--csv", "samples.csv", "--job-name", SCRIPT, "--html", "job.html")
    with opened("job.html") as page:
        assert [count > 200 for count in page.evaluate(COLOURED_PIXELS)] == [True] * 3
        assert SCRIPT in page.locator("pre").inner_text()
        screenshot(page, "job", full_page=True)
