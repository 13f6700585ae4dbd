"""Workers on a Dask cluster that shares a file system with this machine."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import distributed

from jobledger.errors import JobledgerError, cause_of

log = logging.getLogger(__name__)

CONNECT_SECONDS = 15


class DaskPool:
    """Dask itself moves a lost worker's tasks to another, and gives up on one that keeps killing them."""

    def __init__(self, address: str, timeout_seconds: float) -> None:
        self._address = address
        self._timeout_seconds = timeout_seconds
        try:
            self._client: Any = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise JobledgerError(f"There is no Dask scheduler at {address}: {cause_of(error)}") from None
        self._executor = self._client.get_executor(pure=False)
        self._running: set[Future[Any]] = set()
        self._last_progress = time.monotonic()

    def free_slots(self) -> int:
        running = {future for future in self._running if not future.done()}
        if running != self._running:
            self._running, self._last_progress = running, time.monotonic()
        try:
            threads: int = sum(self._client.nthreads().values())
        except Exception as error:
            raise JobledgerError(
                f"The Dask scheduler at {self._address} was lost: {cause_of(error)}"
            ) from None
        if not threads:
            log.info("Waiting for workers to join %s", self._address)
        if time.monotonic() - self._last_progress > self._timeout_seconds:
            raise JobledgerError(
                f"The Dask cluster at {self._address} has {threads} worker threads and finished nothing in "
                f"{self._timeout_seconds:g} s (the setting worker_timeout_seconds). The next run goes on from here."
            )
        # A second task for each thread hides the time that a task spends in transit.
        return 2 * threads - len(running)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        future: Future[Any] = self._executor.submit(_call, _Call(function, arguments))
        self._running.add(future)
        return future

    def cause_of_death(self, future: Future[Any]) -> str | None:
        if future.cancelled():
            raise JobledgerError(
                f"The Dask scheduler at {self._address} dropped a task. The next run goes on from here."
            )
        if isinstance(future.exception(), distributed.KilledWorker):
            return "the workers that read it died, perhaps for lack of memory"
        return None

    def close(self) -> None:
        self._client.close()


class _Call:
    """Hides the arguments from Dask, which would search every list and tuple in them for tasks."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self.function = function
        self.arguments = arguments


def _call(call: _Call) -> Any:
    return call.function(*call.arguments)
