"""Withholding enough besides the small cells that none can be had by subtraction.

A parent's figure, less those of its members that are shown, is a figure about the members that are not. So in each
period the hidden members must together hold more than `limit` cases. And where a member's block joins two periods,
a sum that tells them apart must take in more than that, or the parent's periods would undo the block.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..stats.arrays import Array
from .crossings import leaves_few
from .pattern import Pattern


@dataclass(frozen=True, eq=False)
class Division:
    """Series that sum to another."""

    parent: int
    # In the order in which they are given up as cover.
    members: Array
    # Where the members are too few to cover for each other: whether the parent's periods are joined, or theirs hidden.
    parent_yields: bool


def cover(pattern: Pattern, divisions: Sequence[Division], crossed: bool = False) -> None:
    """Until every division is covered. With `crossed`, the divisions are the rows and columns of one table."""
    # For each division, how much of it was withheld when it was last covered.
    covered = dict.fromkeys(divisions, 0)
    while True:
        before = pattern.extent()
        for division in divisions:
            extent = partial(pattern.extent, np.append(division.members, division.parent))
            if extent() != covered[division]:
                covered[division] = extent()
                _Cover(pattern, division).complete()
        if crossed and divisions and before and pattern.extent() == before:
            _cover_crossings(pattern, divisions)
        if pattern.extent() == before:
            return


class _Cover:
    def __init__(self, pattern: Pattern, division: Division) -> None:
        self.pattern, self.division, self.members = pattern, division, division.members
        self.cases = pattern.cases[self.members]
        # Periods with one number here cannot be told apart by any sum over few cases. Each covered link ties two more.
        self.tied = np.arange(self.cases.shape[1])

    def complete(self) -> None:
        pattern, parent = self.pattern, self.division.parent
        # The members must not give away what the parent joins.
        for first, second in pattern.distinct_links(np.array([parent])):
            self._cover_link(first, second)
        for first, second in pattern.distinct_links(self.members):
            if self._cover_link(first, second):
                continue
            if self.division.parent_yields:
                pattern.join(parent, first, second)
            else:
                for row in self.members:
                    pattern.hide(row, first)
                    pattern.hide(row, second)
        for period in np.flatnonzero(pattern.hidden[self.members].any(0) | pattern.hidden[parent]).tolist():
            self._cover_hidden(period)

    def _cover_link(self, first: int, second: int) -> bool:
        """False if all the members together are too few."""
        sides = [self.tied == self.tied[period] for period in (first, second)]
        if self.tied[first] == self.tied[second]:
            return True
        self.tied[sides[1]] = self.tied[first]

        def worth() -> Array:
            block = self.pattern.block[self.members]
            on_each_side = [
                (self.cases * (block == block[:, [period]]))[:, side].sum(1)
                for period, side in zip((first, second), sides, strict=True)
            ]
            apart = (block[:, first] != block[:, second]) & self.cases[:, [first, second]].all(1)
            return np.minimum(*on_each_side) * apart

        join = partial(self.pattern.join, first=first, second=second)
        return self._give_up(partial(self._held_across, *sides), worth, join)

    def _held_across(self, one_side: Array, other_side: Array) -> float:
        """The fewest cases in a sum that tells two sides apart: of each block, its part on one side or the other.

        A member's hidden cells count as one block, since nothing published tells them apart.
        """
        periods = self.cases.shape[1]
        block = np.where(self.pattern.hidden[self.members], periods, self.pattern.block[self.members])
        block += (periods + 1) * np.arange(len(block))[:, None]
        size = (periods + 1) * len(block)
        parts = [
            np.bincount(block[:, side].ravel(), self.cases[:, side].ravel(), size) for side in (one_side, other_side)
        ]
        return float(np.minimum(*parts).sum())

    def _cover_hidden(self, period: int) -> None:
        pattern, tied = self.pattern, self.tied == self.tied[period]

        def held() -> float:
            return float((self.cases * pattern.hidden[self.members])[:, tied].sum())

        def worth() -> Array:
            block = pattern.block[self.members]
            # A block goes whole, so it covers with all its cases.
            return (self.cases * (block == block[:, [period]]))[:, tied].sum(1) * ~pattern.hidden[self.members, period]

        self._give_up(held, worth, partial(pattern.hide, period=period))

    def _give_up(self, held: Callable[[], float], worth: Callable[[], Array], withhold: Callable[[int], None]) -> bool:
        """Withhold the first member that makes up what is lacking, or else the largest and so on."""
        while (lacking := self.pattern.limit + 1 - held()) > 0:
            each = worth()
            if not each.any():
                return False
            enough = each >= lacking
            # One that is hidden somewhere has already lost its longest spans.
            spoilt = enough & self.pattern.hidden[self.members].any(1)
            chosen = spoilt.argmax() if spoilt.any() else enough.argmax() if enough.any() else each.argmax()
            withhold(int(self.members[chosen]))
        return True


def _cover_crossings(pattern: Pattern, divisions: Sequence[Division]) -> None:
    """In a table, some rows less some columns can leave a few cells although each row and column is covered."""
    cells = np.unique(np.concatenate([division.members for division in divisions]))
    cells = cells[np.argsort(pattern.cases[cells].sum(1), kind="stable")]
    parents = np.array([division.parent for division in divisions])
    # By [cell, division].
    within = np.stack([np.isin(cells, division.members) for division in divisions], 1)

    def mend(known: Array, worth: Array, unknown: Array, withhold: Callable[[int], None]) -> None:
        """Withhold the smallest cells until nothing is left, if withholding them all would do."""
        sums = within[:, known]
        if not leaves_few(sums, worth * unknown, pattern.limit) or leaves_few(sums, worth, pattern.limit):
            return
        for cell in np.flatnonzero(~unknown & (worth > 0)):
            withhold(int(cells[cell]))
            unknown[cell] = True
            if not leaves_few(sums, worth * unknown, pattern.limit):
                return

    for first, second in pattern.distinct_links(cells):
        both = [first, second]
        known = ~pattern.linked(parents, first, second) & ~pattern.hidden[parents][:, both].min(1)
        unknown = pattern.linked(cells, first, second) | pattern.hidden[cells][:, both].min(1)
        mend(known, pattern.cases[cells][:, both].min(1), unknown, partial(pattern.join, first=first, second=second))
    block_cases = pattern.block_cases(cells)
    for period in np.flatnonzero(pattern.hidden[cells].any(0)).tolist():
        known = ~pattern.hidden[parents, period]
        mend(known, block_cases[:, period], pattern.hidden[cells, period], partial(pattern.hide, period=period))
