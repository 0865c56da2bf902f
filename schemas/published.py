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


def _rule(column: Column) -> pl.Expr | None:
    if column.values:
        return pl.col(column.name).is_in(column.values)
    return pl.col(column.name).is_finite() if column.type == "number" else None


@cache
def table_schema(name: str) -> pa.DataFrameSchema:
    columns = TABLES[name].columns
    rules = [rule.all() for column in columns if (rule := _rule(column)) is not None]
    valid = pl.all_horizontal(pl.lit(True), *rules)
    return pa.DataFrameSchema(
        {column.name: pa.Column(DTYPES[column.type], nullable=not column.required) for column in columns},
        checks=[pa.Check(lambda data: data.lazyframe.select(valid), name="known_words_and_finite_numbers")],
        name=name,
        strict=True,
        ordered=True,
    )


def validate_tables(tables: dict[str, pl.DataFrame]) -> None:
    with full_validation():
        for name, frame in tables.items():
            table_schema(name).validate(frame)
