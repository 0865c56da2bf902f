"""Writing the tables into a new DuckDB file."""

from collections.abc import Mapping
from pathlib import Path

import duckdb
import polars as pl

from ...schemas.errors import FairdriftError
from ..system.database import connect, literal, quote
from .blank import blank_file

# Trying these takes a sixth of the writing, and saves a tenth of the size.
_SLOW_COMPRESSIONS = "fsst,alp,alprd,rle"
# Whole row groups of DuckDB's, which its threads compress side by side.
_INSERTED_AT_ONCE = 4 * 122_880


def write_database(path: Path, tables: Mapping[str, pl.DataFrame]) -> None:
    try:
        path.write_bytes(blank_file())
        with connect(disabled_compression_methods=_SLOW_COMPRESSIONS) as connection:
            connection.execute(f"attach {literal(str(path))} as draft")
            connection.execute("use draft")
            connection.begin()
            for name, frame in tables.items():
                # DuckDB is slow to take many small chunks, and joining all of them at once would copy the table.
                for rows in frame.iter_slices(_INSERTED_AT_ONCE):
                    connection.from_arrow(rows.rechunk()).insert_into(quote(name))
            connection.commit()
            # Closing would also move the log into the file, but would not say if that failed.
            connection.execute("checkpoint draft")
    except (duckdb.IOException, duckdb.FatalException, duckdb.TransactionException) as error:
        raise FairdriftError(f"Cannot write to {path.parent}: {str(error).splitlines()[0]}") from None
