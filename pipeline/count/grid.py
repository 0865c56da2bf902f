"""Score bins: equal steps in log-odds, as fine as a budget of occupied bins allows.

A step is a power of two, so finer bins nest in coarser ones, and the level that a set of scores ends
at does not depend on the order or the pieces in which it was counted. Scores with few distinct
values stay at level 0, where each value has its own bin.
"""

import math

import numpy as np
from scipy.special import expit

from ...schemas.scoring import Scoring
from ..stats.arrays import Array

MOST_BINS = 640
_FINEST = 2.0**-20
# Keeps the ends of the range finite, and their bins within 32 bits.
_MARGIN = 1e-100
# Sums are kept in whole units of this, so that they too do not depend on the order of the rows.
_RESOLUTION = 2.0**-34


def step(level: int) -> float:
    return _FINEST * 2**level


def bin_of(score: Array, scoring: Scoring, level: int) -> Array:
    """Rises with risk, whichever way the score runs."""
    margin = _MARGIN * (scoring.high - scoring.low)
    odds, against = score - scoring.low, scoring.high - score
    odds += margin
    against += margin
    odds /= against
    position = np.log(odds, out=odds)
    position *= scoring.sign / step(level)
    return np.floor(position, out=position).astype(np.int32)


def score_at(position: Array, scoring: Scoring) -> Array:
    """The score at a position on the grid, given as bin times step."""
    return scoring.low + (scoring.high - scoring.low) * expit(scoring.sign * position)


def position_of(score: float, scoring: Scoring) -> float:
    return int(bin_of(np.array([score], float), scoring, 0)[0]) * step(0)


def levels_to_climb(bins: Array) -> int:
    ordered, climbed = np.sort(bins), 0
    while np.count_nonzero(np.diff(ordered >> climbed)) >= MOST_BINS:
        climbed += 1
    return climbed


def common_level(levels: Array, bins: Array, everyone: Array) -> tuple[int, Array]:
    """Bring bins to one level, within the budget. The rows at `everyone` have every bin that is occupied."""
    highest = int(levels.max())
    level = highest + levels_to_climb(bins[everyone] >> (highest - levels[everyone]))
    return level, bins >> (level - levels)


def sum_units(scoring: Scoring) -> tuple[float, float]:
    """What one unit of `score_sum` and of `square_sum` is worth."""
    scale = 2.0 ** math.ceil(math.log2(max(abs(scoring.low), abs(scoring.high))))
    return scale * _RESOLUTION, scale**2 * _RESOLUTION
