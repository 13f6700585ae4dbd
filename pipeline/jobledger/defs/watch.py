"""Keeps a running UI in step with the settings and the warehouse."""

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path

from jobledger.defs.days import daily_sources, mark_days
from jobledger.defs.home import open_instance
from jobledger.errors import JobledgerError
from jobledger.ingest.clusters import site_zone
from jobledger.site import Site
from jobledger.store.manifest import load_manifest

log = logging.getLogger(__name__)

POLL_SECONDS = 2
RETRY_SECONDS = 30


class Watcher:
    """The daemon loads the definitions anew every minute. The web server does so only when it is told to."""

    def __init__(self, *, marks_days: bool) -> None:
        """To be made before the definitions are loaded, so that no edit falls between the two."""
        self._marks_days, self._warehouse = marks_days, Site().warehouse
        self._basis = _basis_of_definitions(Site())
        self._stamps: list[int | None] = []

    def start(self, reload: Callable[[], None]) -> None:
        threading.Thread(target=self._watch, args=[reload], daemon=True).start()

    def _watch(self, reload: Callable[[], None]) -> None:
        while True:
            try:
                self.look(reload)
            except Exception:
                log.exception("The UI may be behind the warehouse")
                time.sleep(RETRY_SECONDS)
            time.sleep(POLL_SECONDS)

    def look(self, reload: Callable[[], None]) -> None:
        site, warehouse = Site(), self._warehouse
        stamps = [_stamp(each) for each in (site.settings_file, warehouse.manifest, warehouse.database)]
        if stamps == self._stamps:
            return
        if (basis := _basis_of_definitions(site)) != self._basis:
            self._basis = basis
            reload()
        if self._marks_days:
            with open_instance(warehouse) as instance:
                mark_days(instance, warehouse, site.settings)
        self._stamps = stamps


def _stamp(path: Path | None) -> int | None:
    return path.stat().st_mtime_ns if path and path.exists() else None


def _basis_of_definitions(site: Site) -> object:
    try:
        settings, manifest = site.settings, load_manifest(site.warehouse)
    except JobledgerError as error:
        return str(error)
    return settings, site_zone(settings, manifest), daily_sources(settings, manifest)
