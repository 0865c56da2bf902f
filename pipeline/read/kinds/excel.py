"""A sheet of a workbook, through fastexcel. A column may mix types, so cells are read as text."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from ....schemas.errors import InputError
from ....schemas.sources import Source
from ..layout import HEADER_WITHIN, Header, filler_pattern, find_header, is_total, no_header, one_way, trimmed
from ..storage import first_bytes, open_bytes
from ..wanted import folded
from .kind import Kind

if TYPE_CHECKING:
    from fastexcel import DType, ExcelReader

_REMEDY = "It may be cut short, have a password, or not be a workbook."
# How fastexcel writes a date as text, with a T for the space in an .ods file.
_DATE = "%Y-%m-%d %H:%M:%S%.f"
_WORKBOOK_STARTS = (b"PK", b"\xd0\xcf")
_ENOUGH_BYTES = 4096
_BETWEEN_CELLS = "\x1f"


class _Sheet(NamedTuple):
    name: str
    cells: pl.DataFrame
    header: Header


@contextmanager
def _scan(path: str, source: Source, expected: Sequence[str]) -> Iterator[pl.LazyFrame]:
    import fastexcel

    if source.query:
        raise InputError(f"`query` is not for a workbook such as {path}. Name its sheet with `table`.")
    try:
        with open_bytes(path) as stored:
            book = fastexcel.read_excel(stored.read())
        sheet = _choose_sheet(book, path, source.table, expected)
        cells = _with_exact_numbers(book, sheet)
    except fastexcel.FastExcelError:
        raise InputError(_why_unreadable(path)) from None
    rows = _data_rows(cells, sheet.header)
    columns = sheet.header.columns(path, expected)
    yield pl.LazyFrame({title: _dates_or_text(rows.to_series(position)) for title, position in columns.items()})


def _why_unreadable(path: str) -> str:
    """Many systems' "export to Excel" writes text or a web page under a workbook's ending."""
    start = first_bytes(path, _ENOUGH_BYTES)
    if b"\n" in start and not start.startswith(_WORKBOOK_STARTS):
        return f"{path} holds text or a web page, not a workbook. Open it, and save it as .xlsx or .csv."
    return f"Cannot read {path}. {_REMEDY}"


def _cells(book: "ExcelReader", sheet: str, dtype: "DType") -> pl.DataFrame:
    """Null where a cell is not of the type, or holds an error such as #DIV/0!."""
    return pl.DataFrame(book.load_sheet(sheet, header_row=None, dtypes=dtype, eager=True))


def _choose_sheet(book: "ExcelReader", path: str, table: str | None, expected: Sequence[str]) -> _Sheet:
    """The one that `table` names, or else the only one that has the columns."""
    names = [name for name in book.sheet_names if table is None or folded(name) == folded(table)]
    if not names:
        raise InputError(f"{path} has no sheet `{table}` (`table`). It has: {', '.join(book.sheet_names)}.")
    sheets = []
    for name in names:
        cells = _cells(book, name, "string")
        header = find_header(cells.head(HEADER_WITHIN).fill_null("").rows(), expected)
        if header and (expected or sum(map(bool, header.titles)) > 1):
            sheets.append(_Sheet(name, cells, header))
    if not sheets:
        raise InputError(no_header(f"Sheet `{table}` of {path}" if table else path, expected))
    most = max(sheet.header.matches for sheet in sheets)
    best = [sheet for sheet in sheets if sheet.header.matches == most]
    if len(best) > 1:
        listed = ", ".join(sheet.name for sheet in best)
        raise InputError(f"{path} has several sheets that could hold the rows: {listed}. Name one with `table`.")
    return best[0]


def _with_exact_numbers(book: "ExcelReader", sheet: _Sheet) -> pl.DataFrame:
    """As text, fastexcel rounds a number to nine decimals, and 1.234 no longer shows that it was a number."""
    text, number, is_number = pl.col("text"), pl.col("number"), pl.col("truth").is_not_null()
    was_rounded = text.cast(pl.Float64, strict=False) != number
    exact = pl.when(was_rounded).then(number.cast(pl.String)).otherwise(text)
    numbers = _cells(book, sheet.name, "float")
    # Text is never true or false, and a number always is. It takes another pass, which few sheets need.
    may_read_two_ways = not sheet.cells.equals(sheet.cells.select(one_way(pl.all())))
    truths = _cells(book, sheet.name, "boolean") if may_read_two_ways else numbers
    columns = {}
    for name in sheet.cells.columns:
        readings = pl.DataFrame({"text": sheet.cells[name], "number": numbers[name], "truth": truths[name]})
        columns[name] = readings.select(trimmed(pl.when(is_number).then(one_way(exact)).otherwise(exact))).to_series()
    return pl.DataFrame(columns)


def _data_rows(cells: pl.DataFrame, header: Header) -> pl.DataFrame:
    head = cells.head(header.position + 1).fill_null("").rows()
    line = pl.concat_str(pl.all().fill_null(""), separator=_BETWEEN_CELLS)
    rows = cells.slice(len(head)).filter(~line.str.contains(f"^{filler_pattern(_BETWEEN_CELLS, head)}$"))
    ends_in_total = rows.height > 0 and is_total(rows.tail(1).fill_null("").row(0))
    return rows.head(-1) if ends_in_total else rows


def _dates_or_text(cells: pl.Series) -> pl.Series:
    """A column of real dates needs no `date_format`, and ignores one."""
    dates = cells.str.replace("T", " ").str.to_datetime(_DATE, time_unit="us", strict=False)
    return dates if dates.null_count() == cells.null_count() < len(cells) else cells


KIND = Kind(
    name="Excel",
    endings=(".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"),
    scan=_scan,
    remedy=_REMEDY,
    in_folder=True,
    stat_vouches=True,
    trims=True,
    has_tables=True,
    error=InputError,
)
