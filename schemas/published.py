"""The pandera schemas of the published tables, built from the data dictionary."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import pandera.polars as pa
import polars as pl
from pandera.config import ValidationDepth, config_context

from .frames import DTYPES
from .tables import TABLES, Column


@contextmanager
def full_validation() -> Iterator[None]:
    """Check values whatever the environment says: some PANDERA_ variables turn that off."""
    with config_context(validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA):
        yield


def frame_check(valid: pl.Expr, name: str) -> pa.Check:
    """From one true or false for the whole frame, so that a failure cannot quote a row."""
    return pa.Check(lambda data: data.lazyframe.select(valid).collect(engine="in-memory").item(), name=name)


def _rules(column: Column) -> Iterator[pl.Expr]:
    values = pl.col(column.name)
    if column.required:
        yield values.null_count() == 0
    if column.values:
        yield values.is_in(column.values).all()
    if column.type == "number":
        yield values.is_finite().all()


@cache
def table_schema(name: str, text: type[pl.DataType] = pl.String) -> pa.DataFrameSchema:
    """The rules on values are one check, since pandera would run a query for each."""
    columns, dtypes = TABLES[name].columns, DTYPES | {"text": text}
    valid = pl.all_horizontal(rule for column in columns for rule in _rules(column))
    return pa.DataFrameSchema(
        {column.name: pa.Column(dtypes[column.type], nullable=True) for column in columns},
        checks=[frame_check(valid, "required_values_known_words_and_finite_numbers")],
        name=name,
        strict=True,
        ordered=True,
    )


def validate_tables(tables: dict[str, pl.DataFrame]) -> None:
    with full_validation():
        for name, frame in tables.items():
            table_schema(name, DTYPES["text"]).validate(frame)
