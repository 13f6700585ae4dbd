"""data.json: time series by metric and scope. Only the series that are asked for are decoded."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from jobledger.errors import UnreadableFileError
from jobledger.sources.archive.reader.json_file import Stored, decode_json, object_under, unpacked

# Coarse to fine. Accelerators stand apart, and come last.
SCOPES = ("node", "socket", "memoryDomain", "core", "hwthread", "accelerator")

Values = NDArray[np.float64]


class _Scope(msgspec.Struct):
    unit: Any = None
    timestep: Annotated[int, msgspec.Meta(gt=0, le=86400)] | None = None
    series: list[msgspec.Raw] | None = None


class _Series(msgspec.Struct):
    hostname: str
    data: list[float | None] | None = None


class _Device(msgspec.Struct):
    hostname: str
    id: str | int | None = None


_DEVICE_DECODER = msgspec.json.Decoder(_Device)
_SCOPES_DECODER = msgspec.json.Decoder(dict[str, msgspec.Raw] | None)
_SCOPE_DECODER = msgspec.json.Decoder(_Scope | None, strict=False)
_SERIES_DECODER = msgspec.json.Decoder(_Series)


class Metric(NamedTuple):
    scope: str
    unit: Any
    timestep_seconds: int
    # Host names and their values, with NaN for a missing sample. A host repeats in scopes finer than node.
    series: Iterator[tuple[str, Values]]


class DataFile:
    def __init__(self, path: Stored, max_unpacked_bytes: int) -> None:
        self._name = path.name
        self._text = unpacked(path, max_unpacked_bytes)

    @cached_property
    def _metrics(self) -> dict[str, msgspec.Raw]:
        return decode_json(self._text, dict[str, msgspec.Raw], self._name)

    def metric(self, name: str) -> Metric | None:
        """The metric at the coarsest scope that has series."""
        if (node := self._node_scope(name)) and node.series and node.timestep:
            return Metric("node", node.unit, node.timestep, self._series(node.series, name))
        return self._first_scope(name, SCOPES)[0]

    def per_accelerator(self, name: str) -> tuple[Metric | None, list[tuple[str, str | None]]]:
        """The metric with the host and id of each series. If it has node scope only, the ids are None."""
        metric, encoded = self._first_scope(name, ("accelerator", "node"))
        devices = [self._decode(_DEVICE_DECODER, each, name) for each in encoded]
        if metric and metric.scope == "node":
            return metric, [(each.hostname, None) for each in devices]
        return metric, [(each.hostname, "" if each.id is None else str(each.id)) for each in devices]

    def _first_scope(self, name: str, scope_names: Sequence[str]) -> tuple[Metric | None, list[msgspec.Raw]]:
        if name not in self._metrics:
            return None, []
        scopes = self._decode(_SCOPES_DECODER, self._metrics[name], name) or {}
        for scope_name in scope_names:
            scope = self._decode(_SCOPE_DECODER, scopes[scope_name], name) if scope_name in scopes else None
            if scope and scope.series:
                if scope.timestep is None:
                    raise UnreadableFileError(f"{self._name} gives no timestep for {name}")
                series = self._series(scope.series, name)
                return Metric(scope_name, scope.unit, scope.timestep, series), scope.series
        return None, []

    def _node_scope(self, name: str) -> _Scope | None:
        """The usual case, at a fraction of the cost of parsing the other metrics. None leaves it to the parser."""
        is_whole = self._text[-64:].rstrip().endswith(b"}")
        node = object_under(self._text, name, "node") if is_whole else None
        try:
            scope: _Scope | None = _SCOPE_DECODER.decode(memoryview(self._text)[node]) if node else None
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            return None
        return scope

    def _series(self, encoded: list[msgspec.Raw], name: str) -> Iterator[tuple[str, Values]]:
        # One at a time, because a list of Python floats takes four times the memory of an array.
        for each in encoded:
            series = self._decode(_SERIES_DECODER, each, name)
            yield series.hostname, np.array(series.data or [], np.float64)

    def _decode(self, decoder: "msgspec.json.Decoder[Any]", text: msgspec.Raw, name: str) -> Any:
        try:
            return decoder.decode(text)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise UnreadableFileError(f"{self._name} is not valid in {name}: {error}") from None
