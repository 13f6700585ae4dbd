"""The page of `job-report --html` in Chromium, with the network off."""

import io
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from browser import opened, screenshot
from helpers import SHARED, needs_shared, smi_text
from lab import jobledger

pytestmark = pytest.mark.system

SCRIPT = "<script>document.title='ran'</script><img src=x onerror=alert(1)>"
FRAME = """number => {
    const chart = document.querySelectorAll(".chart")[number];
    const {top, height} = Bokeh.index.roots.find(view => chart.contains(view.el)).frame.bbox;
    return [top, height];
}"""
SCROLLING = """() => [...document.querySelectorAll("main *")]
    .filter(each => each.clientWidth && each.scrollWidth > each.clientWidth).map(each => each.tagName)"""


def highest_drawn(page, number=0):
    """The topmost coloured pixel of a chart, as a share of its frame's height. Axes and labels are grey."""
    top, height = page.evaluate(FRAME, number)
    image = Image.open(io.BytesIO(page.locator(".chart").nth(number).screenshot())).convert("RGB")
    pixels = np.asarray(image, dtype=int)
    [rows] = np.nonzero((abs(pixels[..., 2] - pixels[..., 0]) > 32).any(axis=1))
    return 1 - (rows[0] - top) / height


def test_a_phone_shows_advice_and_figures_first_and_names_stay_text():
    Path("samples.csv").write_text(smi_text([80, 0], name="NVIDIA_" + "H200" * 15))
    jobledger("job-report", "--csv", "samples.csv", "--job-name", SCRIPT, "--html", "job.html")
    with opened("job.html", 375) as page:
        for text in ("Request 1 GPU.", "40.0%"):
            box = page.locator("#advice, .tiles").get_by_text(text).bounding_box()
            assert box["y"] + box["height"] < 667
        assert SCRIPT in page.locator("header").inner_text()
        # Utilisation is on an axis to 100%; memory and power, whose limits are unknown, to 5% above their peaks.
        assert [highest_drawn(page, number) for number in range(3)] == pytest.approx(
            [0.8, 1 / 1.05, 1 / 1.05], abs=0.03
        )
        page.get_by_text("The whole report, as text").press("Enter")
        assert SCRIPT in page.locator("pre").inner_text()
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        assert page.evaluate(SCROLLING) == []
        screenshot(page, "job-375", full_page=True)


@needs_shared
@pytest.mark.parametrize("width", [375, 1100])
def test_a_brief_peak_can_be_seen_and_read(width):
    path = SHARED / "public" / "monitor" / "smi-h200-no-memory.log"
    jobledger("job-report", "--csv", path, "--html", "job.html")
    with opened("job.html", width) as page:
        assert highest_drawn(page) == pytest.approx(0.65, abs=0.03)
        screenshot(page, f"job-h200-{width}", full_page=True)
        page.locator(".chart").hover()
        expect(page.locator(".bk-tooltip-content")).to_contain_text(
            re.compile("most.*mean.*least", re.DOTALL)
        )
