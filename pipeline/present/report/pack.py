"""Tables as compact text for the page. `data.js` reads the same format.

A text or date column becomes its distinct values and a 16-bit code per row, a number a float32, and a
count an int32 with -1 for null. The columns' bytes follow one another, and are deflated together.
"""

import base64
from typing import Any

import numpy as np
import polars as pl
from isal import isal_zlib

from ...stats.arrays import Array

# Nearly five digits, more than the page shows. A float32's last byte is then zero and deflates to nothing:
# the report of 100 slices over three years takes under 8 MB, and with all 24 bits it passes its limit of 10 MB.
_SIGNIFICANT_BITS = 16


def deflated(data: bytes) -> str:
    return base64.b64encode(isal_zlib.compress(data)).decode()


def _bytes_by_place(values: Array) -> bytes:
    """Every value's first byte, then every second byte, and so on. Like bytes side by side deflate better."""
    by_value = values.view(np.uint8).reshape(-1, values.itemsize)
    return by_value.T.tobytes()


def _rounded(values: Array) -> Array:
    fraction, exponent = np.frexp(values)
    kept = np.round(fraction * 2**_SIGNIFICANT_BITS)
    return np.ldexp(kept, exponent - _SIGNIFICANT_BITS)


def _coded(column: pl.Series) -> tuple[list[str | None], Array]:
    """The distinct values as text, and each row's place among them."""
    rows = column.to_frame("value")
    distinct = rows.unique(maintain_order=True).with_row_index("code")
    coded = rows.join(distinct, on="value", how="left", nulls_equal=True, maintain_order="left")
    return distinct["value"].cast(pl.String).to_list(), coded["code"].to_numpy().astype("<u2")


def pack(frame: pl.DataFrame) -> dict[str, Any]:
    columns = []
    data = []
    for column in frame:
        if column.dtype.is_float():
            columns.append({"name": column.name, "kind": "number"})
            stored = _rounded(column.to_numpy()).astype("<f4")
        elif column.dtype.is_integer():
            columns.append({"name": column.name, "kind": "count"})
            stored = column.fill_null(-1).to_numpy().astype("<i4")
        else:
            values, stored = _coded(column)
            columns.append({"name": column.name, "kind": "label", "values": values})
        data.append(_bytes_by_place(stored))
    return {"rows": frame.height, "columns": columns, "data": deflated(b"".join(data))}
