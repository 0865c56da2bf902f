"""Score bins: equal steps in log-odds, as fine as a budget of occupied bins allows.

A step is a power of two, so finer bins nest in coarser ones, and the level that a set of scores ends
at does not depend on the order or the pieces in which it was counted. Scores with few distinct
values stay at level 0, where each value has its own bin.
"""

import math

import numpy as np
import polars as pl

from ...schemas.scoring import Scoring
from ..arrays import Array
from ..special import expit

MOST_BINS = 640
_FINEST = 2.0**-20
# Keeps the ends of the range finite, within FURTHEST log-odds.
_MARGIN, FURTHEST = 1e-100, 231
# Sums are kept in whole units of this, so that they too do not depend on the order of the rows.
_RESOLUTION = 2.0**-34


def step(level: int) -> float:
    return _FINEST * 2**level


def bin_of(score: pl.Expr, scoring: Scoring, level: int) -> pl.Expr:
    """Rises with risk, whichever way the score runs."""
    margin = _MARGIN * (scoring.high - scoring.low)
    log_odds = ((score - scoring.low + margin) / (scoring.high - score + margin)).log()
    return (log_odds * (scoring.sign / step(level))).floor().cast(pl.Int32, wrap_numerical=True)


def score_at(position: Array, scoring: Scoring) -> Array:
    """The score at a position on the grid, given as bin times step."""
    return scoring.low + (scoring.high - scoring.low) * expit(scoring.sign * position)


def position_of(score: float, scoring: Scoring) -> float:
    return pl.select(bin_of(pl.lit(score), scoring, 0)).item() * step(0)


def levels_to_climb(bins: pl.Series) -> int:
    ordered, climbed = np.sort(bins.to_numpy()), 0
    while np.count_nonzero(np.diff(ordered >> climbed)) >= MOST_BINS:
        climbed += 1
    return climbed


def sum_units(scoring: Scoring) -> tuple[float, float]:
    """What one unit of `score_sum` and of `square_sum` is worth."""
    scale = 2.0 ** math.ceil(math.log2(max(abs(scoring.low), abs(scoring.high))))
    return scale * _RESOLUTION, scale**2 * _RESOLUTION
