"""Debian's Chromium, kept from calling home."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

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


def screenshot(page, name, **options):
    """Kept if SCREENSHOTS names a folder."""
    page.screenshot(path=Path(os.environ.get("SCREENSHOTS", "."), f"{name}.png"), **options)
