"""Opening one file as a lazy frame, whatever its kind."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import duckdb
import polars as pl

from ...schemas.errors import InputError, SourceUnavailableError
from ...schemas.settings import Source
from ..system.database import connect
from .csv import RAGGED, scan_csv
from .duckdb import open_database, scan_database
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
    """The file's rows, to be read inside the block. `expected` names the columns that matter most.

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
            with open_database(file.path) as connection:
                yield scan_database(connection, file.path, source, expected).pl(lazy=True)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, duckdb.Error, OSError) as error:
        kind = InputError if file.kind == "csv" else SourceUnavailableError
        raise kind(f"Cannot read {name}{what_failed(error)} {_REMEDIES[file.kind]}") from None


def what_failed(error: BaseException) -> str:
    """The part of a reader's message that is safe to pass on."""
    if line := re.search(r"Error on Line: (\d+)", str(error)):
        return f" at line {line[1]}."
    return f": {RAGGED}." if RAGGED in str(error) else f" ({type(error).__name__})."
