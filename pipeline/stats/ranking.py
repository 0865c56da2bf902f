"""AUC and average precision, from the fine bins."""

import numpy as np
from scipy.special import ndtr

from ..count.grid import sum_units
from ..cube.cube import Cube
from .arrays import NEGATIVE, POSITIVE, UNKNOWN, Array, below, dot, normalised, sum_last_axis
from .intervals import Figure, wilson

# A bin that holds a smaller share of the pairs is scored as ties: the error is far below 0.001.
_PAIRS_THAT_MATTER = 5e-5
_CELLS_AT_ONCE = 400_000


def binned_auc(positives: Array, negatives: Array) -> Array:
    """P(a positive is in a higher bin than a negative), with a shared bin counting half."""
    return dot(positives, below(negatives)) / (sum_last_axis(positives) * sum_last_axis(negatives))


def placement_variances(positives: Array, negatives: Array) -> tuple[Array, Array]:
    """DeLong's parts: AUC's variance is the first over the positives plus the second over the negatives."""
    p, q = normalised(positives), normalised(negatives)
    of_positives, of_negatives = below(q), 1 - below(p)
    auc = dot(p, of_positives)
    return np.maximum(dot(p, of_positives**2) - auc**2, 0), np.maximum(dot(q, of_negatives**2) - auc**2, 0)


def auc_figure(auc: Array, positives: Array, negatives: Array) -> Figure:
    """Wilson's interval, on as many cases as give DeLong's variance."""
    n1, n0 = sum_last_axis(positives), sum_last_axis(negatives)
    first, second = placement_variances(positives, negatives)
    variance = first / np.maximum(n1 - 1, 1) + second / np.maximum(n0 - 1, 1)
    spread = auc * (1 - auc)
    worth = np.where((variance > 1e-12) & (spread > 0), spread / variance, np.minimum(n1, n0))
    return wilson(auc, worth).resting_on(n1 + n0)


def fine_bin_ranking(cube: Cube, weights: Array, rows: Array) -> tuple[Array, Array]:
    """AUC and average precision by [slice, window].

    Within a bin, the classes' means and variances say how often a positive outranks a negative.
    """
    step = max(1, _CELLS_AT_ONCE // (len(weights) * cube.axis.width.size))
    results = []
    for first in range(0, rows.size, step):
        n, sums, squares = (weights @ part[:, :UNKNOWN] for part in cube.fine.dense(rows[first : first + step]))
        results.append(_ranking(n, sums, squares, cube))
    auc, precision = np.concatenate(results, 1)
    return auc, precision


def _ranking(n: Array, sums: Array, squares: Array, cube: Cube) -> Array:
    """From arrays by [slice, class, window, fine bin]. Only the bins that hold positives add anything."""
    up_to = n.cumsum(-1)
    n0, n1 = up_to[:, NEGATIVE, :, -1], up_to[:, POSITIVE, :, -1]
    held = np.flatnonzero(n[:, POSITIVE] > 0)
    row, size = held // n.shape[-1], n[0, 0].size
    # The place of each such bin's negatives in the flattened arrays; its positives are one class on.
    place = held + held // size * size
    negatives, positives = n.take(place), n.take(place + size)
    all_negatives, all_positives = n0.take(row), n1.take(row)
    width = cube.axis.width
    wins, tied = np.full(held.size, 0.5), np.full(held.size, not width.any())
    if width.any():
        close = np.flatnonzero(positives * negatives > _PAIRS_THAT_MATTER * all_negatives * all_positives)
        both = place[close] + np.array([[0], [size]])
        wins[close], tied[close] = _within_bin(
            n.take(both), sums.take(both), squares.take(both), width[held[close] % width.size], cube
        )
    beaten = up_to.take(place) - negatives * (1 - wins)
    # Precision at a bin's middle positive or, where its scores are all equal, with the whole bin flagged.
    true = all_positives - up_to.take(place + size) + np.where(tied, positives, (positives + 1) / 2)
    false = all_negatives - beaten + tied * negatives / 2
    auc, precision = (
        np.bincount(row, positives * each, n1.size).reshape(n1.shape) / n1 for each in (beaten, true / (true + false))
    )
    return np.clip([auc / n0, np.where(n0 > 0, precision, np.nan)], 0, 1)


def _within_bin(n: Array, sums: Array, squares: Array, width: Array, cube: Cube) -> tuple[Array, Array]:
    """From arrays by [class, bin]: how often a bin's positive outranks its negative, and if all are equal."""
    score_unit, square_unit = sum_units(cube.scoring)
    mean = sums / n
    variance = squares / n - mean**2
    variance *= variance > 4 * square_unit
    # Where the sums are too coarse to show a bin's spread, take it as evenly filled.
    even = width**2 / 12
    variance = np.where((even < 40 * square_unit) & (n > 2), even, variance)
    lead, spread = cube.scoring.sign * (mean[POSITIVE] - mean[NEGATIVE]), np.sqrt(variance[0] + variance[1])
    tied = (spread == 0) & (np.abs(lead) <= 2 * score_unit)
    wins = np.where(tied, 0.5, ndtr(lead / spread))
    # Many scores, bunched and with no clear lead, are mostly one repeated value, whose few neighbours
    # make the spread look far smaller than their reach.
    bunched = (np.minimum(n[0], n[1]) >= 5) & (spread**2 < even / 2) & (lead**2 < 9 * spread**2 * (1 / n).sum(0))
    wins, tied = np.where(bunched, 0.5 + 2 * lead / width, wins), tied | bunched
    # One or two scores are exactly their mean plus and minus their standard deviation.
    few = np.flatnonzero((np.maximum(n[0], n[1]) == 2) & (spread > 0))
    leads = lead[few] + np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]) @ np.sqrt(variance[:, few])
    wins[few] = np.where(np.abs(leads) <= width[few] / 200, 0.5, leads > 0).mean(0)
    return wins, tied
