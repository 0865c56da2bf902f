"""Writing the tables into a new DuckDB file."""

from collections.abc import Mapping
from itertools import accumulate, groupby
from operator import itemgetter
from pathlib import Path

import duckdb
import polars as pl

from ...schemas.errors import FairdriftError
from ..system.database import connect, literal, quote
from .blank import write_blank

# Trying these slows the writing, and saves little of the size.
_SLOW_COMPRESSIONS = "fsst,alp,alprd,rle"
# Whole row groups of DuckDB's, which its threads compress side by side.
_INSERTED_AT_ONCE = 4 * 122_880
# Rows. A connection keeps all that it has written in memory, so a large file takes several.
_HELD_AT_ONCE = 3_000_000


def write_database(path: Path, tables: Mapping[str, pl.DataFrame]) -> None:
    # DuckDB is slow to take many small chunks, and joining all of them at once would copy the table.
    pieces = [(name, rows) for name, frame in tables.items() for rows in frame.iter_slices(_INSERTED_AT_ONCE)]
    rounds = [rows // _HELD_AT_ONCE for rows in accumulate(rows.height for _, rows in pieces)]
    try:
        write_blank(path)
        for _, own in groupby(zip(rounds, pieces, strict=True), itemgetter(0)):
            _append(path, [piece for _, piece in own])
    except (OSError, duckdb.IOException, duckdb.FatalException, duckdb.TransactionException) as error:
        raise FairdriftError(f"Cannot write to {path.parent}: {str(error).splitlines()[0]}") from None


def _append(path: Path, pieces: list[tuple[str, pl.DataFrame]]) -> None:
    with connect(disabled_compression_methods=_SLOW_COMPRESSIONS) as connection:
        connection.execute(f"attach {literal(str(path))} as draft; use draft; begin")
        for name, rows in pieces:
            connection.from_arrow(rows.rechunk()).insert_into(quote(name))
        # Closing would also move the log into the file, but would not say if that failed.
        connection.execute("commit; checkpoint draft")
