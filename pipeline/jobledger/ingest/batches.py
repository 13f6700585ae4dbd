"""Feeds batches of items to a pool, so that an item that kills its worker costs only itself."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from time import sleep
from typing import TypeVar

from jobledger.ingest.pools import Pool

Item = TypeVar("Item")
Result = TypeVar("Result")

MIN_BATCH_BYTES = 4 << 20
MAX_BATCH_BYTES = 128 << 20
MAX_BATCH_ITEMS = 500


def in_batches(items: Iterable[Item], size_bytes: Callable[[Item], int]) -> Iterator[list[Item]]:
    """Small at first, so that little work is still shared out; larger later, so that much work makes few files."""
    batch: list[Item] = []
    batch_bytes = total_bytes = 0
    for item in items:
        batch.append(item)
        batch_bytes += size_bytes(item)
        if len(batch) == MAX_BATCH_ITEMS or batch_bytes >= min(
            max(total_bytes // 24, MIN_BATCH_BYTES), MAX_BATCH_BYTES
        ):
            yield batch
            batch, batch_bytes, total_bytes = [], 0, total_bytes + batch_bytes
    if batch:
        yield batch


def run_batches(
    pool: Pool,
    work: Callable[[list[Item]], Result],
    batches: Iterator[list[Item]],
    give_up: Callable[[Item, str], Result],
) -> Iterator[Result]:
    """Results as they come. A batch whose worker dies is halved and tried again, down to the one item at fault."""
    running: dict[Future[Result], tuple[list[Item], bool]] = {}
    retries: deque[tuple[list[Item], bool]] = deque()
    upcoming = next(batches, None)
    while upcoming or retries or running:
        for _ in range(pool.free_slots()):
            if retries:
                batch, is_retry = retries.popleft()
            elif upcoming:
                batch, is_retry, upcoming = upcoming, False, next(batches, None)
            else:
                break
            running[pool.submit(work, batch)] = batch, is_retry
        if not running:
            sleep(1)
        for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
            batch, is_retry = running.pop(future)
            if not (cause := pool.cause_of_death(future)):
                yield future.result()
            elif is_retry and len(batch) == 1:
                yield give_up(batch[0], cause)
            else:
                middle = len(batch) // 2
                retries.extend((half, True) for half in (batch[:middle], batch[middle:]) if half)
