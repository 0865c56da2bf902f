"""The output folder: `monitoring.duckdb`, built aside and swapped in whole, and the report beside it."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
from filelock import FileLock

from ...schemas.errors import FairdriftError, InputError
from ...schemas.frames import Tables, stack
from ...schemas.tables import TABLES
from ...sql import views
from ..atomic import replacing
from ..database import connect, literal, quote
from ..report.page import write_report
from .ddl import comments, create_table

DATABASE, REPORT = "monitoring.duckdb", "report.html"


class _Stream:
    """A frame as DuckDB takes it without loading pyarrow or pandas."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> Any:
        return self.frame.__arrow_c_stream__(requested_schema)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock", thread_local=False):
        yield


@contextmanager
def published(folder: Path) -> Iterator[duckdb.DuckDBPyConnection | None]:
    """The last published database, to read. Attached, since this process may hold an older one by its path."""
    path = folder / DATABASE
    if not path.exists():
        yield None
        return
    with connect() as connection:
        try:
            connection.execute(f"attach {literal(str(path))} as published (read_only); use published")
        except duckdb.Error as error:
            if "lock" not in str(error).lower() and "conflict" not in str(error).lower():
                raise InputError(f"{path} is damaged. Move it away, then run every model that shares it.") from None
            with _copy_attached(connection, path):
                yield connection
        else:
            yield connection


@contextmanager
def _copy_attached(connection: duckdb.DuckDBPyConnection, path: Path) -> Iterator[None]:
    """A dashboard that opened the file for writing shuts out readers, but not a copy."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".copy-") as aside:
        copy = shutil.copyfile(path, Path(aside) / DATABASE)
        connection.execute(f"attach {literal(str(copy))} as published (read_only); use published")
        yield
        connection.execute("use memory; detach published")


def read_tables(connection: duckdb.DuckDBPyConnection | None, but: Mapping[str, list[str]] | None = None) -> Tables:
    """The published tables, without the rows of the models that `but` lists for each."""
    tables = Tables()
    for name in TABLES:
        others = "".join(f" and model != {literal(model)}" for model in (but or {}).get(name, []))
        tables[name] = stack(
            name,
            [pl.DataFrame(connection.sql(f"from {quote(name)} where true {others}"))] if connection else [],
        )
    return tables


def write_database(path: Path, tables: Mapping[str, pl.DataFrame]) -> None:
    # Trying these compressions takes over a third of the writing, and saves a tenth of the size.
    with connect(disabled_compression_methods="fsst,alp,alprd") as connection:
        try:
            # Older clients, which BI drivers still ship, cannot open a later storage version.
            # The draft needs no log: it only counts once it is whole.
            options = "storage_version 'v1.0.0', recovery_mode 'no_wal_writes'"
            statements = [f"attach {literal(str(path))} as draft ({options})", "use draft", "begin"]
            statements += [create_table(name, quote(name)) for name in tables]
            statements += [f"create view {quote(name)} as {view.query}" for name, view in views().items()]
            connection.execute(";\n".join([*statements, *comments(quote)]))
            for name, frame in tables.items():
                if frame.height:
                    connection.from_arrow(_Stream(frame)).insert_into(name)
            connection.execute("commit; checkpoint draft; use memory; detach draft")
        except (duckdb.IOException, duckdb.FatalException, duckdb.TransactionException) as error:
            raise FairdriftError(f"Cannot write to {path.parent}: {str(error).splitlines()[0]}") from None


def publish(folder: Path, fresh: Mapping[str, Mapping[str, pl.DataFrame]]) -> Tables:
    """Replace these models' rows of the tables given, and keep all other rows. The caller holds the lock."""
    with published(folder) as connection:
        tables = read_tables(connection, {name: [model for model in fresh if name in fresh[model]] for name in TABLES})
    for name in tables:
        tables[name] = pl.concat([tables[name], *(own[name] for own in fresh.values() if name in own)], rechunk=False)
    with ExitStack() as swaps:
        # Both are written before either is swapped in.
        report, database = (swaps.enter_context(replacing(folder / name)) for name in (REPORT, DATABASE))
        with ThreadPoolExecutor(1) as pool:
            writing = pool.submit(write_database, database, tables)
            write_report(report, tables)
            writing.result()
        # A log that a dashboard left beside the old file would make the new one unopenable.
        (folder / f"{DATABASE}.wal").unlink(missing_ok=True)
    return tables
