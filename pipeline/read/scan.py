"""Opening one file as a lazy frame, whatever its kind."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import duckdb
import polars as pl

from ...schemas.errors import InputError, SourceUnavailableError
from ...schemas.names import suggestion
from ...schemas.settings import Source
from ..database import connect, quote
from .csv import RAGGED, scan_csv
from .files import File

_REMEDIES = {
    "parquet": "It may be cut short, still being written, or not Parquet.",
    "csv": (
        "Check that every row has the header's columns, closes its quotes and ends its line "
        "alike, with no total under them, and set `encoding` if it is not UTF-8."
    ),
    "duckdb": "It may be damaged, or its view or query may fail on some row.",
}


@contextmanager
def scan(file: File, source: Source, expected: Sequence[str] = (), among: int = 1) -> Iterator[pl.LazyFrame]:
    """The file's rows, to be read inside the block. `expected` column names help to find a CSV's header.

    The readers' own messages can quote rows, so only the kind of their errors is passed on.
    A failure inside the block may come from any of the files that this one is open `among`.
    """
    name, together = file.path, file.path if among == 1 else f"one of the files of {source.path}"
    try:
        if file.kind == "parquet":
            rows = pl.scan_parquet(file.path, glob=False, hive_partitioning=True)
            rows.collect_schema()
            name = together
            yield rows
        elif file.kind == "csv":
            with connect() as connection:
                rows = scan_csv(connection, file.path, source, expected).pl(lazy=True)
                name = together
                yield rows
        else:
            with _open_database(file.path) as connection:
                yield _relation(connection, file.path, source).pl(lazy=True)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, duckdb.Error, OSError) as error:
        kind = InputError if file.kind == "csv" else SourceUnavailableError
        raise kind(f"Cannot read {name}{what_failed(error)} {_REMEDIES[file.kind]}") from None


def what_failed(error: BaseException) -> str:
    """The part of a reader's message that is safe to pass on."""
    if line := re.search(r"Error on Line: (\d+)", str(error)):
        return f" at line {line[1]}."
    return f": {RAGGED}." if RAGGED in str(error) else f" ({type(error).__name__})."


def _open_database(path: str) -> duckdb.DuckDBPyConnection:
    try:
        connection = connect(path, read_only=True)
    except (duckdb.IOException, duckdb.ConnectionException) as error:
        if "lock" not in str(error).lower() and isinstance(error, duckdb.IOException):
            raise InputError(f"{path} is not a DuckDB file that this version can open.") from None
        raise SourceUnavailableError(f"{path} is locked by a program that writes to it. Close it there.") from None
    connection.execute("set TimeZone = 'UTC'")
    connection.execute("set file_search_path = ?", [str(Path(path).parent)])
    return connection


def _relation(connection: duckdb.DuckDBPyConnection, path: str, source: Source) -> duckdb.DuckDBPyRelation:
    if source.query:
        try:
            statements = connection.extract_statements(source.query)
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                raise InputError(f"The `query` for {path} must be one `select`.")
            return connection.sql(source.query)
        except (duckdb.ParserException, duckdb.CatalogException, duckdb.BinderException) as error:
            raise InputError(f"The `query` for {path} is wrong: {str(error).splitlines()[0]}") from None
    rows = connection.sql("select table_schema, table_name, table_type from information_schema.tables").fetchall()
    names = {name if schema == "main" else f"{schema}.{name}": (schema, name, kind) for schema, name, kind in rows}
    wanted = source.table or (next(iter(names)) if len(names) == 1 else "")
    for shown, (schema, name, kind) in names.items():
        if wanted.casefold() in (shown.casefold(), f"{schema}.{name}".casefold()):
            if kind == "BASE TABLE":
                # DuckDB would keep all that it reads in its cache. A view or a query may need the memory.
                threads = min(os.cpu_count() or 1, 4)
                connection.execute(
                    f"set memory_limit = '128MB'; set threads = {threads}; set preserve_insertion_order = false"
                )
            return connection.sql(f"from {quote(schema)}.{quote(name)}")
    problem = f"has no table or view `{wanted}`.{suggestion(wanted, names)}" if wanted else "needs a table."
    raise InputError(f"{path} {problem} Set `table` to one of: {', '.join(sorted(names)) or 'it has none'}.")
