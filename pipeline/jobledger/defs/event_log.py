"""Dagster's own SQLite event log, in the same files, but over connections that stay open.

The stock class makes a new engine for every statement, which is most of the time of a small run.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, Self

import sqlalchemy
from dagster._core.storage.event_log import SqliteEventLogStorage
from dagster._core.storage.event_log.sqlite.sqlite_event_log import INDEX_SHARD_NAME

BUSY_TIMEOUT_SECONDS = 60


class PooledEventLog(SqliteEventLogStorage):
    def __init__(self, base_dir: str, inst_data: Any = None) -> None:
        self._engines: dict[str, sqlalchemy.Engine] = {}
        self._engine_lock = threading.Lock()
        super().__init__(base_dir, inst_data)
        # These ask about the schema, which does not change during a run.
        for name in ("has_table", "has_secondary_index", "has_asset_key_col"):
            setattr(self, name, cache(getattr(self, name)))

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Self:
        return cls(inst_data=inst_data, **config_value)

    def index_connection(self) -> Any:
        return self.run_connection(INDEX_SHARD_NAME)

    @contextmanager
    def run_connection(self, run_id: Any = None) -> Iterator[sqlalchemy.Connection]:
        with self._engine_lock:
            if run_id not in self._engines:
                # The stock connection creates the tables.
                with super().run_connection(run_id):
                    self._engines[run_id] = _engine(self.conn_string_for_shard(run_id))
        with self._engines[run_id].begin() as connection:
            yield connection

    def dispose(self) -> None:
        for engine in self._engines.values():
            engine.dispose()
        super().dispose()


def _engine(url: str) -> sqlalchemy.Engine:
    engine = sqlalchemy.create_engine(url, connect_args={"timeout": BUSY_TIMEOUT_SECONDS})
    # With a write-ahead log, a power cut then loses the last events and damages nothing.
    sqlalchemy.event.listen(
        engine, "connect", lambda connection, _: connection.execute("pragma synchronous = normal")
    )
    return engine
