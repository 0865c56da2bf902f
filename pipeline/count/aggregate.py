"""The polars aggregations that fill the tallies.

Rows are first grouped by every label at once, which is the only work that follows their number. The margins
of each tally are then taken of those combinations.
"""

import math
import operator
from collections.abc import Iterable

import polars as pl

from ...schemas.errors import too_many_slices, too_many_subgroups
from ...schemas.names import MAX_SLICES, MAX_SUBGROUPS, MISSING
from ...schemas.scoring import Scoring
from ...schemas.settings import Settings
from ..read.columns import label_column
from ..read.values import fold, tidy
from ..stats.arrays import UNKNOWN
from . import grid
from .tallies import PARTS, Margin, Tally

_RULES = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
# Spellings of one subgroup count apart until they are measured, so counting stops only at this many times a limit.
_SPELLINGS_ALLOWED = 4
_score = pl.col("score")
# Every case weighs 1.
_WEIGHTS = {"weight": pl.col("cases").cast(pl.Float64), "squared_weight": pl.col("cases").cast(pl.Float64)}


def _passes(scoring: Scoring, threshold: float) -> pl.Expr:
    """The flag rule."""
    return _RULES[scoring.flag_when](_score, threshold)


def _flagged(scoring: Scoring) -> pl.Expr:
    """By the threshold in force on the row's day, or else by the recorded decision."""
    if not scoring.schedule:
        return pl.col("decision") == 1
    flagged = _passes(scoring, scoring.schedule[0][1])
    for since, threshold in scoring.schedule[1:]:
        flagged = pl.when(pl.col("day") >= since).then(_passes(scoring, threshold)).otherwise(flagged)
    return flagged


def _labels(settings: Settings) -> list[str]:
    return [label_column(settings, name) for name in settings.columns.labelled]


def case_combinations(
    rows: pl.DataFrame, period: pl.Expr, settings: Settings, scoring: Scoring, level: int
) -> pl.DataFrame:
    """Valid scored rows, grouped by period, every label, outcome, flag, thresholds passed and score bin."""
    passes = [_passes(scoring, threshold).cast(pl.UInt16) for threshold in scoring.thresholds]
    strictest = pl.Series([-math.inf, *(scoring.sign * threshold for threshold in scoring.thresholds)])
    score_unit, square_unit = grid.sum_units(scoring)
    keys = {
        "period": period,
        "outcome": pl.col("outcome").fill_null(UNKNOWN),
        "flagged": _flagged(scoring),
        "thresholds_passed": pl.sum_horizontal(passes) if passes else pl.lit(0, pl.UInt16),
        "bin": grid.bin_of(_score, scoring, level),
    }
    sums = {
        "cases": pl.len().cast(pl.Int64),
        "score_sum": (_score * (1 / score_unit)).cast(pl.Int64).sum(),
        "square_sum": (_score * _score * (1 / square_unit)).cast(pl.Int64).sum(),
    }
    combinations = rows.lazy().with_columns(**keys).group_by(*_labels(settings), *keys).agg(**sums).collect()
    return combinations.with_columns(
        strictest_passed=strictest.gather(combinations["thresholds_passed"]), level=pl.lit(level, pl.Int8), **_WEIGHTS
    )


def unscored_combinations(rows: pl.DataFrame, period: pl.Expr, settings: Settings) -> pl.DataFrame:
    combinations = rows.group_by(*_labels(settings), period=period).agg(cases=pl.len().cast(pl.Int64))
    return combinations.with_columns(**_WEIGHTS)


def with_tidy_labels(combinations: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Labels as they are shown, in the categories that all counts share."""
    tidied = []
    for name, label in zip(settings.columns.labelled, _labels(settings), strict=True):
        found = combinations[label].unique()
        if found.len() > _SPELLINGS_ALLOWED * MAX_SUBGROUPS:
            raise too_many_subgroups(name)
        shown = [MISSING if fold(text or "") in ("", "nan") else tidy(text) for text in found]
        codes = pl.col(label).to_physical()
        tidied.append(codes.replace_strict(found.to_physical(), pl.Series(shown, dtype=pl.Categorical)))
    return combinations.with_columns(tidied)


def count_tally(tally: Tally, rows: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """From rows that hold the tally's sums, the label columns, and whichever of its keys its margins do not set."""
    margins = [_margin(tally, margin, rows.lazy()) for margin in tally.margins(settings)]
    return pl.concat(margins).collect(engine="in-memory") if margins else pl.DataFrame(schema=tally.columns)


def _margin(tally: Tally, margin: Margin, rows: pl.LazyFrame) -> pl.LazyFrame:
    labels = {label for value in margin.values() if isinstance(value, tuple) for label in value}
    keys = [key for key in tally.keys if key not in margin]
    summed = rows.group_by(*keys, *labels).agg(pl.col(*tally.sums).sum())
    named = summed.with_columns(**{key: _text(value) for key, value in margin.items()})
    return named.select(*tally.columns)


def _text(value: str | tuple[str, ...]) -> pl.Expr:
    if isinstance(value, str):
        return pl.lit(value, pl.Categorical)
    if len(value) == 1:
        return pl.col(value[0])
    return pl.concat_str(pl.col(value).cast(pl.String), separator=PARTS).cast(pl.Categorical)


def refuse_too_many(frames: Iterable[pl.DataFrame], settings: Settings) -> None:
    """An early stop for ids or free text, before they fill the memory. The exact limits are checked later."""
    for frame in frames:
        for of, label in (("attribute", "subgroup"), ("column", "stratum")):
            if of not in frame.columns:
                continue
            for name, count in frame.group_by(of).agg(pl.col(label).n_unique()).rows():
                if name in settings.columns.labelled and count > _SPELLINGS_ALLOWED * MAX_SUBGROUPS:
                    raise too_many_subgroups(name)
                if count > _SPELLINGS_ALLOWED * MAX_SLICES:
                    raise too_many_slices()
