"""Uses a report in the browser."""

import csv
from contextlib import contextmanager

from browser import opened


@contextmanager
def explored(path="report.html", *size, **options):
    with opened(path, *size, **options) as page:
        page.set_default_timeout(30_000)
        page.wait_for_selector("body[data-view]")
        yield page


def follow(page, action):
    """Does something that leads to another view, and waits until that is drawn."""
    page.evaluate("delete document.body.dataset.view")
    action()
    page.wait_for_selector("body[data-view]")


def show(page, address):
    follow(page, lambda: page.evaluate("address => { location.hash = address }", address))


def tiles_of(page):
    pairs = page.locator("#tiles [data-figure]").evaluate_all(
        "all => all.map(each => [each.dataset.figure, each.dataset.value])"
    )
    return {name: float(value) if value else None for name, value in pairs}


def rows_of(page, part):
    return [row.split("\t") for row in page.locator(f"{part} :is(tbody, tfoot) tr").all_inner_texts()]


def saved(page, button):
    with page.expect_download() as download:
        button.click()
    # Chromium drops downloads that come more than ten a second.
    page.wait_for_timeout(110)
    return list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))


def axis_labels(page, chart):
    page.evaluate("Promise.all(Bokeh.index.roots.map(chart => chart.ready)).then(() => {})")
    page.wait_for_timeout(300)
    # Bokeh writes each twice, as an outline and as a fill.
    return list(dict.fromkeys(page.locator(f"#{chart}-chart svg text").all_text_contents()))
