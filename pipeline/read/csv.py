"""CSV and TSV through DuckDB's reader. Cells stay text, so that no date or number is guessed."""

from collections.abc import Sequence
from typing import Any

import duckdb

from ...schemas.errors import InputError
from ...schemas.settings import Source
from ..database import literal, quote

_HEADER_WITHIN = 30


def scan_csv(
    connection: duckdb.DuckDBPyConnection, path: str, source: Source, expected: Sequence[str]
) -> duckdb.DuckDBPyRelation:
    """The rows under the header, trimmed, without empty rows or repeats of the header.

    A spreadsheet pads its title rows to the table's width, so the header is the first row that
    holds the most expected names or, with none expected, the most cells.
    """
    options: dict[str, Any] = {"all_varchar": True, "header": False, "encoding": source.encoding}
    rows = connection.read_csv(path, quotechar='"', escapechar='"', comment="", **options)
    top = [
        [str(cell or "").strip(" \t\u00a0") for cell in row] for row in rows.limit(_HEADER_WITHIN).fetchall()
    ]
    if not top:
        raise InputError(f"{path} is empty.")
    names = {name.strip().casefold() for name in expected}

    def likeness(row: list[str]) -> tuple[int, int]:
        return sum(cell.casefold() in names for cell in row), sum(map(bool, row))

    header = max(top, key=likeness)
    if expected and not likeness(header)[0]:
        # The first row may be data, which the usual list of the columns found would quote.
        raise InputError(
            f"{path} has no header with the columns {', '.join(expected)}. Check `[columns]`, and that "
            "every row has as many cells as the header."
        )
    if twice := sorted(name for name in names if [cell.casefold() for cell in header].count(name) > 1):
        raise InputError(f"{path} has more than one column named {', '.join(twice)}. Rename one.")
    cells = [f"trim(coalesce({quote(column)}::varchar, ''), ' \t\u00a0')" for column in rows.columns]
    # Columns from a hive path come last, already named.
    width = sum(column.removeprefix("column").isdigit() for column in rows.columns)
    for row in [*top[: top.index(header) + 1], [""] * width]:
        rows = rows.filter(
            " or ".join(f"{cell} != {literal(text)}" for cell, text in zip(cells[:width], row, strict=False))
        )
    titles = [*header[:width], *rows.columns[width:]]
    named = [
        f"nullif({cell}, '') as {quote(title)}" for cell, title in zip(cells, titles, strict=True) if title
    ]
    return rows.project(", ".join(named))
