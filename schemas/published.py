"""The pandera schemas of the published tables, built from the data dictionary."""

from collections.abc import Iterator, Mapping
from functools import cache, partial

import numpy as np
import pandera.polars as pa
import polars as pl

from .checks import frame_check, full_validation
from .frames import DTYPES
from .metrics import FRACTIONS, METRICS
from .tables import TABLES, Column, Table

# A sum of floats can overshoot a bound by its last digits.
_ROUNDING = 1e-9
_HASHED_AT_ONCE = 250_000
_NEVER_NEGATIVE = [name for name, metric in METRICS.items() if metric.unit not in ("signed", "score")]


def _in_range(column: Column) -> Iterator[pl.Expr]:
    values = pl.col(column.name)
    not_negative = values >= -_ROUNDING
    at_most_one = values.abs() <= 1 + _ROUNDING
    if column.type == "number":
        yield values.is_finite()
    if column.within in ("positive", "fraction"):
        yield not_negative
    if column.within == "fraction":
        yield at_most_one
    if column.within == "metric":
        yield not_negative | ~pl.col("metric").is_in(_NEVER_NEGATIVE)
    if column.within in ("metric", "change"):
        yield at_most_one | ~pl.col("metric").is_in(FRACTIONS)


def _rules(table: Table) -> dict[str, list[pl.Expr]]:
    """By name, what is true or null in every row."""
    columns = table.columns
    return {
        "required_values": [pl.col(c.name).is_not_null() for c in columns if c.required],
        "known_words": [pl.col(c.name).is_in(c.values) for c in columns if c.values],
        "numbers_in_range": [rule for c in columns for rule in _in_range(c)],
        "ends_in_order": [
            *(pl.col(c.name) <= pl.col(c.below) + _ROUNDING for c in columns if c.below),
            *(pl.col(c.name) >= pl.col(c.above) - _ROUNDING for c in columns if c.above),
        ],
    }


def _has_unique_key(table: Table, data: pa.PolarsData) -> bool:
    """Keys whose hashes differ are different. Comparing the keys themselves takes ten times the time and memory."""
    keys = data.lazyframe.select(table.key).collect(engine="in-memory")
    hashes = np.empty(keys.height, np.uint64)
    for start in range(0, keys.height, _HASHED_AT_ONCE):
        some = slice(start, start + _HASHED_AT_ONCE)
        hashes[some] = keys[some].hash_rows().to_numpy()
    hashes.sort()
    return bool((hashes[1:] != hashes[:-1]).all()) or keys.n_unique() == keys.height


@cache
def table_schema(name: str, text: type[pl.DataType] = pl.String) -> pa.DataFrameSchema:
    table = TABLES[name]
    dtypes = DTYPES | {"text": text}
    checks = [frame_check(rule, conditions) for rule, conditions in _rules(table).items() if conditions]
    return pa.DataFrameSchema(
        {column.name: pa.Column(dtypes[column.type], nullable=True) for column in table.columns},
        checks=[*checks, pa.Check(partial(_has_unique_key, table), name="unique_key")],
        name=name,
        strict=True,
        ordered=True,
    )


def validate_tables(tables: Mapping[str, pl.DataFrame]) -> None:
    with full_validation():
        for name, frame in tables.items():
            if frame.height:
                table_schema(name, DTYPES["text"]).validate(frame)
