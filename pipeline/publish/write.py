"""Writing the tables, views and comments into a new DuckDB file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from ...schemas.errors import FairdriftError
from ...schemas.tables import TABLES
from ...sql import views
from ..database import connect, literal, quote
from ..threads import in_threads
from .ddl import comments, create_table

# Older clients, which BI drivers still ship, cannot open a later storage version.
# The file needs no log: it only counts once it is whole.
_OPTIONS = "storage_version 'v1.0.0', recovery_mode 'no_wal_writes'"


class _Stream:
    """A frame as DuckDB takes it without loading pyarrow or pandas."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> Any:
        return self.frame.__arrow_c_stream__(requested_schema)


def blank_database() -> duckdb.DuckDBPyConnection:
    """Everything but the rows, in memory."""
    connection = connect()
    # Trying these compressions takes a sixth of the writing, and saves a tenth of the size.
    statements = ["set disabled_compression_methods = 'fsst,alp,alprd'", "begin"]
    statements += [create_table(name, quote(name)) for name in TABLES]
    statements += [f"create view {quote(name)} as {view.query}" for name, view in views().items()]
    return connection.execute(";\n".join([*statements, *comments(quote), "commit"]))


def write_database(blank: duckdb.DuckDBPyConnection, path: Path, tables: Mapping[str, pl.DataFrame]) -> None:
    """Closes `blank`."""

    def insert(name: str) -> None:
        with blank.cursor() as cursor:
            cursor.from_arrow(_Stream(tables[name])).insert_into(f"draft.main.{name}")

    try:
        with blank:
            blank.execute(f"attach {literal(str(path))} as draft ({_OPTIONS})")
            blank.execute("copy from database memory to draft (schema)")
            filled = [name for name in tables if tables[name].height]
            list(in_threads(insert, sorted(filled, key=lambda name: -tables[name].height)))
            blank.execute("checkpoint draft; detach draft")
    except (duckdb.IOException, duckdb.FatalException, duckdb.TransactionException) as error:
        raise FairdriftError(f"Cannot write to {path.parent}: {str(error).splitlines()[0]}") from None
