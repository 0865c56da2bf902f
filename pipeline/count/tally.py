"""Grouping by several small whole numbers at the cost of grouping by one."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal

import polars as pl

Ranges = Mapping[str, tuple[int, int]]


def engine_for(rows: pl.DataFrame) -> Literal["streaming", "in-memory"]:
    """Streaming keeps its work in the cache, but takes longer to start than a small frame takes in all."""
    return "streaming" if rows.height > 50_000 else "in-memory"


def tally(rows: pl.LazyFrame, keys: Sequence[str], ranges: Ranges, *sums: pl.Expr) -> pl.LazyFrame:
    """`rows.group_by(keys).agg(sums)`, with the keys packed into one integer and taken out again."""
    sizes = [ranges[key][1] - ranges[key][0] + 1 for key in keys]
    room = math.prod(sizes)
    dtype = pl.Int32 if room < 2**30 else pl.Int64 if room < 2**62 else pl.Int128
    packed, unpacked, stride = [], {}, 1
    for key, size in zip(keys, sizes, strict=True):
        low = ranges[key][0]
        if size > 1:
            digit = pl.col(key).cast(dtype) - low if low else pl.col(key).cast(dtype)
            packed.append(digit * pl.lit(stride, dtype) if stride > 1 else digit)
        unpacked[key] = (pl.col("key") // pl.lit(stride, dtype) % size + low).cast(pl.Int32)
        stride *= size
    key = sum(packed[1:], packed[0]) if packed else pl.col(keys[0]).cast(dtype) * 0
    return rows.group_by(key.alias("key")).agg(*sums).with_columns(**unpacked).drop("key")
