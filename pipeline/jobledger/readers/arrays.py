"""Arrow arrays from Python's and NumPy's values, by their buffers. Arrow's own conversions import pandas."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def _bits(flags: NDArray[np.bool_]) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def arrow_array(values: NDArray[Any], is_null: NDArray[np.bool_] | None = None) -> pa.Array:
    data = _bits(values) if values.dtype == np.bool_ else pa.py_buffer(np.ascontiguousarray(values))
    validity = None if is_null is None else _bits(~is_null)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, data])


def text_array(texts: Sequence[str | None]) -> pa.Array:
    encoded = [(text or "").encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    validity = _bits(np.array([text is not None for text in texts], np.bool_))
    buffers = [validity, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def numpy_array(values: pa.Array | pa.ChunkedArray, dtype: type[Any]) -> NDArray[Any]:
    """Of numbers or booleans that have that type already. What stands for a null is arbitrary."""
    array = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
    if not len(array):
        return np.empty(0, dtype)
    span = slice(array.offset, array.offset + len(array))
    if dtype is np.bool_:
        return np.unpackbits(np.frombuffer(array.buffers()[1], np.uint8), bitorder="little")[span].view(
            np.bool_
        )
    return np.frombuffer(array.buffers()[1], dtype, span.stop)[span]
