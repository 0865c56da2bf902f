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
    return _as_text(isal_zlib.compress(data))


def _as_text(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _bytes_by_place(values: Array) -> bytes:
    """Every value's first byte, then every second byte, and so on. Like bytes side by side deflate better."""
    by_value = values.view(np.uint8).reshape(-1, values.itemsize)
    return by_value.T.tobytes()


def _rounded(column: pl.Series, is_exact: Array) -> Array:
    bits = column.cast(pl.Float32).to_numpy().view("<u4")
    spare = 2 ** (24 - _SIGNIFICANT_BITS)
    return np.where(is_exact, bits, (bits + spare // 2) // spare * spare).view("<f4")


def _coded(column: pl.Series) -> tuple[list[str | None], Array]:
    """The distinct values as text, and each row's place among them."""
    # Most rows repeat the one before, so only the first of each run is looked up.
    runs = column.rle().struct.unnest()
    distinct = runs.select("value").unique(maintain_order=True).with_row_index("code")
    coded = runs.join(distinct, on="value", how="left", nulls_equal=True, maintain_order="left")
    codes = np.repeat(coded["code"].to_numpy().astype("<u2"), coded["len"].to_numpy())
    return distinct["value"].cast(pl.String).to_list(), codes


def pack(frame: pl.DataFrame, exact: pl.Expr, shown: pl.Expr | None = None) -> dict[str, Any]:
    """The rows that are `shown`, or else all. Those for which `exact` holds keep all of a float32's digits.

    It takes a column at a time, since a wide run's table would otherwise be copied several times over.
    """
    kept = None if shown is None else frame.select(shown).to_series()

    def kept_of(column: pl.Series) -> pl.Series:
        return column if kept is None else column.filter(kept)

    is_exact = kept_of(frame.select(exact).to_series()).to_numpy()
    columns, data, compressor = [], [], isal_zlib.compressobj()
    for column in map(kept_of, frame):
        if column.dtype.is_float():
            columns.append({"name": column.name, "kind": "number"})
            stored = _rounded(column, is_exact)
        elif column.dtype.is_integer():
            columns.append({"name": column.name, "kind": "count"})
            stored = column.fill_null(-1).to_numpy().astype("<i4")
        else:
            values, stored = _coded(column)
            columns.append({"name": column.name, "kind": "label", "values": values})
        data.append(compressor.compress(_bytes_by_place(stored)))
    return {"rows": is_exact.size, "columns": columns, "data": _as_text(b"".join([*data, compressor.flush()]))}
