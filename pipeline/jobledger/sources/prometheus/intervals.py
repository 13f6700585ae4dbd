"""The time between two scrapes. The API does not tell it, but it shows in the steps."""

from collections.abc import Iterator, Sequence

import numpy as np
import numpy.typing as npt

Integers = npt.NDArray[np.int64]
Numbers = npt.NDArray[np.float64]


def steps_between_scrapes(
    targets: Sequence[tuple[str, str | None]], numbers: Integers, step_numbers: Integers, counts: Numbers
) -> Numbers:
    """For each step, in the order of series and time. `targets` has each series' scrape job and host.

    Hosts of one scrape job may differ. One that has only short series is taken to be like the others.
    """
    goes_on = np.diff(numbers, prepend=-1) == 0
    gaps = np.where(goes_on, np.diff(step_numbers, prepend=0), 1)
    # A series' first and last steps are seldom full.
    is_inner = goes_on & np.roll(goes_on, -1)
    intervals = np.empty(len(numbers))
    for places in _places_of_each([scrape_job for scrape_job, _ in targets], numbers):
        intervals[places] = _interval(counts[places], gaps[places])
    for places in _places_of_each(list(map(repr, targets)), numbers):
        if len(inner := places[is_inner[places]]) > 1:
            intervals[places] = _interval(counts[inner], gaps[inner])
    return intervals


def _places_of_each(names: list[str], numbers: Integers) -> Iterator[Integers]:
    groups = np.unique(names, return_inverse=True)[1][numbers]
    order = np.argsort(groups, kind="stable")
    yield from np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)


def _interval(counts: Numbers, gaps: Integers) -> float:
    # A restart of the server can put two scrapes close together.
    full = np.quantile(counts, 0.99, method="higher")
    if full > 1:
        return float(1 / counts[abs(counts - full) <= 1].mean())
    # Scrapes are a step or more apart. A far longer gap is an outage.
    return float(gaps[gaps <= np.quantile(gaps, 0.5, method="lower") + 1].mean())
