"""The raw table of lines that were left out."""

from collections.abc import Iterable

import pyarrow as pa

from jobledger.store.parts import arrow_table
from jobledger.text import Reject

_SCHEMA = pa.schema({"line": pa.int64(), "reason": pa.string(), "text": pa.string()})


def rejects_table(rejects: Iterable[Reject]) -> pa.Table:
    return arrow_table([reject._asdict() for reject in rejects], _SCHEMA)
