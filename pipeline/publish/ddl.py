"""Table definitions and comments from the data dictionary, in SQL that DuckDB and PostgreSQL share."""

from collections.abc import Callable, Iterator

from ...schemas.tables import TABLES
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


def create_table(name: str, target: str) -> str:
    columns = ", ".join(f"{quote(column.name)} {SQL_TYPES[column.type]}" for column in TABLES[name].columns)
    return f"create table if not exists {target} ({columns})"


def comments(target: Callable[[str], str]) -> Iterator[str]:
    for name, table in TABLES.items():
        yield f"comment on table {target(name)} is {literal(table.meaning)}"
        for column in table.columns:
            yield f"comment on column {target(name)}.{quote(column.name)} is {literal(column.meaning)}"
    for name, view in views().items():
        yield f"comment on view {target(name)} is {literal(view.grain)}"
