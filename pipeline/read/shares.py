"""Dividing rows into shares by id, so that a join of any size holds one share in memory at a time."""

import math
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import IO

import polars as pl

from ...schemas.errors import FairdriftError
from ..system.threads import in_threads
from .faults import Unchecked
from .gathered import gathered
from .id_ranges import Extent, IdRange, extent_of, id_ranges

# Up to so many rows are joined in memory. More are divided into shares of half as many.
ROWS_IN_MEMORY = 4_000_000
_id = pl.col("id")
_SHARE = "share of ids"


def loose_id(dtype: pl.DataType) -> pl.Expr:
    """An id without what spreadsheets and other systems tend to change in it."""
    return _id.str.to_lowercase().str.strip_chars_start("0") if dtype == pl.String else _id


# Each call goes through the shares. It gives the rows of each table, with only the columns named, if any are.
Shares = Callable[..., Iterator[list[pl.DataFrame]]]


@contextmanager
def in_shares(tables: Sequence[Sequence[Unchecked]]) -> Iterator[Shares]:
    """For each share of the ids, the rows that have them in each table's files, checked.

    Each file is a query of its own: in one query, polars would keep a reader open for every file.
    """
    extents = [list(in_threads(extent_of, files)) for files in tables]
    rows = sum(file.rows for files in extents for file in files)
    if rows <= ROWS_IN_MEMORY:
        whole = [pl.concat(in_threads(_whole, files), how="diagonal", rechunk=True) for files in tables]
        yield lambda *columns: iter([[table.select(_named(columns)) for table in whole]])
    elif ranges := id_ranges(extents, ROWS_IN_MEMORY // 2, 2 * ROWS_IN_MEMORY):
        yield lambda *columns: (
            [_in_range(one, files, own, columns) for files, own in zip(tables, extents, strict=True)] for one in ranges
        )
    else:
        count = math.ceil(2 * rows / ROWS_IN_MEMORY)
        # Only its owner can read it, and it has no name, so the system clears it however the process ends.
        with tempfile.TemporaryFile() as file:
            spilled = [_Spilled(files, count, file) for files in tables]
            yield lambda *columns: ([table.share(number, columns) for table in spilled] for number in range(count))


def _named(columns: Sequence[str]) -> pl.Expr:
    return pl.selectors.by_name(columns, require_all=False) if columns else pl.all()


def _in_range(one: IdRange, files: Sequence[Unchecked], extents: list[Extent], columns: Sequence[str]) -> pl.DataFrame:
    if columns:
        files = [replace(file, rows=file.rows.select(_named([*columns, *file.markers]))) for file in files]
    return pl.concat(map(one.rows_of, files, extents), how="diagonal", rechunk=True)


def _whole(file: Unchecked) -> pl.DataFrame:
    return file.check(file.rows.collect())


class _Spilled:
    def __init__(self, table: Sequence[Unchecked], count: int, file: IO[bytes]) -> None:
        self._file = file
        self._schema = pl.concat([one.rows.drop(one.markers) for one in table], how="diagonal").collect_schema()
        # By share, where each piece starts in the file, and its length.
        self._pieces: dict[int, list[tuple[int, int]]] = defaultdict(list)
        share, most_rows = (loose_id(self._schema["id"]).hash() % count).alias(_SHARE), ROWS_IN_MEMORY // 8
        batches = (
            one.check(batch)
            for one in table
            for batch in one.rows.with_columns(share).collect_batches(chunk_size=most_rows, maintain_order=False)
        )
        for batch in gathered(batches, most_rows):
            for (number,), rows in batch.partition_by(_SHARE, as_dict=True, include_key=False).items():
                self._pieces[number].append(self._write(rows))

    def _write(self, rows: pl.DataFrame) -> tuple[int, int]:
        piece = rows.write_ipc(None, compression="lz4").getbuffer()
        try:
            return self._file.tell(), self._file.write(piece)
        except OSError as error:
            raise FairdriftError(
                f"A large join needs room in {tempfile.gettempdir()}: {error.strerror}. Set TMPDIR to another folder."
            ) from None

    def share(self, number: int, columns: Sequence[str]) -> pl.DataFrame:
        pieces = [pl.DataFrame(schema=self._schema).select(_named(columns))]
        for start, length in self._pieces[number]:
            self._file.seek(start)
            piece = pl.scan_ipc(self._file.read(length)).select(_named(columns)).collect()
            pieces.append(piece.cast({name: self._schema[name] for name in piece.columns}))
        return pl.concat(pieces, how="diagonal", rechunk=True)
