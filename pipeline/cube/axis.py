"""Building the score axis from the bins that were counted."""

import numpy as np
from scipy.special import logit

from ...schemas.scoring import Scoring
from ..count import grid
from ..stats.arrays import Array, below, share
from ..stats.axis import Axis, Bins

# The coarse bins' edges are the baseline's twentieths, so that no bin holds much of it, and equal steps in z
# across its bulk, so that no bin is wide. No study of these numbers is recorded.
_QUANTILES = 20
_STEPS = 28
_BULK = (0.001, 0.999)
# Further edges on each side, this many steps beyond the bulk, for scores that later move out there.
_OUTER_STEPS = np.array([1, 2, 4, 7, 11, 16, 24, 36])
# Floors that keep a baseline of one value from giving a step or a spread of 0.
_NARROWEST_BULK = 1e-3
_LEAST_SPREAD = 1e-6
# Scores of exactly 0 or 1 would otherwise decide a fit alone.
_FURTHEST_LOG_ODDS = 10
# How far in z the two outermost edges lie beyond their bins.
_END_MARGIN = 0.1
# Up to this many values, a threshold lies midway between its neighbours, so that `> 4` and `>= 5` agree.
_MOST_DISCRETE = 100


def build_axis(bins: Array, sides: Array, level: int, n: Array, mean: Array, base: Array, scoring: Scoring) -> Axis:
    """From the occupied fine bins: their number, thresholds passed, cases, mean score and baseline cases.

    `level` is the grid's, and at 0 each bin holds one value. Without a baseline, all the cases stand in for it.
    """
    if not base.any():
        base = n
    fine, width = _fine_bins(bins, sides, level, mean, base, scoring)

    quantile_edges, step_edges = _baseline_edges(fine.z, base)
    few_bins = bins.size <= _STEPS
    coarse_edges = np.arange(bins.size) if few_bins else np.concatenate([quantile_edges, step_edges])
    coarse_starts = _starts(fine, coarse_edges)
    coarse = _merged(fine, coarse_starts, base, n)
    quantile_starts = np.searchsorted(coarse_starts, _starts(fine, quantile_edges))

    centre = float(np.average(fine.z, weights=base))
    variance = np.average((fine.z - centre) ** 2, weights=base)
    spread = float(np.sqrt(variance)) or 1.0
    return Axis(fine, coarse, coarse_starts, quantile_starts, width, centre, max(spread, _LEAST_SPREAD))


def _fine_bins(
    bins: Array, thresholds_passed: Array, level: int, mean: Array, base: Array, scoring: Scoring
) -> tuple[Bins, Array]:
    """The bins, and their widths in score units."""
    # Positions on the grid. A bin that holds a threshold was counted as two, which meet there.
    low = bins * grid.step(level)
    high = (bins + 1) * grid.step(level)
    threshold_positions = np.array([grid.position_of(value, scoring) for value in scoring.thresholds])
    for number, position in enumerate(threshold_positions):
        passed = thresholds_passed > number
        low = np.where(passed, np.clip(position, low, high), low)
        high = np.where(passed, high, np.clip(position, low, high))
    width = np.abs(grid.score_at(high, scoring) - grid.score_at(low, scoring)) * (level > 0)
    cuts = np.searchsorted(thresholds_passed, np.arange(len(scoring.thresholds)), side="right")

    if scoring.probability:
        z = np.clip((low + high) / 2, -_FURTHEST_LOG_ODDS, _FURTHEST_LOG_ODDS)
    else:
        mid_rank = (below(base) + 0.5) / (base.sum() + 1)
        z = logit(mid_rank)
    midpoints = (z[1:] + z[:-1]) / 2
    edge_z = np.concatenate([[z[0] - _END_MARGIN], midpoints, [z[-1] + _END_MARGIN]])
    if scoring.probability and (level > 0 or bins.size > _MOST_DISCRETE):
        edge_z[cuts] = np.clip(threshold_positions, -_FURTHEST_LOG_ODDS, _FURTHEST_LOG_ODDS)

    edge_score = grid.score_at(np.append(low, high[-1]), scoring) if level > 0 else _edges_of_values(mean, scoring)
    edge_score[cuts] = scoring.thresholds
    return Bins(mean, z, edge_z, edge_score, cuts), width


def _baseline_edges(z: Array, base: Array) -> tuple[Array, Array]:
    """The fine edges at the baseline's quantiles, and those at equal steps in z."""
    reached = base.cumsum() / base.sum()
    # Just under each, so that rounding cannot decide whether a bin that ends on one has reached it.
    quantiles = np.arange(1, _QUANTILES) / _QUANTILES - 1e-9
    quantile_edges = np.searchsorted(reached, quantiles) + 1

    first, last = z[np.searchsorted(reached, _BULK)]
    step = max(last - first, _NARROWEST_BULK) / _STEPS
    steps_from_first = np.concatenate([-_OUTER_STEPS, np.arange(_STEPS + 1), _STEPS + _OUTER_STEPS])
    return quantile_edges, np.searchsorted(z, first + step * steps_from_first)


def _starts(fine: Bins, edges: Array) -> Array:
    """The first fine bin of each run between these edges. Every threshold is an edge too."""
    starts = np.unique(np.concatenate([[0], fine.cuts, edges])).astype(int)
    return starts[starts < fine.z.size]


def _merged(fine: Bins, starts: Array, base: Array, cases: Array) -> Bins:
    """Each run of fine bins as one, averaged by the baseline's cases if it has some: later data cannot move those."""
    base_in_run = np.add.reduceat(base, starts)
    cases_in_run = np.add.reduceat(cases, starts)

    def averaged(values: Array) -> Array:
        by_baseline = share(np.add.reduceat(values * base, starts), base_in_run)
        by_all_cases = share(np.add.reduceat(values * cases, starts), cases_in_run)
        return np.where(base_in_run > 0, by_baseline, by_all_cases)

    edges = np.append(starts, fine.z.size)
    cuts = np.searchsorted(edges, fine.cuts)
    return Bins(averaged(fine.score), averaged(fine.z), fine.edge_z[edges], fine.edge_score[edges], cuts)


def _edges_of_values(mean: Array, scoring: Scoring) -> Array:
    """For bins that each hold one value: the values, and one more edge a smallest step beyond them."""
    values = single_values(mean, scoring)
    smallest_step = np.abs(np.diff(values)).min(initial=scoring.high - scoring.low) or 1e-9
    step = scoring.sign * smallest_step
    edges = np.append(values, values[-1] + step) if scoring.inclusive else np.append(values[0] - step, values)
    return single_values(edges, scoring)


def single_values(mean: Array, scoring: Scoring) -> Array:
    """The scores of bins that each hold one value, without the last digits that the sums lost."""
    score_unit, _ = grid.sum_units(scoring)
    sound_decimals = int(-np.log10(4 * score_unit))
    return np.round(mean, sound_decimals)
