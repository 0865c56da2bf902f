"""Score bins: equal steps in log-odds, as fine as a budget of occupied bins allows.

A step is a power of two, so finer bins nest in coarser ones, and the level that a set of scores ends
at does not depend on the order or the pieces in which it was counted. Scores with few distinct
values stay at level 0, where each value has its own bin.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit

from ...schemas.scoring import Scoring
from ..stats.arrays import Array

# With this many bins, and the moments within each, AUC is within 0.001 of exact on the tested shapes.
MOST_BINS = 640
# The finest step at which the ends of the range still have bins within 32 bits.
_FINEST = 2.0**-20
# Keeps the log-odds of the ends of the range finite.
_MARGIN = 1e-100
# Sums are kept in whole units of this, so that they too do not depend on the order of the rows.
# It leaves room in 64 bits for `MAX_ROWS_PER_PERIOD`.
_RESOLUTION = 2.0**-34
# Scores enough to fill the budget several times over.
_SAMPLE = 5000


def step(level: int) -> float:
    return _FINEST * 2**level


def bin_of(score: pl.Expr, scoring: Scoring, level: int) -> pl.Expr:
    """Rises with risk, whichever way the score runs."""
    margin = _MARGIN * (scoring.high - scoring.low)
    odds = (score - scoring.low + margin) / (scoring.high - score + margin)
    fits_16_bits = 1 - math.log(_MARGIN) < step(level) * 2**15
    return whole((odds.log() * (scoring.sign / step(level))).floor(), pl.Int16 if fits_16_bits else pl.Int32)


def whole(values: pl.Expr, dtype: Any) -> pl.Expr:
    """A cast of values that are known to fit the type. Checking that again takes a fifth of the counting."""
    return values.cast(dtype, wrap_numerical=True)


def score_at(position: Array, scoring: Scoring) -> Array:
    """The score at a position on the grid, given as bin times step."""
    return scoring.low + (scoring.high - scoring.low) * expit(scoring.sign * position)


def position_of(score: float, scoring: Scoring) -> float:
    return pl.select(bin_of(pl.lit(score, pl.Float64), scoring, 0)).item() * step(0)


def levels_to_climb(bins: Array) -> int:
    """How often the step must double before these bins are within the budget."""
    ordered = np.sort(bins)
    climbed = 0
    while np.count_nonzero(np.diff(ordered >> climbed)) >= MOST_BINS:
        climbed += 1
    return climbed


def first_level(scores: pl.Series, scoring: Scoring) -> int:
    """Any sample's level is at most that of the whole, so it is a safe start."""
    sample = scores.gather_every(scores.len() // _SAMPLE + 1)
    return levels_to_climb(pl.select(bin_of(pl.lit(sample), scoring, 0)).to_series().to_numpy())


def at_levels(counts: pl.DataFrame, levels: Mapping[str, int]) -> pl.DataFrame:
    """Counts with a `version`, `level` and `bin`, brought up to each version's level."""
    wanted = pl.col("version").replace_strict(dict(levels), return_dtype=pl.Int8) if levels else pl.col("level")
    wider = pl.lit(2, pl.Int64).pow(wanted - pl.col("level"))
    return counts.with_columns(bin=(pl.col("bin") // wider).cast(pl.Int32), level=wanted)


def common_level(levels: Array, bins: Array, complete: Array) -> tuple[int, Array]:
    """Bring bins to one level, within the budget. The rows at `complete` have every bin that is occupied."""
    highest = int(levels.max())
    level = highest + levels_to_climb(bins[complete] >> (highest - levels[complete]))
    return level, bins >> (level - levels)


def sum_units(scoring: Scoring) -> tuple[float, float]:
    """What one unit of `score_sum` and of `square_sum` is worth."""
    scale = 2.0 ** math.ceil(math.log2(max(abs(scoring.low), abs(scoring.high))))
    return scale * _RESOLUTION, scale**2 * _RESOLUTION
