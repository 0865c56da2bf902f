"""The pandera schema of the input rows, once their columns have been given standard names and types."""

import operator
from collections.abc import Collection, Sequence
from datetime import date
from functools import cache

import pandera.polars as pa
import polars as pl

from .checks import frame_check
from .scoring import Scoring

# The standard names of `columns.weight` and `columns.count`.
WEIGHT, COUNT = "row weight", "row count"
# Where times of events are known: the days from a case's score to its event if it is positive, or else for which it
# is known to have had none.
DAYS_SEEN = "days seen"
# Early reads take a case with several scores as its first would make it. These columns then hold that.
AT_FIRST = {name: f"first {name}" for name in ("score", "decision", "outcome", DAYS_SEEN)}
# Of a case with several scores: its alerts, the minutes from its first score to its last, and the days from its
# first flag within the horizon to its event.
ALERTS, MINUTES_WATCHED, LEAD_DAYS = "case alerts", "minutes watched", "lead days"
VALID_ROWS = "valid_rows"
_RULES = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
# Beyond this, a weight's square would overflow in the sums.
_HEAVIEST = 1e100


def _is_a_count(count: pl.Expr) -> pl.Expr:
    return (count.is_between(0, 2**53) & (count == count.floor())).fill_null(False)


def cases_in_row(columns: Collection[str]) -> pl.Expr:
    """A row whose count is invalid is one invalid row."""
    count = pl.col(COUNT)
    return pl.when(_is_a_count(count)).then(count).otherwise(1).cast(pl.Int64) if COUNT in columns else pl.lit(1)


def _is_a_weight(weight: pl.Expr) -> pl.Expr:
    return weight.is_between(0, _HEAVIEST).fill_null(False)


def stands_for_cases(columns: Collection[str]) -> pl.Expr:
    """Whether a row's count and weight, where it has them, are valid and over 0."""
    rules = {COUNT: _is_a_count, WEIGHT: _is_a_weight}
    sized = [is_valid(pl.col(name)) & (pl.col(name) > 0) for name, is_valid in rules.items() if name in columns]
    return pl.all_horizontal(pl.lit(True), *sized)


def is_dated(day: pl.Expr) -> pl.Expr:
    """Not a day that systems write where they have none, such as 1900-01-01, 1970-01-01 or 9999-12-31."""
    return (day > date(1901, 1, 1)) & (day != date(1970, 1, 1)) & (day < date(2900, 1, 1))


def is_scored(scoring: Scoring, codes: Sequence[float]) -> pl.Expr:
    """Whether a row has a valid score, and none of the `no_score` codes."""
    score = pl.col("score")
    return score.is_finite() & score.is_between(scoring.low, scoring.high) & ~score.is_in(codes)


def passes(scoring: Scoring, threshold: float) -> pl.Expr:
    """The flag rule."""
    return _RULES[scoring.flag_when](pl.col("score"), threshold)


def by_rule(scoring: Scoring, day: pl.Expr) -> pl.Expr:
    """Whether the score passes the threshold of that day."""
    flagged = passes(scoring, scoring.rule[0][1])
    for since, threshold in scoring.rule[1:]:
        flagged = pl.when(day >= since).then(passes(scoring, threshold)).otherwise(flagged)
    return flagged


def is_flagged(scoring: Scoring, day: pl.Expr) -> pl.Expr:
    return by_rule(scoring, day) if scoring.schedule else pl.col("decision") == 1


@cache
def row_rules(scoring: Scoring, columns: frozenset[str]) -> dict[str, pl.Expr]:
    """What is true or null of a valid row, by its name in `data_quality`. A score or a time fails at most one."""
    day, score = pl.col("day"), pl.col("score")
    rules = {
        "time_missing": day.is_not_null(),
        "time_placeholder": is_dated(day),
        "score_missing": score.is_not_null(),
        "score_not_finite": score.is_finite(),
        "score_out_of_range": score.is_between(scoring.low, scoring.high) | ~score.is_finite(),
    }
    optional = {
        "decision": ("decision_missing", pl.col("decision").is_not_null()),
        WEIGHT: ("weight_invalid", _is_a_weight(pl.col(WEIGHT))),
        DAYS_SEEN: ("follow_up_invalid", (pl.col(DAYS_SEEN).fill_nan(None) >= 0).fill_null(False) | day.is_null()),
        COUNT: ("count_invalid", _is_a_count(pl.col(COUNT))),
    }
    return rules | dict(rule for column, rule in optional.items() if column in columns)


@cache
def row_schema(scoring: Scoring, columns: frozenset[str]) -> pa.DataFrameSchema:
    """The rules are one check, since a check costs more than its rule and most batches break none."""
    return pa.DataFrameSchema(
        {
            "day": pa.Column(pl.Date, nullable=True),
            "score": pa.Column(pl.Float64, nullable=True),
            "outcome": pa.Column(pl.Int8, nullable=True),
        },
        checks=[frame_check(VALID_ROWS, row_rules(scoring, columns).values())],
    )
