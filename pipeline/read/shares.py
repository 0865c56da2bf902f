"""Dividing rows into shares by id, each to be read in its own pass over the files.

That bounds the memory of a join without spilling ids to disk.
"""

import math
from itertools import pairwise

import polars as pl

# Of numbered ids, about this many in each share are sampled to find the shares' edges.
_SAMPLED_PER_SHARE = 1000
_id = pl.col("id")


def loose_id(dtype: pl.DataType) -> pl.Expr:
    """An id without what spreadsheets and other systems tend to change in it."""
    return _id.str.to_lowercase().str.strip_chars_start("0") if dtype == pl.String else _id


def shares(frames: list[pl.LazyFrame], rows_each: int) -> list[pl.Expr]:
    """Conditions that each id meets exactly one of, and that about `rows_each` of the frames' rows meet each."""
    ids = [frame.select("id") for frame in frames]
    rows = sum(frame.select(pl.len()).collect().item() for frame in ids)
    count = math.ceil(rows / rows_each)
    if count <= 1:
        return [pl.lit(True)]
    dtype = ids[0].collect_schema()["id"]
    if dtype == pl.String:
        return [loose_id(dtype).hash() % count == number for number in range(count)]
    return _ranges(pl.concat(ids), rows_each)


def _ranges(ids: pl.LazyFrame, rows_each: int) -> list[pl.Expr]:
    """Numbered ids tend to rise with time, and then a range of them lets the reader skip most of the files."""
    step = max(1, rows_each // _SAMPLED_PER_SHARE)
    sample = ids.gather_every(step).collect()["id"].drop_nulls().sort()
    edge_ids = sample.gather_every(_SAMPLED_PER_SHARE, offset=_SAMPLED_PER_SHARE).unique().sort()
    edges = [pl.lit(edge, sample.dtype) for edge in edge_ids]
    if not edges:
        return [pl.lit(True)]
    inner = [(_id >= low) & (_id < high) for low, high in pairwise(edges)]
    return [(_id < edges[0]) | _id.is_null(), *inner, _id >= edges[-1]]
