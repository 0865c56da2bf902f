"""A table, view or query in a DuckDB file."""

import os
from collections.abc import Sequence
from pathlib import Path

import duckdb

from ...schemas.errors import InputError, SourceUnavailableError
from ...schemas.names import MAX_SUBGROUPS, suggestion
from ...schemas.settings import Source
from ..system.database import connect, literal, quote


def open_database(path: str) -> duckdb.DuckDBPyConnection:
    try:
        connection = connect(path, read_only=True)
    except (duckdb.IOException, duckdb.ConnectionException) as error:
        if "lock" not in str(error).lower() and isinstance(error, duckdb.IOException):
            raise InputError(f"{path} is not a DuckDB file that this version can open.") from None
        raise SourceUnavailableError(f"{path} is locked by a program that writes to it. Close it there.") from None
    connection.execute("set TimeZone = 'UTC'")
    connection.execute("set file_search_path = ?", [str(Path(path).parent)])
    return connection


def scan_database(
    connection: duckdb.DuckDBPyConnection, path: str, source: Source, expected: Sequence[str]
) -> duckdb.DuckDBPyRelation:
    if source.query:
        try:
            statements = connection.extract_statements(source.query)
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                raise InputError(f"The `query` for {path} must be one `select`.")
            return connection.sql(source.query)
        except (duckdb.ParserException, duckdb.CatalogException, duckdb.BinderException) as error:
            raise InputError(f"The `query` for {path} is wrong: {str(error).splitlines()[0]}") from None
    found = connection.sql("select table_schema, table_name, table_type from information_schema.tables").fetchall()
    names = {name if schema == "main" else f"{schema}.{name}": (schema, name, kind) for schema, name, kind in found}
    wanted = source.table or (next(iter(names)) if len(names) == 1 else "")
    for shown, (schema, name, kind) in names.items():
        if wanted.casefold() in (shown.casefold(), f"{schema}.{name}".casefold()):
            rows = connection.sql(f"from {quote(schema)}.{quote(name)}")
            return _table(connection, rows, expected) if kind == "BASE TABLE" else rows
    problem = f"has no table or view `{wanted}`.{suggestion(wanted, names)}" if wanted else "needs a table."
    choices = ", ".join(sorted(names)) or "it has none"
    raise InputError(f"{path} {problem} Set `table`, or `--table` for `init`, to one of: {choices}.")


def _table(
    connection: duckdb.DuckDBPyConnection, rows: duckdb.DuckDBPyRelation, expected: Sequence[str]
) -> duckdb.DuckDBPyRelation:
    """A stored table is cheap to read twice, and needs little memory. A view or a query may be neither."""
    # DuckDB would keep all that it reads in its cache.
    threads = min(os.cpu_count() or 1, 4)
    connection.execute(f"set memory_limit = '128MB'; set threads = {threads}")
    connection.execute("set preserve_insertion_order = false")
    wanted, columns = {name.strip().casefold() for name in expected}, []
    for name, dtype in zip(rows.columns, map(str, rows.types), strict=True):
        labels = _labels(rows, name) if dtype == "VARCHAR" and name.strip().casefold() in wanted else []
        coded = f"try_cast({quote(name)} as enum({', '.join(map(literal, labels))})) as {quote(name)}"
        columns.append(coded if labels else quote(name))
    return rows.project(", ".join(columns))


def _labels(rows: duckdb.DuckDBPyRelation, name: str) -> list[str]:
    """A text column's values, if they are few. Passing their codes on is several times as quick as passing the text."""
    # A column's own collation could take two spellings for one.
    distinct = rows.filter(f"{quote(name)} is not null").project(f'{quote(name)} collate "binary"').distinct()
    try:
        labels = [label for (label,) in distinct.limit(MAX_SUBGROUPS + 1).fetchall()]
    except duckdb.OutOfMemoryException:
        return []
    return labels if len(labels) <= MAX_SUBGROUPS and not any("\0" in label for label in labels) else []
