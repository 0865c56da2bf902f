"""Checking rows and counts against their pandera schemas."""

from functools import cache

import pandera.polars as pa
import polars as pl
from pandera.errors import SchemaErrors

from ...schemas.checks import frame_check, full_validation
from ...schemas.errors import InputError
from ...schemas.names import MAX_ROWS_PER_PERIOD
from ...schemas.rows import VALID_ROWS, row_rules, row_schema
from ...schemas.scoring import Scoring
from .counts import Counts, totals
from .tallies import DAYS, TALLIES, Tally


def validate_rows(rows: pl.DataFrame, scoring: Scoring) -> pl.DataFrame:
    """For each rule that any row breaks, a column of its name that is true in those rows. Empty if all are valid."""
    columns = frozenset(rows.columns)
    try:
        with full_validation():
            row_schema(scoring, columns).validate(rows, lazy=True)
    except SchemaErrors as errors:
        if any(getattr(error.check, "name", "") != VALID_ROWS for error in errors.schema_errors):
            raise
        broken = rows.select(**{name: ~rule.fill_null(True) for name, rule in row_rules(scoring, columns).items()})
        return pl.DataFrame([column for column in broken if column.any()])
    return pl.DataFrame()


@cache
def tally_schema(tally: Tally, weighted: bool) -> pa.DataFrameSchema:
    columns = tally.columns | {name: pl.Float64 for name in tally.sums if weighted and name.endswith("_sum")}
    sizes = [name for name in tally.sums if name != "score_sum"]
    return pa.DataFrameSchema(
        {name: pa.Column(dtype, nullable=True) for name, dtype in columns.items()},
        checks=[
            frame_check("no_nulls", [pl.col(name).is_not_null() for name in tally.columns if name != "period"]),
            frame_check("sums_not_negative", [pl.col(name) >= 0 for name in sizes]),
        ],
        name=tally.name,
        strict=True,
    )


def refuse_overflow(counts: Counts) -> None:
    if any(rows > MAX_ROWS_PER_PERIOD for _, rows in totals(counts[DAYS], "period", of="rows")):
        raise InputError(f"A period has over {MAX_ROWS_PER_PERIOD:,} rows, the limit. Shorten `periods.length`.")


def validate_counts(counts: Counts, weighted: bool = False) -> None:
    refuse_overflow(counts)
    with full_validation():
        for tally in TALLIES:
            if tally.name in counts.frames:
                tally_schema(tally, weighted).validate(counts[tally])
