"""One writer at a time. The operating system holds the lock, so a killed run frees it."""

import fcntl
import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from jobledger.store.warehouse import Warehouse

log = logging.getLogger(__name__)

_held: set[tuple[int, Path]] = set()


@contextmanager
def locked(warehouse: Warehouse) -> Iterator[None]:
    """Wait for the warehouse's lock and hold it. A thread that holds it may take it again."""
    holder = (threading.get_ident(), warehouse.root)
    if holder in _held:
        yield
        return
    warehouse.root.mkdir(parents=True, exist_ok=True)
    with warehouse.lock_file.open("a+", encoding="utf-8") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.seek(0)
            log.warning("Waiting for %s, which holds the lock on %s", file.read() or "a run", warehouse.root)
            fcntl.flock(file, fcntl.LOCK_EX)
        file.truncate(0)
        file.write(f"process {os.getpid()} on {socket.gethostname()} (since {datetime.now():%F %T})")
        file.flush()
        _held.add(holder)
        try:
            yield
        finally:
            _held.remove(holder)
