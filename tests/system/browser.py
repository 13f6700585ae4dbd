"""Debian's Chromium, kept from calling home, and the UI to show in it."""

import os
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright

from lab import JOBLEDGER

_QUIET = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@contextmanager
def new_page(**options):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_QUIET)
        page = browser.new_page(**{"viewport": {"width": 1400, "height": 900}, **options})
        page.set_default_timeout(120_000)
        try:
            yield page
        finally:
            browser.close()


@contextmanager
def opened(path, width=1280, height=667, **options):
    """A file, with the network off. Any error, warning, dialog or request fails the test."""
    with new_page(offline=True, viewport={"width": width, "height": height}, **options) as page:
        faults = []
        page.on(
            "console", lambda message: message.type in ("error", "warning") and faults.append(message.text)
        )
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog))
        page.on(
            "request",
            lambda request: request.url.startswith(("file:", "data:", "blob:")) or faults.append(request.url),
        )
        page.goto(Path(path).absolute().as_uri())
        page.wait_for_function(
            "count => Bokeh.documents.filter(each => each.is_idle).length == count",
            arg=page.locator(".chart").count(),
        )
        yield page
        assert faults == []


def screenshot(page, name, **options):
    """Kept if SCREENSHOTS names a folder."""
    page.screenshot(path=Path(os.environ.get("SCREENSHOTS", "."), f"{name}.png"), **options)


@contextmanager
def running_ui():
    with subprocess.Popen([*JOBLEDGER, "ui", "--port", "0"], stdout=subprocess.PIPE, text=True) as ui:
        try:
            yield ui.stdout.readline().strip()
            family = psutil.Process(ui.pid).children(recursive=True)
        finally:
            ui.send_signal(signal.SIGINT)
        assert ui.wait(60) == 0
    assert [each for each in family if each.is_running() and each.status() != psutil.STATUS_ZOMBIE] == []
