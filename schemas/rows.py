"""The pandera schema of the input rows, once their columns have been given standard names and types."""

from datetime import date
from functools import cache
from typing import Any

import pandera.polars as pa
import polars as pl

from .published import frame_check
from .scoring import Scoring

_day, _score = pl.col("day"), pl.col("score")


def is_dated(day: Any) -> Any:
    """Not a day that systems write where they have none, such as 1900-01-01, 1970-01-01 or 9999-12-31.

    `day` is an expression or an array of dates.
    """
    return (day > date(1901, 1, 1)) & (day != date(1970, 1, 1)) & (day < date(2900, 1, 1))


def row_rules(scoring: Scoring, decision: bool) -> dict[str, pl.Expr]:
    """What a valid row satisfies. A score or a time fails at most one rule."""
    rules = {
        "time_missing": _day.is_not_null(),
        "time_placeholder": is_dated(_day),
        "score_missing": _score.is_not_null(),
        "score_not_finite": _score.is_finite(),
        "score_out_of_range": _score.is_between(scoring.low, scoring.high) | ~_score.is_finite(),
    }
    if decision:
        rules["decision_missing"] = pl.col("decision").is_not_null()
    return {name: rule.fill_null(True) for name, rule in rules.items()}


@cache
def row_schema(scoring: Scoring, decision: bool) -> pa.DataFrameSchema:
    """Every rule as one check, so that a clean batch is read once."""
    valid = pl.all_horizontal(row_rules(scoring, decision).values())
    return pa.DataFrameSchema(
        {
            "day": pa.Column(pl.Date, nullable=True),
            "score": pa.Column(pl.Float64, nullable=True),
            "outcome": pa.Column(pl.Int8, nullable=True),
        },
        checks=[frame_check(valid.all(), "row_rules")],
    )
