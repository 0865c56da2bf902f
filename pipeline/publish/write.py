"""Writing the tables, views and comments into a new DuckDB file."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from ...schemas.errors import FairdriftError
from ...schemas.tables import TABLES
from ...sql import views
from ..system.database import connect, literal, quote
from ..system.threads import in_threads
from .ddl import comments, create_table

# Older clients, which BI drivers still ship, cannot open a later storage version.
# The file needs no log: it only counts once it is whole. Small blocks nearly halve a small file.
_OPTIONS = "storage_version 'v1.0.0', recovery_mode 'no_wal_writes', block_size 65536"
_SETTINGS = {
    # Trying these takes a sixth of the writing, and saves a tenth of the size.
    "disabled_compression_methods": "fsst,alp,alprd",
    # Rows go to the file as they come, and one checkpoint at the end is enough.
    "write_buffer_row_group_count": "1",
    "checkpoint_threshold": "1000GB",
}


class _Stream:
    """A frame as DuckDB takes it without loading pyarrow or pandas."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> Any:
        return self.frame.__arrow_c_stream__(requested_schema)


def blank_database() -> duckdb.DuckDBPyConnection:
    """Everything but the rows, in memory."""
    statements = [f"set {name} = {literal(value)}" for name, value in _SETTINGS.items()]
    statements += ["begin", *(create_table(name, quote(name)) for name in TABLES)]
    statements += [f"create view {quote(name)} as {view.query}" for name, view in views().items()]
    return connect().execute(";\n".join([*statements, *comments(quote), "commit"]))


def write_database(blank: duckdb.DuckDBPyConnection, path: Path, tables: Mapping[str, pl.DataFrame]) -> None:
    """Closes `blank`."""
    try:
        with blank:
            blank.execute(f"attach {literal(str(path))} as draft ({_OPTIONS})")
            blank.execute("copy from database memory to draft (schema)")
            _insert(blank, tables)
            blank.execute(f"checkpoint draft; detach draft; attach {literal(str(path))} as written (read_only)")
            sizes = blank.sql("select table_name, estimated_size from duckdb_tables() where database_name = 'written'")
            if dict(sizes.fetchall()) != {name: frame.height for name, frame in tables.items()}:
                raise FairdriftError(f"Cannot write to {path.parent}: the new database lacks some rows.")
    except (duckdb.IOException, duckdb.FatalException, duckdb.TransactionException) as error:
        raise FairdriftError(f"Cannot write to {path.parent}: {str(error).splitlines()[0]}") from None


def _insert(connection: duckdb.DuckDBPyConnection, tables: Mapping[str, pl.DataFrame]) -> None:
    """The tables fill side by side but commit in turn.

    A commit can start a checkpoint, and without a log DuckDB loses whatever else commits during one.
    """
    filled = sorted((name for name in tables if tables[name].height), key=lambda name: -tables[name].height)
    with ExitStack() as stack:
        cursors = {name: stack.enter_context(connection.cursor()).execute("begin") for name in filled}

        def fill(name: str) -> None:
            cursors[name].from_arrow(_Stream(tables[name])).insert_into(f"draft.main.{name}")

        list(in_threads(fill, filled))
        for cursor in cursors.values():
            cursor.commit()
