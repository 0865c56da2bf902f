"""CSV and TSV through DuckDB's reader. Cells stay text, so that no date or number is guessed."""

import re
from collections.abc import Sequence
from typing import Any

import duckdb

from ...schemas.errors import InputError
from ...schemas.settings import Source
from ..system.database import literal, quote

_HEADER_WITHIN = 30
_DATA = re.compile(r"\d[\d.,:/ T-]*")
RAGGED = "a row has more or fewer cells than the header"


def _trimmed(column: str) -> str:
    """The plain `trim` takes every kind of space but a tab. One with a list of characters is far slower."""
    text = f"coalesce({quote(column)}::varchar, '')"
    return f"trim(case when contains({text}, '\t') then trim({text}, ' \t\u00a0') else {text} end)"


def scan_csv(
    connection: duckdb.DuckDBPyConnection, path: str, source: Source, expected: Sequence[str]
) -> duckdb.DuckDBPyRelation:
    """The rows under the header, trimmed, without empty rows or repeats of the header.

    A spreadsheet pads its title rows to the table's width, so the header is the first row that
    holds the most expected names or, with none expected, the most cells.
    """
    # Nothing is null but what pads a short row, which so can be told from an empty cell.
    options: dict[str, Any] = {
        "all_varchar": True,
        "header": False,
        "null_padding": True,
        "na_values": "\x01",
    }
    rows = connection.read_csv(
        path, encoding=source.encoding, quotechar='"', escapechar='"', comment="", parallel=False, **options
    )
    cells = list(map(_trimmed, rows.columns))
    sampled = rows.limit(_HEADER_WITHIN).project(f"[{', '.join(cells)}], *").fetchall()
    top, first_rows = [row[0] for row in sampled], [row[1:] for row in sampled]
    if not top:
        raise InputError(f"{path} is empty.")
    names = {name.strip().casefold() for name in expected}

    def likeness(row: list[str]) -> tuple[int, int]:
        return sum(cell.casefold() in names for cell in row), sum(map(bool, row))

    header = max(top, key=likeness)
    found = likeness(header)[0]
    if (expected and not found) or (found < max(len(names), 1) and any(map(_DATA.fullmatch, header))):
        # The row may be data, which the usual list of the columns found would quote.
        wanted = f" with the columns {', '.join(expected)}. Check `[columns]`" if expected else ""
        raise InputError(f"{path} has no header row{wanted}.")
    if twice := sorted(name for name in names if [cell.casefold() for cell in header].count(name) > 1):
        raise InputError(f"{path} has more than one column named {', '.join(twice)}. Rename one.")
    # Columns from a hive path come last, already named.
    width = sum(column.removeprefix("column").isdigit() for column in rows.columns)
    raw = first_rows[top.index(header)][:width]
    last, end = (
        max(k for k, title in enumerate(header[:width]) if title),
        sum(cell is not None for cell in raw),
    )
    skipped = [
        " and ".join(f"{cell} = {literal(text)}" for cell, text in zip(cells[:width], row, strict=False))
        for row in [*top[: top.index(header) + 1], [""] * width]
    ]
    ragged = [f"{quote(rows.columns[last])} is null", *(f"{cell} != ''" for cell in cells[end:width])]
    rows = rows.filter(
        f"case when {' or '.join(skipped)} then false when {' or '.join(ragged)} "
        f"then error({literal(RAGGED)}) else true end"
    )
    titles = [*header[:width], *rows.columns[width:]]
    named = [f"nullif({cell}, '') as {quote(title)}" for cell, title in zip(cells, titles, strict=True) if title]
    return rows.project(", ".join(named))
