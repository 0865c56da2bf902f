"""The source as `init` sees it: a sample of every column, and any one column in whole."""

import math
from collections.abc import Callable, Iterator

import polars as pl

from ....schemas.errors import InputError
from ....schemas.names import suggestion
from ....schemas.sources import Source
from ...read.field import Field, Reading
from ...read.files import File, list_files
from ...read.numbers import AS_WRITTEN, read_number
from ...read.scan import scan
from ...read.selection import Selection, find_field
from ...system.caching import cached_property

# The sample has up to this many rows, spread through up to this many files: sources are often sorted.
_SAMPLE_ROWS = 50_000
_SAMPLE_FILES = 12
# A golden-ratio step visits rows evenly, and falls in with no pattern that repeats.
_STEP = (math.sqrt(5) - 1) / 2
# No column of a source has a control character in its name.
_ROW = "\x1frow"


class Data:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.files = list_files(source)

    @cached_property
    def sample(self) -> pl.DataFrame:
        files = self.files[:: math.ceil(len(self.files) / _SAMPLE_FILES)]
        parts = [part for file in files if (part := self._sample_of(file, _SAMPLE_ROWS // len(files))).height]
        if not parts:
            raise InputError("The source has no rows" + (" that `--where` keeps." if self.source.where else "."))
        return pl.concat(_alike(parts), how="diagonal_relaxed")

    def _sample_of(self, file: File, size: int) -> pl.DataFrame:
        with scan(file, self.source) as rows:
            if self.source.where:
                rows = rows.filter(Selection(rows, self.source, file.path).condition(self.source.where, "--where"))
            count = rows.select(pl.len()).collect().item()
            if count > size:
                rows = rows.with_row_index(_ROW).filter(pl.col(_ROW) * _STEP % 1 < size / count).drop(_ROW)
            return rows.collect()

    @cached_property
    def columns(self) -> list[str]:
        """With each field of a nested column under its path."""
        return [path for name, dtype in self.sample.schema.items() for path in _paths(name, dtype)]

    def named(self, name: str) -> str:
        """A column that the user names, as the source spells it."""
        return self.field(name).name

    def field(self, name: str) -> Field:
        field = find_field(self.sample.schema, name)
        if field is None:
            hint = suggestion(name, self.columns) or f" There are: {', '.join(self.columns)}."
            raise InputError(f"There is no column `{name}`.{hint}")
        return field

    def values(self, values: pl.Expr) -> pl.Series:
        return self.sample.select(values).to_series()

    def labels(self, name: str) -> pl.Series:
        """For each row of the sample: its text, or null where there is no value."""
        return self.values(self.field(name).text)

    def text(self, name: str) -> pl.Series:
        """The sample's values that are there. None for a type that has no text."""
        field = self.field(name)
        if not field.can_be_labels or field.dtype == pl.Duration:
            return pl.Series(dtype=pl.String)
        return self.labels(name).drop_nulls()

    def read_number(self, field: Field) -> Reading:
        return read_number(field, self.source, percent=AS_WRITTEN)

    def numbers(self, name: str) -> pl.Series:
        """For each row of the sample: null where there is no value, and NaN where it is not a number."""
        field = self.field(name)
        if not (field.is_text or field.dtype.is_numeric()):
            return self.values(pl.when(field.values.is_not_null()).then(math.nan))
        if field.dtype.is_float():
            return self.values(self.read_number(field).values.fill_nan(None))
        return self.values(self.read_number(field).values)

    def whole(self, name: str, read: Callable[[Field], Reading], *summary: pl.Expr) -> pl.DataFrame:
        """The `summary` of the column, which is called `value`, in each file. One below the other."""
        parts = []
        for file in self.files:
            with scan(file, self.source) as rows:
                selection = Selection(rows, self.source, file.path)
                selection.take("value", name, "init", read)
                parts.append(selection.frame().select(summary).collect())
        return pl.concat(parts)


def _alike(parts: list[pl.DataFrame]) -> list[pl.DataFrame]:
    """Without the columns whose type cannot be joined to that of the first file that has values in them."""
    types: dict[str, pl.DataType] = {}
    kept = []
    for part in parts:
        types = {column.name: column.dtype for column in part if column.count()} | types
        fitting = [column for column in part if _fits(column.dtype, types.get(column.name))]
        empty = [pl.Series(column.name, [None] * part.height) for column in part if column.name not in types]
        kept.append(pl.DataFrame([*fitting, *empty]))
    return kept


def _fits(dtype: pl.DataType, first: pl.DataType | None) -> bool:
    return first is not None and (dtype == first or (dtype.is_numeric() and first.is_numeric()))


def _paths(name: str, dtype: object) -> Iterator[str]:
    if isinstance(dtype, pl.Struct):
        for inner in dtype.fields:
            yield from _paths(f"{name}.{inner.name}", inner.dtype)
    else:
        yield name
