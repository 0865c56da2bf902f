"""Tables as compact text for the page. `data.js` reads the same format.

A text or date column becomes its distinct values and a 16-bit code per row. A number becomes the top
three bytes of its float32, which hold about five digits. Bytes are grouped by place, then deflated.
"""

import base64
from typing import Any

import numpy as np
import polars as pl
from isal import isal_zlib

from ...count.groups import codes_of, grouped, runs
from ...stats.arrays import Array


def deflated(data: bytes) -> str:
    return base64.b64encode(isal_zlib.compress(data, 1)).decode()


def _planes(values: Array, first: int = 0) -> bytes:
    return values.view(np.uint8).reshape(-1, values.itemsize)[:, first:].T.tobytes()


def _coded(column: pl.Series) -> tuple[list[str | None], Array]:
    """The distinct values as text, and each row's place among them."""
    codes = codes_of(column)
    # Most rows repeat the one before, and only the others need looking up.
    starts, lengths = runs(codes)
    groups = grouped("code", codes[starts]).compact()
    example = np.empty(groups.size, np.uint32)
    example[groups.number] = starts
    places = np.repeat(groups.number.astype("<u2"), lengths)
    return column.gather(example).cast(pl.String).to_list(), places


def pack(frame: pl.DataFrame) -> dict[str, Any]:
    columns, data = [], []
    for column in frame:
        if column.dtype.is_float():
            rounded = column.cast(pl.Float32).to_numpy().view("<u4") + np.uint32(0x80)
            columns.append({"name": column.name, "kind": "number"})
            data.append(_planes(rounded, 1))
        elif column.dtype.is_integer():
            columns.append({"name": column.name, "kind": "count"})
            data.append(_planes(column.fill_null(-1).to_numpy().astype("<i4")))
        else:
            values, codes = _coded(column)
            columns.append({"name": column.name, "kind": "label", "values": values})
            data.append(_planes(codes))
    return {"rows": frame.height, "columns": columns, "data": deflated(b"".join(data))}
