"""Whether a table's known sums can be combined to leave only a few of its cases."""

import numpy as np

from ..stats.arrays import Array
from .pattern import is_small

# Entries are whole numbers and the matrices are small, so anything under this is rounding.
_ZERO = 1e-8


def leaves_few(within: Array, unknown: Array, limit: int) -> bool:
    """From the sums that each cell is in, by [cell, sum], and each cell's cases if it is unknown, or else 0.

    Gaussian elimination, from the largest cells down, gives the combinations that cancel all that they can.
    One that is a known sum itself has been dealt with in its division.
    """
    if not is_small(unknown, limit).any():
        return False
    order = np.argsort(-unknown, kind="stable")[: np.count_nonzero(unknown)]
    sums, cases = within[order].T, unknown[order]
    reduced = sums[sums.any(1)].astype(float)
    unused = np.ones(len(reduced), bool)
    for cell in range(cases.size):
        usable = np.flatnonzero(unused & (np.abs(reduced[:, cell]) > _ZERO))
        if usable.size:
            pivot = reduced[usable[0]] / reduced[usable[0], cell]
            reduced -= np.outer(reduced[:, cell], pivot)
            reduced[usable[0]], unused[usable[0]] = pivot, False
    left = np.abs(reduced) > _ZERO
    return any(not (sums == cells).all(1).any() for cells in left[is_small(left @ cases, limit)])
