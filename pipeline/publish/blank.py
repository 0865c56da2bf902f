"""A DuckDB file with the tables, views and comments, and no rows. Every published database starts as a copy."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from threading import Lock

import duckdb

from ...schemas.tables import TABLES
from ...sql import views
from ..system.database import connect, literal
from .ddl import comments_on, create_table, create_views, table_meanings, view_meanings

# Older clients, which BI drivers still ship, cannot open a later storage version.
_STORAGE_VERSION = "v1.0.0"
# Small blocks nearly halve a small file.
_BLOCK_BYTES = 65_536
_making = Lock()


def define(connection: duckdb.DuckDBPyConnection) -> None:
    connection.execute(";\n".join([*map(create_table, TABLES), *create_views()]))
    comments: list[str] = []
    for name, table in TABLES.items():
        comments += comments_on("table", name, table.meaning, table_meanings(name))
    for name, view in views().items():
        comments += comments_on("view", name, view.grain, view_meanings(view, connection.view(name).columns))
    connection.execute(";\n".join(comments))


def blank_file() -> bytes:
    with _making:
        return _made()


def make_blank_file_meanwhile() -> None:
    """It takes a tenth of a small run. A failure comes again when the file is needed."""
    pool = ThreadPoolExecutor(1)
    pool.submit(blank_file)
    pool.shutdown(wait=False)


@cache
def _made() -> bytes:
    options = f"storage_version {literal(_STORAGE_VERSION)}, block_size {_BLOCK_BYTES}"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "blank.duckdb"
        with connect() as connection:
            connection.execute(f"attach {literal(str(path))} as blank ({options}); use blank; begin")
            define(connection)
            connection.execute("commit; checkpoint blank")
        return path.read_bytes()
