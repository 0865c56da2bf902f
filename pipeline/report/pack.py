"""Tables as compact text for the page. `data.js` reads the same format.

A text or date column becomes its distinct values and a 16-bit code per row. A number becomes the top
three bytes of its float32, which hold about five digits. Bytes are grouped by place, then deflated.
"""

import base64
import zlib
from typing import Any

import numpy as np
import polars as pl

from ..arrays import Array


def deflated(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data, 1)).decode()


def _planes(values: Array, first: int = 0) -> bytes:
    return values.view(np.uint8).reshape(-1, values.itemsize)[:, first:].T.tobytes()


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
            # Rows come in long runs of one value, so only the runs need looking up.
            runs = column.rle().struct.unnest()
            distinct = runs["value"].unique(maintain_order=True)
            codes = (
                runs["value"].replace_strict(distinct, range(distinct.len()), return_dtype=pl.UInt16)
                if distinct.count()
                else pl.zeros(runs.height, pl.UInt16, eager=True)
            )
            columns.append({"name": column.name, "kind": "label", "values": distinct.cast(pl.String).to_list()})
            data.append(_planes(np.repeat(codes.to_numpy().astype("<u2"), runs["len"].to_numpy())))
    return {"rows": frame.height, "columns": columns, "data": deflated(b"".join(data))}
