"""Blocks of a table's rows, held as arrays until each column is written out in one piece."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ...schemas.frames import frame_schema
from ..stats.arrays import Array
from ..system.threads import in_threads

_WORTH_THREADS = 100_000


class Words(NamedTuple):
    """Text, as an index into some choices."""

    choices: tuple[str | None, ...]
    place: Array | int = 0


@dataclass(frozen=True)
class Block:
    """A row for each element of `shown`. Each column is an array that broadcasts to it, `Words`, or one value."""

    shown: Array
    # Null where they are not shown.
    figures: Mapping[str, Array | None]
    facts: Mapping[str, Any]


def table_of(name: str, blocks: Sequence[Block]) -> pl.DataFrame:
    ends = np.cumsum([0, *(block.shown.size for block in blocks)]).tolist()
    places = [(block, slice(*pair)) for block, *pair in zip(blocks, ends, ends[1:], strict=False)]
    schema, each = frame_schema(name), in_threads if ends[-1] > _WORTH_THREADS else map
    return pl.DataFrame(list(each(lambda key: _column(key, schema[key], places, ends[-1]), list(schema))))


def _column(name: str, dtype: Any, places: list[tuple[Block, slice]], height: int) -> pl.Series:
    held_as = {pl.Categorical: np.uint32, pl.Date: np.int32, pl.Boolean: np.bool_}.get(dtype, np.float64)
    column = np.empty(height, held_as)
    vocabulary: dict[str | None, int] = {}
    codes: dict[tuple[str | None, ...], Array] = {}
    for block, place in places:
        values: Any = block.figures[name] if name in block.figures else block.facts[name]
        if held_as is np.uint32:
            choices, index = values if isinstance(values, Words) else Words((values,))
            if choices not in codes:
                codes[choices] = np.array([vocabulary.setdefault(word, len(vocabulary)) for word in choices], held_as)
            values = codes[choices].take(index)
        rows = column[place].reshape(block.shown.shape)
        rows[...] = values
        if name in block.figures and values is not None:
            np.putmask(rows, ~(block.shown & np.isfinite(rows)), np.nan)
    if held_as is np.uint32:
        return pl.Series(name, list(vocabulary), dtype).gather(pl.Series(column))
    return pl.Series(name, column, nan_to_null=True).cast(dtype)
