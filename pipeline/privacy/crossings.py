"""Covering cells that lie in several divisions, as those of an intersection lie in a row and in a column.

Each division can be covered while some rows less some columns still leave a few cells: a cell that covers in its
column may follow from its row. So the sums of all the divisions are combined, by Gaussian elimination.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from ..stats.arrays import Array
from .pattern import Division, Pattern, is_small

# Entries are whole numbers and the matrices are small, so anything under this is rounding.
_ZERO = 1e-8


class Crossings:
    def __init__(self, pattern: Pattern, divisions: Sequence[Division]) -> None:
        self.pattern = pattern
        cells = np.unique(np.concatenate([division.members for division in divisions]))
        # Cells and sums are both in the order in which they are given up: the smallest first.
        self.cells = cells[np.argsort(pattern.cases[cells].sum(1), kind="stable")]
        divisions = sorted(divisions, key=lambda division: pattern.cases[division.parent].sum())
        self.parents = np.array([division.parent for division in divisions])
        self.parents_yield = all(division.parent_yields for division in divisions)
        # By [sum, cell].
        self.sums = np.stack([np.isin(self.cells, division.members) for division in divisions])
        self.cases = pattern.cases[self.cells]
        # By [cell, period]: periods with one number cannot be told apart, in that cell, by any sum over few cases.
        self.tied = np.tile(np.arange(self.cases.shape[1]), (self.cells.size, 1))

    def cover(self) -> None:
        waiting = self.pattern.distinct_links(self.cells)
        # Each link that is covered gives the others more cases on each side, so those that fail are tried again.
        while len(failed := [link for link in waiting if self._cover_link(*link).any()]) < len(waiting):
            waiting = failed
        # What cannot be covered is not shown.
        for first, second in failed:
            for cell in self.cells[self._cover_link(first, second)]:
                self.pattern.hide(cell, first)
                self.pattern.hide(cell, second)
        for period in np.flatnonzero(self.pattern.hidden[self.cells].any(0)).tolist():
            self._cover_hidden(period)

    def _worth(self, period: int) -> Array:
        """By cell: the cases that a sum must take in with those of this period."""
        return (self.cases * (self.tied == self.tied[:, [period]])).sum(1)

    def _cover_link(self, first: int, second: int) -> Array:
        """Returns the cells for which that cannot be done."""
        pattern, both = self.pattern, [first, second]
        worth = np.minimum(self._worth(first), self._worth(second))

        def unknown(rows: Array) -> Array:
            return pattern.linked(rows, first, second) | pattern.hidden[rows][:, both].min(1)

        join = partial(pattern.join, first=first, second=second)
        in_both = pattern.cases[:, both].min(1) > 0
        left = self._break_up(worth, unknown, join, in_both)
        now_tied = unknown(self.cells) & (worth > 0) & ~left
        self.tied = np.where(
            now_tied[:, None] & (self.tied == self.tied[:, [second]]), self.tied[:, [first]], self.tied
        )
        return left

    def _cover_hidden(self, period: int) -> None:
        pattern = self.pattern
        hide = partial(pattern.hide, period=period)
        self._break_up(
            self._worth(period), lambda rows: pattern.hidden[rows, period], hide, pattern.cases[:, period] > 0
        )

    def _break_up(
        self, worth: Array, unknown: Callable[[Array], Array], withhold: Callable[[int], None], able: Array
    ) -> Array:
        """Withhold one part of each combination that leaves few cases. Returns the cells of those that have none.

        `able` says, for every series, whether it can be withheld here.
        """
        while True:
            known = ~unknown(self.parents)
            unknown_cells = unknown(self.cells)
            left = np.zeros(self.cells.size, bool)
            for cells, sums in self._leaving_few(known, worth * unknown_cells):
                parts = self.cells[cells & ~unknown_cells]
                if self.parents_yield:
                    parts = np.append(parts, self.parents[sums])
                if able[parts].any():
                    withhold(int(parts[able[parts]][0]))
                    break
                left |= cells & unknown_cells
            else:
                return left

    def _leaving_few(self, known: Array, unknown: Array) -> Iterator[tuple[Array, Array]]:
        limit = self.pattern.limit
        # A sum of few cases has been dealt with as a subgroup, but must not mask another way to the same cells.
        few = is_small(self.sums @ unknown, limit) & known
        for usable in (known & ~few, known) if few.any() else (known,):
            for cells, taken in _combinations(self.sums[usable], unknown, limit):
                yield cells, np.flatnonzero(usable)[taken]


def _combinations(sums: Array, unknown: Array, limit: int) -> Iterator[tuple[Array, Array]]:
    """The combinations of some sums, by [sum, cell], that leave 1 to `limit` of the cells' unknown cases.

    Each comes as the cells that it does not cancel, and the sums that it takes. Eliminating the largest cells
    first gives the combinations that cancel all that they can. Then those are added and subtracted in pairs.
    """
    if not is_small(unknown, limit).any():
        return
    reduced = np.hstack([sums, np.eye(len(sums))])
    unused = np.ones(len(sums), bool)
    for cell in np.argsort(-unknown, kind="stable")[: np.count_nonzero(unknown)]:
        holding = np.flatnonzero(np.abs(reduced[:, cell]) > _ZERO)
        if unused[holding].any():
            row = holding[unused[holding]][0]
            pivot = reduced[row] / reduced[row, cell]
            reduced[holding] -= np.outer(reduced[holding, cell], pivot)
            reduced[row], unused[row] = pivot, False
    reduced[np.abs(reduced) < _ZERO] = 0
    for combinations in (reduced, _pairs(reduced, unknown, limit)):
        cells, taken = np.hsplit(np.abs(combinations) > _ZERO, [unknown.size])
        for row in np.flatnonzero(is_small(cells @ unknown, limit)):
            yield cells[row], taken[row]


def _pairs(combinations: Array, unknown: Array, limit: int) -> Array:
    """The sums and differences of two combinations that share cells, where so many may cancel that few are left."""
    signs = np.sign(combinations[:, : unknown.size])
    shared, agreeing = (np.abs(signs) * unknown) @ np.abs(signs).T, (signs * unknown) @ signs.T
    own = shared.diagonal()
    left = own[:, None] + own - shared - (shared + np.abs(agreeing)) / 2
    one, other = np.nonzero(np.triu((shared > 0) & is_small(left, limit), 1))
    return combinations[one] - np.sign(agreeing[one, other])[:, None] * combinations[other]
