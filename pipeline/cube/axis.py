"""The score axis: the fine bins that were counted, and the coarse ones that curves are fitted on."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from ...schemas.scoring import Scoring
from ..count import grid
from ..stats.arrays import Array, below, share

_QUANTILES, _STEPS = 20, 28
_OUTER_STEPS = np.array([1, 2, 4, 7, 11, 16, 24, 36])
# Scores of exactly 0 or 1 would otherwise decide a fit alone.
_FURTHEST_LOG_ODDS = 10
_MOST_DISCRETE = 100


@dataclass(frozen=True)
class Bins:
    """Bins in order of rising risk. `z` is log-odds: of the score if it is a probability, else of its rank."""

    score: Array
    z: Array
    # One more than the bins. `edge_score`, applied by `flag_when`, flags the bins from that edge up.
    edge_z: Array
    edge_score: Array
    # The edge of each of the version's thresholds.
    cuts: Array


@dataclass(frozen=True)
class Axis:
    fine: Bins
    coarse: Bins
    # The first fine bin of each coarse bin, and the first coarse bin of each twentieth of the baseline.
    coarse_starts: Array
    quantile_starts: Array
    # The width of each fine bin in score units; 0 where it holds a single value.
    width: Array
    # The baseline's mean and standard deviation of z.
    centre: float
    spread: float


def build_axis(bins: Array, sides: Array, level: int, n: Array, mean: Array, base: Array, scoring: Scoring) -> Axis:
    """From the occupied fine bins: their number, thresholds passed, cases, mean score and baseline cases."""
    step, base = grid.step(level), base if base.any() else n
    low, high = bins * step, (bins + 1) * step
    cuts = np.searchsorted(sides, np.arange(len(scoring.thresholds)), side="right")
    positions = np.array([grid.position_of(value, scoring) for value in scoring.thresholds])
    for side, position in enumerate(positions):
        low = np.where(sides > side, np.clip(position, low, high), low)
        high = np.where(sides <= side, np.clip(position, low, high), high)
    width = np.abs(grid.score_at(high, scoring) - grid.score_at(low, scoring)) * (level > 0)
    if scoring.probability:
        z = np.clip((low + high) / 2, -_FURTHEST_LOG_ODDS, _FURTHEST_LOG_ODDS)
    else:
        z = logit((below(base) + 0.5) / (base.sum() + 1))
    edge_z = np.concatenate([[z[0] - 0.1], (z[1:] + z[:-1]) / 2, [z[-1] + 0.1]])
    if scoring.probability and (level > 0 or bins.size > _MOST_DISCRETE):
        edge_z[cuts] = np.clip(positions, -_FURTHEST_LOG_ODDS, _FURTHEST_LOG_ODDS)
    edge_score = _edge_scores(low, high, mean, level, scoring)
    edge_score[cuts] = scoring.thresholds
    fine = Bins(mean, z, edge_z, edge_score, cuts)

    reached = base.cumsum() / base.sum()
    quantiles = np.searchsorted(reached, np.arange(1, _QUANTILES) / _QUANTILES - 1e-9) + 1
    first, last = z[np.searchsorted(reached, [0.001, 0.999])]
    stride = max(last - first, 1e-3) / _STEPS
    steps = first + stride * np.concatenate([-_OUTER_STEPS, np.arange(_STEPS + 1), _STEPS + _OUTER_STEPS])

    def starts(*edges: Array) -> Array:
        merged = np.unique(np.concatenate([[0], cuts, *edges])).astype(int)
        return merged[merged < bins.size]

    chosen = starts(np.arange(bins.size)) if bins.size <= _STEPS else starts(quantiles, np.searchsorted(z, steps))

    def averaged(values: Array) -> Array:
        """By the baseline's cases, which later data cannot move, wherever the baseline has some."""
        of_base, of_all = (share(np.add.reduceat(values * w, chosen), np.add.reduceat(w, chosen)) for w in (base, n))
        return np.where(np.add.reduceat(base, chosen) > 0, of_base, of_all)

    edges = np.append(chosen, bins.size)
    coarse = Bins(averaged(mean), averaged(z), edge_z[edges], edge_score[edges], np.searchsorted(edges, cuts))
    centre = float(np.average(z, weights=base))
    spread = float(np.sqrt(np.average((z - centre) ** 2, weights=base))) or 1.0
    return Axis(fine, coarse, chosen, np.searchsorted(chosen, starts(quantiles)), width, centre, max(spread, 1e-6))


def _edge_scores(low: Array, high: Array, mean: Array, level: int, scoring: Scoring) -> Array:
    if level > 0:
        return grid.score_at(np.append(low, high[-1]), scoring)
    # Each bin holds one value. The edge beyond the last is one more step of the same size.
    values = single_values(mean, scoring)
    stride = scoring.sign * (np.abs(np.diff(values)).min(initial=scoring.high - scoring.low) or 1e-9)
    edges = np.append(values, values[-1] + stride) if scoring.inclusive else np.append(values[0] - stride, values)
    return single_values(edges, scoring)


def single_values(mean: Array, scoring: Scoring) -> Array:
    """The scores of bins that each hold one value, without the last digits that the sums lost."""
    return np.round(mean, int(-np.log10(4 * grid.sum_units(scoring)[0])))
