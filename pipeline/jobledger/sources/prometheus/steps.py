"""One exporter's series and steps of one day, from the answers to a dozen queries."""

from itertools import chain
from typing import Any, NamedTuple

import msgspec
import numpy as np
import numpy.typing as npt
import pyarrow as pa

from jobledger.sources.prometheus.client import Client, Series
from jobledger.sources.prometheus.exporters import MEASURES, Exporter, Queries
from jobledger.sources.prometheus.intervals import Integers, Numbers, steps_between_scrapes
from jobledger.sources.prometheus.labels import Identity, description_of, identity_of

# A step's key is its series' number times this, plus its own number in the day.
_STEPS = 1 << 12


class Steps(NamedTuple):
    series: list[dict[str, Any]]
    samples: pa.Table


def ask_steps(
    client: Client, exporter: Exporter, from_epoch: int, to_epoch: int, first_number: int
) -> Steps | None:
    """The series are numbered from `first_number`. None if the exporter has none."""
    day = _Day(client, exporter, from_epoch, to_epoch)
    return day.steps(first_number) if len(day.keys) else None


class _Day:
    def __init__(self, client: Client, exporter: Exporter, from_epoch: int, to_epoch: int) -> None:
        self._client, self._exporter = client, exporter
        self._from_epoch, self._to_epoch = from_epoch, to_epoch
        self._step_seconds = client.server.step_seconds
        self._queries = Queries(exporter, client.server.selector, self._step_seconds)
        self._numbers: dict[Identity, int] = {}
        self._labels: list[dict[str, str]] = []
        keys, counts = self._points(client.steps(self._queries.of_counts(), from_epoch, to_epoch))
        self.keys = np.unique(keys)
        self._counts = self._placed(keys, counts)

    def steps(self, first_number: int) -> Steps:
        columns = self._columns(self._queries.of_measures())
        numbers, step_numbers = np.divmod(self.keys, _STEPS)
        is_sm_activity = np.zeros(len(numbers), bool)
        if mark := self._exporter.sm_activity_mark:
            is_sm_activity = ~np.isnan(self._column(self._queries.over_step("count", mark)))
            columns["sm_active_percent"] = np.where(is_sm_activity, columns["gpu_util_percent"], np.nan)
        scrape_seconds = self._scrape_seconds(numbers, step_numbers)
        is_shared = self._is_shared(numbers, step_numbers, scrape_seconds)
        if metric := self._exporter.job_metric:
            numbers = self._split_by_job(numbers, self._column(self._queries.of_job_ids(metric)))
        stretches, origins = self._split_at_gaps(numbers, step_numbers, scrape_seconds)
        samples = pa.table(
            {
                "series_number": pa.array(stretches + first_number, pa.int32()),
                "step_seconds": np.full(len(numbers), self._step_seconds, np.int32),
                "sample_count": self._counts.astype(np.int32),
                "to_epoch": self._from_epoch + step_numbers * self._step_seconds,
                "is_shared": is_shared,
                "scrape_seconds": scrape_seconds,
                # Four decimals say more than any sensor does, and take far less room.
                **{
                    name: pa.array(columns[name].round(4), mask=np.isnan(columns[name]))
                    if name in columns
                    else pa.nulls(len(numbers), pa.float64())
                    for name in MEASURES
                },
            }
        )
        return Steps(
            self._series(samples, first_number, origins, set(numbers[is_sm_activity].tolist())), samples
        )

    def _points(self, answer: list[Series]) -> tuple[Integers, Numbers]:
        """Each point's key and value."""
        numbers = [
            self._number(identity_of(each.metric, self._exporter, self._client.server), each.metric)
            for each in answer
        ]
        points = np.fromiter(chain.from_iterable(chain.from_iterable(each.values for each in answer)), float)
        step_numbers = np.rint((points[::2] - self._from_epoch) / self._step_seconds).astype(np.int64)
        series_keys = np.repeat(np.array(numbers, np.int64) * _STEPS, [len(each.values) for each in answer])
        is_asked = (step_numbers > 0) & (
            step_numbers * self._step_seconds <= self._to_epoch - self._from_epoch
        )
        return (series_keys + step_numbers)[is_asked], points[1::2][is_asked]

    def _number(self, identity: Identity, labels: dict[str, str]) -> int:
        if identity not in self._numbers:
            self._numbers[identity] = len(self._labels)
            self._labels.append(labels)
        return self._numbers[identity]

    def _column(self, query: str) -> Numbers:
        return self._placed(*self._points(self._client.steps(query, self._from_epoch, self._to_epoch)))

    def _columns(self, queries: dict[str, str]) -> dict[str, Numbers]:
        answers = self._client.steps_of_each(queries.values(), self._from_epoch, self._to_epoch)
        return {name: self._placed(*self._points(each)) for name, each in zip(queries, answers, strict=True)}

    def _placed(self, keys: Integers, values: Numbers) -> Numbers:
        """In the order of the day's steps. Of two series for one GPU, as two replicas give, the last counts."""
        column = np.full(len(self.keys), np.nan)
        places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        is_known = self.keys[places] == keys
        column[places[is_known]] = values[is_known]
        return column

    def _scrape_seconds(self, numbers: Integers, step_numbers: Integers) -> Numbers:
        targets = [
            (labels.get("job", ""), identity.hostname)
            for labels, identity in zip(self._labels, self._numbers, strict=True)
        ]
        return (
            self._step_seconds * steps_between_scrapes(targets, numbers, step_numbers, self._counts)
        ).round(1)

    def _is_shared(
        self, numbers: Integers, step_numbers: Integers, scrape_seconds: Numbers
    ) -> npt.NDArray[np.bool_]:
        """Two jobs on one GPU each get a copy of its series, so together they have more samples than fit into a step."""
        if not self._exporter.watches_nodes:
            return np.zeros(len(numbers), bool)
        _, devices = np.unique(
            [repr(each._replace(job_id=None)) for each in self._numbers], return_inverse=True
        )
        _, moments = np.unique(devices[numbers] * _STEPS + step_numbers, return_inverse=True)
        fitting = np.ceil(self._step_seconds / scrape_seconds - 0.1)
        # A late scrape adds one to a step. Where few fit, that cannot be told from a second job.
        is_too_full = np.bincount(moments, self._counts)[moments] > fitting + (fitting > 3)
        return (np.bincount(moments)[moments] > 1) & is_too_full

    def _split_by_job(self, numbers: Integers, job_ids: Numbers) -> Integers:
        """A series without a job label becomes one for each id that its GPU reported."""
        identities, has_id = list(self._numbers), ~np.isnan(job_ids)
        pairs, places = np.unique(
            np.stack([numbers, job_ids])[:, has_id].astype(np.int64), axis=1, return_inverse=True
        )
        new_numbers = [
            self._number(
                identities[old]._replace(job_id=identities[old].job_id or str(job_id)), self._labels[old]
            )
            for old, job_id in pairs.T.tolist()
        ]
        split = numbers.copy()
        split[has_id] = np.array(new_numbers, np.int64)[places.ravel()]
        return split

    def _split_at_gaps(
        self, numbers: Integers, step_numbers: Integers, scrape_seconds: Numbers
    ) -> tuple[Integers, list[int]]:
        """A requeued job can come back to a GPU, which it did not hold in between.

        Returns each step's stretch, and each stretch's series.
        """
        order = np.lexsort((step_numbers, numbers))
        has_job = np.array([each.job_id is not None for each in self._numbers])[numbers[order]]
        gap_seconds = np.diff(step_numbers[order], prepend=0) * self._step_seconds
        follows_gap = gap_seconds > 2 * np.maximum(scrape_seconds[order], self._step_seconds)
        is_first = (np.diff(numbers[order], prepend=-1) != 0) | (has_job & follows_gap)
        stretches = np.empty_like(numbers)
        stretches[order] = np.cumsum(is_first) - 1
        return stretches, numbers[order][is_first].tolist()

    def _series(
        self, samples: pa.Table, first_number: int, origins: list[int], of_sm_activity: set[int]
    ) -> list[dict[str, Any]]:
        identities = list(self._numbers)
        extents = samples.group_by("series_number", use_threads=False).aggregate([("to_epoch", "min_max")])
        return [
            {
                "series_number": row["series_number"],
                "exporter": self._exporter.name,
                "from_epoch": row["to_epoch_min_max"]["min"] - self._step_seconds,
                "to_epoch": row["to_epoch_min_max"]["max"],
                "is_sm_activity": number in of_sm_activity,
                "labels": msgspec.json.encode(self._labels[number]).decode(),
                **identities[number]._asdict(),
                **description_of(self._labels[number]),
            }
            for row in extents.to_pylist()
            for number in [origins[row["series_number"] - first_number]]
        ]
