"""A stream of Arrow batches as a lazy frame, which asks only for the columns that a query needs."""

import re
from collections.abc import Callable, Iterable, Iterator
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import polars as pl
import pyarrow as pa
from polars.io.plugins import register_io_source

from . import offsets
from .streamed import as_asked

# As Arrow prints a type, so that they are found inside a list or a struct too.
_FOREIGN_TYPE = re.compile(r"decimal256\(|list_view<|run_end_encoded<|_union<")
_NAMED_ZONE = re.compile(r"tz=([^]+-][^]]*)]")
_MOST_BYTES_KEPT = 128 * 2**20
# Given some columns' names, and how many rows are enough if not all.
Read = Callable[[list[str], int | None], Iterable[pa.RecordBatch | pa.Table]]


def streamed(written: pa.Schema, read: Read) -> pl.LazyFrame:
    """Columns of a type that polars cannot hold are left out."""
    held = pa.schema(field for field in offsets.in_utc(written) if polars_can_hold(field))

    def frames(
        names: list[str] | None, keep: pl.Expr | None, most: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        # Even to count the rows takes a column.
        asked = held.names if names is None else names or held.names[:1]
        schema = pa.schema(held.field(name) for name in asked)
        batches = (pl.DataFrame(batch.select(asked).cast(schema)) for batch in read(asked, most))
        yield from as_asked(batches, keep, most)

    return offsets.marked(register_io_source(frames, schema=pl.DataFrame(held.empty_table()).schema), written)


class KeptIfSmall:
    """A `Read` that is slow to repeat, as a join does. Its first full pass serves the others, if that fits."""

    def __init__(self, read: Read, every_name: list[str]) -> None:
        self._read = read
        self._every_name = every_name
        self._kept: list[pa.Table] | None = None
        self._is_large = False

    def __call__(self, names: list[str], most: int | None) -> Iterable[pa.Table]:
        if self._kept is not None:
            return self._kept
        return self._read(names, most) if self._is_large or most is not None else self._keeping()

    def _keeping(self) -> Iterator[pa.Table]:
        batches, size = [], 0
        for batch in self._read(self._every_name, None):
            batches.append(batch)
            size += batch.nbytes
            if size > _MOST_BYTES_KEPT:
                self._is_large = True
                batches.clear()
            yield batch
        if not self._is_large:
            self._kept = batches


def polars_can_hold(field: pa.Field) -> bool:
    """Told from the type's name, since polars panics at those that it cannot, and does not do so quietly."""
    written = str(field.type)
    return not _FOREIGN_TYPE.search(written) and all(map(_is_zone, _NAMED_ZONE.findall(written)))


def _is_zone(name: str) -> bool:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return False
    return True
