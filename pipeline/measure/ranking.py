"""AUC and average precision, from the fine bins."""

import numpy as np
from scipy.special import ndtr

from ..arrays import NEGATIVE, POSITIVE, UNKNOWN, Array, below, dot, normalised
from ..count.grid import sum_units
from .cube import Cube, pool
from .intervals import Figure, wilson

# A bin that holds a smaller share of the pairs is scored as ties: the error is far below 0.001.
_PAIRS_THAT_MATTER = 5e-5
_CELLS_AT_ONCE = 400_000


def binned_auc(positives: Array, negatives: Array) -> Array:
    """P(a positive is in a higher bin than a negative), with a shared bin counting half."""
    return dot(positives, below(negatives)) / (positives.sum(-1) * negatives.sum(-1))


def placement_variances(positives: Array, negatives: Array) -> tuple[Array, Array]:
    """DeLong's parts: AUC's variance is the first over the positives plus the second over the negatives."""
    p, q = normalised(positives), normalised(negatives)
    of_positives, of_negatives = below(q), 1 - below(p)
    auc = dot(p, of_positives)
    return np.maximum(dot(p, of_positives**2) - auc**2, 0), np.maximum(dot(q, of_negatives**2) - auc**2, 0)


def auc_figure(auc: Array, positives: Array, negatives: Array) -> Figure:
    """Wilson's interval, on as many cases as give DeLong's variance."""
    n1, n0 = positives.sum(-1), negatives.sum(-1)
    first, second = placement_variances(positives, negatives)
    variance = first / np.maximum(n1 - 1, 1) + second / np.maximum(n0 - 1, 1)
    spread = auc * (1 - auc)
    worth = np.where((variance > 1e-12) & (spread > 0), spread / variance, np.minimum(n1, n0))
    return wilson(auc, worth).resting_on(n1 + n0)


def exact_ranking(cube: Cube, weights: Array, rows: slice) -> tuple[Array, Array]:
    """AUC and average precision by [slice, window].

    Within a bin, the classes' means and variances say how often a positive outranks a negative.
    """
    step = max(1, _CELLS_AT_ONCE // (len(weights) * cube.axis.width.size))
    results = []
    for first in range(rows.start, rows.stop, step):
        dense = cube.fine.dense(first, min(first + step, rows.stop))[..., :UNKNOWN, :]
        results.append(_ranking(*(pool(weights, part) for part in dense), cube))
    auc, precision = np.concatenate(results, 1)
    return auc, precision


def _ranking(n: Array, sums: Array, squares: Array, cube: Cube) -> Array:
    negatives, positives = n[..., NEGATIVE, :], n[..., POSITIVE, :]
    up_to_negatives, up_to_positives = negatives.cumsum(-1), positives.cumsum(-1)
    n0, n1 = up_to_negatives[..., -1:], up_to_positives[..., -1:]
    width = cube.axis.width
    wins = np.full(positives.shape, 0.5)
    tied = np.broadcast_to(width == 0, wins.shape).copy()
    if width.any():
        s, w, f = np.nonzero(positives * negatives > _PAIRS_THAT_MATTER * n0 * n1)
        wins[s, w, f], tied[s, w, f] = _within_bin(
            n[s, w, :, f], sums[s, w, :, f], squares[s, w, :, f], width[f], cube
        )
    beaten = up_to_negatives - negatives * (1 - wins)
    auc = dot(positives, beaten) / (n0 * n1)[..., 0]
    # Precision at a bin's middle positive or, where its scores are all equal, with the whole bin flagged.
    true = n1 - up_to_positives + np.where(tied, positives, (positives + 1) / 2)
    false = n0 - beaten + tied * negatives / 2
    precision = dot(positives, true / np.maximum(true + false, 1e-9)) / n1[..., 0]
    return np.clip([auc, np.where(n0[..., 0] > 0, precision, np.nan)], 0, 1)


def _within_bin(n: Array, sums: Array, squares: Array, width: Array, cube: Cube) -> tuple[Array, Array]:
    """How often a bin's positive outranks its negative, and whether all its scores are equal."""
    score_unit, square_unit = sum_units(cube.scoring)
    mean = sums / n
    variance = squares / n - mean**2
    variance = np.where(variance > 2 * square_unit, variance, 0)
    # Where the sums are too coarse to show a bin's spread, take it as evenly filled.
    even = width[:, None] ** 2 / 12
    variance = np.where((even < 20 * square_unit) & (n > 2), even, variance)
    lead = cube.scoring.sign * (mean[:, POSITIVE] - mean[:, NEGATIVE])
    sd = np.sqrt(variance)
    wins = ndtr(lead / np.sqrt(variance.sum(1) + 1e-300))
    # One or two scores are exactly their mean plus and minus their standard deviation.
    few = np.flatnonzero((n <= 2).all(1) | (variance == 0).all(1))
    leads = lead[few, None] + sd[few, :1] * [1, 1, -1, -1] + sd[few, 1:] * [1, -1, 1, -1]
    slack = np.where(sd[few].any(1), width[few] / 200, 2 * score_unit)[:, None]
    wins[few] = np.where(np.abs(leads) <= slack, 0.5, leads > 0).mean(1)
    return wins, (variance == 0).all(1) & (np.abs(lead) <= 2 * score_unit)
