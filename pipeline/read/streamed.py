"""A lazy frame over a reader that gives a file's rows in batches."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor

import polars as pl
from polars.io.plugins import register_io_source

# polars gives each file of a join a thread, and each thread that parses keeps megabytes of buffers of its own.
_READER = ThreadPoolExecutor(1, "reader")


def streamed(schema: Mapping[str, pl.DataType], read: Callable[[list[str]], Iterator[pl.DataFrame]]) -> pl.LazyFrame:
    """Each time that it is collected, `read` is given the names of the columns that are needed."""

    def batches(
        names: list[str] | None, keep: pl.Expr | None, most: int | None, _size: int | None
    ) -> Iterator[pl.DataFrame]:
        unread = read(names or list(schema))
        yield from as_asked(_on_the_readers_thread(unread), keep, most)

    return register_io_source(batches, schema=schema)


def _on_the_readers_thread(unread: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    while (batch := _READER.submit(next, unread, None).result()) is not None:
        yield batch


def as_asked(batches: Iterable[pl.DataFrame], keep: pl.Expr | None, most: int | None) -> Iterator[pl.DataFrame]:
    """With the limit and then the filter that polars leaves to a source."""
    for batch in batches:
        if most is not None:
            batch = batch.head(most)
            most -= batch.height
        yield batch if keep is None else batch.filter(keep)
        if most == 0:
            return
