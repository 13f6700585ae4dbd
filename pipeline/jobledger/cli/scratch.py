"""For commands that use no warehouse: their files go through the same readers and models, in a temporary one."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from jobledger.cli.output import progress, warn
from jobledger.config import Settings
from jobledger.errors import JobledgerError
from jobledger.ingest.discover import matching_paths
from jobledger.models.build import model_inputs, run_models
from jobledger.reports.terminal import counted
from jobledger.store.database import Connection
from jobledger.store.manifest import Reading, load_manifest
from jobledger.store.warehouse import Warehouse


@contextmanager
def scratch_models(
    settings: Settings, load: Callable[[Warehouse], object], models: Iterable[str]
) -> Iterator[Connection]:
    with progress(), tempfile.TemporaryDirectory(prefix="jobledger-") as folder:
        scratch = Warehouse(Path(folder) / "warehouse")
        load(scratch)
        with model_inputs(scratch, load_manifest(scratch), settings) as connection:
            run_models(connection, models)
            yield connection


def check_readings(source: str, readings: list[Reading], *, with_warnings: bool = True) -> None:
    if not matching_paths(source):
        raise JobledgerError(f"Cannot read {source}: there is no such file or folder")
    for reading in readings:
        if reading.status == "failed":
            raise JobledgerError(f"Cannot read {reading.path}: {reading.messages[0]}")
        for message in reading.messages if with_warnings else []:
            warn(f"Warning: {reading.path}: {message}")
        if reading.reject_count:
            warn(f"Warning: {reading.path}: {counted(reading.reject_count, 'line')} could not be read.")
