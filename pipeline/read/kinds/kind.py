"""What a kind of source declares about itself."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

import duckdb
import polars as pl
import pyarrow as pa

from ....schemas.errors import InputError, SourceUnavailableError
from ....schemas.sources import Source

# Given a path, its source and the names of the columns that are used: the rows, to read inside the block.
Scan = Callable[[str, Source, Sequence[str]], AbstractContextManager[pl.LazyFrame]]
READERS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, pa.ArrowException, duckdb.Error, OSError)


@dataclass(frozen=True)
class Kind:
    # What messages call it.
    name: str
    # In lower case, the usual one first.
    endings: tuple[str, ...]
    scan: Scan
    # What to tell the user when reading fails.
    remedy: str
    # Whether a folder or a glob takes in such files.
    in_folder: bool
    # Whether a file with the same size and times has the same rows, and so need not be read again.
    stat_vouches: bool
    # Endings that are too common to mean this kind in a folder, but do in a file that is named by itself.
    endings_alone: tuple[str, ...] = ()
    # Whether `scan` takes an s3:// address.
    on_s3: bool = True
    # Whether `table` and `query` apply.
    has_tables: bool = False
    # Whether its cells are trimmed, so that the file may have spaces around what is read.
    trims: bool = False
    # What a failure to read is raised as. A plain `InputError` is not tried again.
    error: type[InputError] = SourceUnavailableError
    # Phrases in the reader's errors that quote no row, and so can be passed on.
    safe_phrases: tuple[str, ...] = ()
