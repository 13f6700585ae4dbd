"""The report on a year of a million jobs and 1,000 users: its size, and how long Chromium takes to answer a click."""

import argparse
import math
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

import jobledger
from jobledger.demo import sources
from jobledger.demo.generated_sacct import write_export
from measure import JOBLEDGER, describe_machine, measure, show
from sacct_loads import load

# From the event until the frame after the one in which the charts are painted.
_TIMED = """async ([selector, value]) => {
    const target = document.querySelector(selector), frame = () => new Promise(requestAnimationFrame);
    const drawn = new Promise((resolve) => addEventListener("hashchange", resolve, { once: true }));
    const started = performance.now();
    if (value) Object.assign(target, { value }).dispatchEvent(new Event("change"));
    else target.click();
    await drawn, await frame(), await frame();
    await Promise.all(Bokeh.index.roots.map((chart) => chart.ready));
    return performance.now() - started;
}"""
_CLICKS = {
    "a group": ("#leaders td a", None),
    "a user in it": ("#leaders td a", None),
    "back to the centre": (".reset", None),
    "split by user": ("#by", "user"),
    "another measure": ("#measure", "cost"),
    "a GPU model": ("#occupancy-tables td a", None),
    "its filter off": (".chip", None),
    "split by user again": ("#by", "user"),
    "150 users in the table": ("#breakdown tfoot a", None),
    "start over": (".reset", None),
    "the last 30 days": ("#period", "last"),
    "the whole year": (".reset", None),
}


def time_clicks(page: Page, rounds: int) -> dict[str, float]:
    last_days = page.locator("#period option").last.get_attribute("value")
    times: dict[str, list[float]] = {name: [] for name in _CLICKS}
    for _ in range(rounds):
        for name, (selector, value) in _CLICKS.items():
            times[name].append(page.evaluate(_TIMED, [selector, last_days if value == "last" else value]))
            page.wait_for_timeout(200)
    return {name: statistics.median(each) for name, each in times.items()}


def explore(folder: Path, rounds: int) -> None:
    for flags in ["--period", "last-30-days"], []:
        written = measure([*JOBLEDGER, "report", *flags], folder)
        show(" ".join(["report", *flags]), written, f"{(folder / 'report.html').stat().st_size / 1e6:.1f} MB")
    with jobledger.connect(folder / "warehouse") as connection:
        [(expected,)] = connection.execute("select sum(gpu_hours) from jobs").fetchall()
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        started = time.perf_counter()
        page.goto((folder / "report.html").as_uri())
        page.wait_for_selector("body[data-view]")
        print(f"It opens in {time.perf_counter() - started:.1f} s")
        found = float(page.locator("#tiles [data-figure=gpu_hours]").get_attribute("data-value") or 0)
        if not math.isclose(found, expected, abs_tol=0.001, rel_tol=0):
            sys.exit(f"Wrong answer: the page has {found} GPU-hours, not {expected}")
        for name, milliseconds in time_clicks(page, rounds).items():
            print(f"{name:44}{milliseconds:7.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # The demo's rates, budgets and capacities, so that the page has every part.
        settings = Path(sources.__file__).with_name(sources.SETTINGS_NAME).read_text(encoding="utf-8")
        (folder / "jobledger.toml").write_text(settings.replace('warehouse = ".."', ""), encoding="utf-8")
        totals = write_export(folder / "sacct.txt", arguments.jobs, 365, 1000)
        print(f"{totals.runs:,} jobs; {describe_machine()}")
        show("jobledger run", load(folder, "sacct.txt", [totals]))
        explore(folder, arguments.rounds)


if __name__ == "__main__":
    main()
