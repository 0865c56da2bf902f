"""Definitions and comments from the data dictionary, in SQL that DuckDB and PostgreSQL share."""

from collections.abc import Iterator

from ...schemas.tables import TABLES, Column
from ...sql import views
from ..system.database import literal, quote

SQL_TYPES = {
    "text": "text",
    "date": "date",
    "time": "timestamp",
    "integer": "bigint",
    "number": "double precision",
    "boolean": "boolean",
}


def column_definition(column: Column) -> str:
    return f"{quote(column.name)} {SQL_TYPES[column.type]}"


def default_value(column: Column) -> str:
    """What the column holds in rows that were written by a release without it."""
    value = "null" if column.default is None else literal(column.default)
    return f"cast({value} as {SQL_TYPES[column.type]})"


def create_table(name: str) -> str:
    columns = ", ".join(column_definition(column) for column in TABLES[name].columns)
    return f"create table {quote(name)} ({columns})"


def create_views() -> Iterator[str]:
    for name, view in views().items():
        yield f"create view {quote(name)} as {view.query}"


def comments() -> Iterator[str]:
    for name, table in TABLES.items():
        yield f"comment on table {quote(name)} is {literal(table.meaning)}"
        for column in table.columns:
            yield f"comment on column {quote(name)}.{quote(column.name)} is {literal(column.meaning)}"
    for name, view in views().items():
        yield f"comment on view {quote(name)} is {literal(view.grain)}"
