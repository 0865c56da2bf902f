"""Withholding enough besides the small cells that none can be had by subtraction.

A parent's figure, less those of its members that are shown, is a figure about the members that are not. So in each
period the hidden members must together hold more than `limit` cases. And where a member's block joins two periods,
a sum that tells them apart must take in more than that, or the parent's periods would undo the block.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ..stats.arrays import Array
from .crossings import Crossings
from .pattern import Division, Pattern


def cover(pattern: Pattern, tables: Sequence[Sequence[Division]]) -> None:
    """Until all is covered. A table is the divisions that one set of cells lies in."""
    # For each division, how much of it was withheld when it was last covered.
    covered = {division: 0 for table in tables for division in table}
    while True:
        before = pattern.extent()
        for division, extent in covered.items():
            if extent != (now := pattern.extent(np.append(division.members, division.parent))):
                covered[division] = now
                _Cover(pattern, division).complete()
        if pattern.extent() == before:
            for table in tables:
                is_settled = len(table) == 1 and table[0].parent_yields
                if not is_settled and any(covered[division] for division in table):
                    Crossings(pattern, table).cover()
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
            if not self._cover_link(first, second) and self.division.parent_yields:
                pattern.join(parent, first, second)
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
            # One that is hidden somewhere has already lost its longest spans. A stray date, or the first cases of a
            # period that has just begun, does not count: it can befall the largest, and would cost it every period.
            spoilt = enough & self.pattern.hidden[self.members, self.pattern.boundaries.monitored].any(1)
            chosen = spoilt.argmax() if spoilt.any() else enough.argmax() if enough.any() else each.argmax()
            withhold(int(self.members[chosen]))
        return True
