"""A DuckDB file with the tables, views and comments, and no rows. Every published database starts as a copy."""

import tempfile
from contextlib import suppress
from pathlib import Path
from threading import Lock, Thread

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
_kept: list[bytes] = []


def define(connection: duckdb.DuckDBPyConnection) -> None:
    connection.execute(";\n".join([*map(create_table, TABLES), *create_views()]))
    comments: list[str] = []
    for name, table in TABLES.items():
        comments += comments_on("table", name, table.meaning, table_meanings(name))
    for name, view in views().items():
        comments += comments_on("view", name, view.grain, view_meanings(view, connection.view(name).columns))
    connection.execute(";\n".join(comments))


def write_blank(path: Path) -> None:
    """Defining takes a tenth of a small run, so a process does it once and keeps the bytes."""
    with _making:
        if _kept:
            path.write_bytes(_kept[0])
            return
        options = f"storage_version {literal(_STORAGE_VERSION)}, block_size {_BLOCK_BYTES}"
        with connect() as connection:
            connection.execute(f"attach {literal(str(path))} as blank ({options}); use blank; begin")
            define(connection)
            connection.execute("commit; checkpoint blank")
        _kept.append(path.read_bytes())


def define_meanwhile() -> None:
    """On another thread. If that fails, as without a temporary folder, it is done when the output is written."""

    def aside() -> None:
        with suppress(OSError, duckdb.Error), tempfile.TemporaryDirectory() as folder:
            write_blank(Path(folder) / "blank.duckdb")

    Thread(target=aside).start()
