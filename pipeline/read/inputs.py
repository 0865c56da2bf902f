"""Reading the model's inputs. A broken one is what the monitor looks for, so no value of theirs stops a run."""

import math
from collections.abc import Iterable, Sequence

import polars as pl

from ...schemas.errors import InputError
from ...schemas.names import suggestion
from ...schemas.settings import Settings
from ...schemas.sources import Source
from .field import Field, Reading, WrongTypeError
from .numbers import AS_WRITTEN, read_number
from .selection import find_field

# Text holds numbers if over this share of its first values are: a lab's "<0.5" does not make its results categories.
_MOSTLY = 0.8
_FIRST_VALUES = 1000


def input_column(settings: Settings, name: str) -> str:
    """The standard name of an input."""
    return f"input {settings.columns.inputs.index(name)}"


def absence_column(settings: Settings, name: str) -> str:
    """True in the rows of a file that lacks the input."""
    return f"no {input_column(settings, name)}"


def read_numeric_input(field: Field, source: Source) -> Reading:
    """Float64, with 1 and 0 for true and false. Null where it is missing, and infinite where it is no number."""
    if field.dtype == pl.Boolean:
        return Reading(field.values.cast(pl.Float64))
    if field.dtype == pl.Duration:
        return Reading(field.values.dt.total_seconds(fractional=True))
    if not (field.is_text or field.dtype.is_numeric()):
        raise WrongTypeError("numbers, categories or booleans")
    numbers = read_number(field, source, percent=AS_WRITTEN).values
    if not field.is_text:
        return Reading(numbers.fill_nan(None))
    return Reading(pl.struct(number=numbers, text=field.raw).map_batches(_with_words, pl.Float64, is_elementwise=True))


def _with_words(read: pl.Series) -> pl.Series:
    numbers = read.struct.field("number")
    if not numbers.is_nan().any():
        return numbers
    words = read.struct.field("text").str.strip_chars().str.to_lowercase()
    meant = words.replace_strict({"true": 1, "false": 0}, default=math.inf, return_dtype=pl.Float64)
    return meant.zip_with(numbers.is_nan().fill_null(False), numbers)


def read_categorical_input(field: Field) -> Reading:
    if not field.can_be_labels:
        raise WrongTypeError("numbers, categories or booleans")
    return Reading(field.raw)


def numeric_among(names: Sequence[str], origins: Iterable[tuple[pl.LazyFrame, Source]]) -> set[str]:
    """Which of these inputs hold numbers, in the first file in which each has values. One that none has is refused."""
    holds_numbers: dict[str, bool | None] = {}
    columns: list[str] = []
    for rows, source in origins:
        schema = rows.collect_schema()
        columns = schema.names()
        for name in names:
            if holds_numbers.get(name) is None and (field := find_field(schema, name)):
                holds_numbers[name] = _holds_numbers(rows, field, source)
        if all(holds_numbers.get(name) is not None for name in names):
            break
    if lacking := [name for name in names if name not in holds_numbers]:
        hint = suggestion(lacking[0], columns)
        raise InputError(f"The source has no column `{'`, `'.join(lacking)}` (`columns.inputs`).{hint}")
    return {name for name in names if holds_numbers[name]}


def _holds_numbers(rows: pl.LazyFrame, field: Field, source: Source) -> bool | None:
    if not field.is_text:
        # Any other type is then refused by name.
        return True
    first = rows.select(field.text.alias("text")).drop_nulls().head(_FIRST_VALUES).collect()
    numbers = first.select(read_numeric_input(Field.of(first.schema, "text"), source).values).to_series()
    return numbers.is_finite().sum() > _MOSTLY * first.height if first.height else None
