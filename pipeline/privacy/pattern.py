"""Which sums over periods may be published for each of some series of counts, such as the slices.

A series' periods are joined into blocks of more than `limit` cases. A sum over periods may be published if it takes
each block whole or not at all, and none that is hidden. Whatever is added to or taken from such sums is then about
whole blocks. `cover.py` sees to what one series says about another.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..stats.arrays import Array
from ..system.caching import cached_property


def is_small(cases: Array, limit: int) -> Array:
    return (cases > 0) & (cases <= limit)


@dataclass(frozen=True)
class Boundaries:
    """Where blocks may end. Boundary j lies just before period j."""

    # No block crosses these. Few cases between two of them are hidden, and not joined to others.
    # The first is where the baseline starts, and the last where the complete periods end.
    fixed: Sequence[int]
    # All of them, those that make the most useful spans first.
    wanted: Sequence[int]

    @property
    def monitored(self) -> slice:
        """The periods from the baseline's first to the latest complete one."""
        return slice(self.fixed[0], self.fixed[-1])

    @cached_property
    def rank(self) -> Array:
        """By boundary, its place among the wanted."""
        rank = np.zeros(max(self.wanted) + 1, int)
        rank[list(self.wanted)] = np.arange(len(self.wanted))
        return rank


@dataclass(frozen=True, eq=False)
class Division:
    """Series that sum to another."""

    parent: int
    # In the order in which they are given up as cover.
    members: Array
    # Where the members are too few to cover for each other: whether the parent's periods are joined, or theirs hidden.
    parent_yields: bool


@dataclass(frozen=True, eq=False)
class Pattern:
    """Arrays are by [series, period]. Blocks only ever grow, and what is hidden stays so."""

    limit: int
    boundaries: Boundaries
    cases: Array
    # The cells of one block have one number within their series. A cell with no cases is a block of its own.
    block: Array
    hidden: Array

    def withholds(self, windows: Array) -> Array:
        """By [series, window], from which periods each window takes, by [window, period]."""
        withheld = self.hidden @ windows.T > 0
        series, first, second = self.links(np.arange(len(self.cases)))
        takes = windows.T > 0
        # Each series' links stand together.
        rows, starts = np.unique(series, return_index=True)
        for row, (start, end) in zip(rows, pairwise([*starts, series.size]), strict=True):
            withheld[row] |= (takes[first[start:end]] != takes[second[start:end]]).any(0)
        return withheld

    def links(self, rows: Array) -> tuple[Array, Array, Array]:
        """Each pair of periods that follow each other in one block: its series, and the two periods."""
        order = np.argsort(self.block[rows], axis=1, kind="stable")
        in_order = np.take_along_axis(self.block[rows], order, 1)
        row, place = np.nonzero(in_order[:, 1:] == in_order[:, :-1])
        return rows[row], order[row, place], order[row, place + 1]

    def distinct_links(self, rows: Array) -> list[tuple[int, int]]:
        """Those that cross only the least wanted boundaries come first."""
        _, first, second = self.links(rows)
        links = set(zip(first.tolist(), second.tolist(), strict=True))
        rank = self.boundaries.rank
        return sorted(links, key=lambda link: (-rank[link[0] + 1 : link[1] + 1].min(), link[1] - link[0], link))

    def linked(self, rows: Array, first: int, second: int) -> Array:
        return self.block[rows, first] == self.block[rows, second]

    def block_cases(self, rows: Array) -> Array:
        """For each cell, the cases of its whole block."""
        number = np.arange(rows.size)[:, None] * self.cases.shape[1] + self.block[rows]
        return np.bincount(number.ravel(), self.cases[rows].ravel())[number]

    def extent(self, rows: Array | slice = slice(None)) -> int:
        """How much is withheld: 0 for nothing, and more after each change."""
        # A block is numbered by its first period, so joining two lowers the numbers of the later.
        return int((np.arange(self.cases.shape[1]) - self.block[rows]).sum() + self.hidden[rows].sum())

    def join(self, row: int, first: int, second: int) -> None:
        if self.cases[row, first] and self.cases[row, second]:
            both = np.isin(self.block[row], self.block[row, [first, second]])
            self.block[row, both] = self.block[row, both].min()
            self.hidden[row, both] = self.hidden[row, both].any()

    def hide(self, row: int, period: int) -> None:
        if self.cases[row, period]:
            self.hidden[row, self.block[row] == self.block[row, period]] = True

    def of_rows(self, rows: Array) -> "Pattern":
        return Pattern(self.limit, self.boundaries, self.cases[rows], self.block[rows], self.hidden[rows])

    def stacked(self, other: "Pattern") -> "Pattern":
        """A copy, with the other's series after these."""
        pairs = ((self.cases, other.cases), (self.block, other.block), (self.hidden, other.hidden))
        return Pattern(self.limit, self.boundaries, *map(np.concatenate, pairs))


def own_blocks(cases: Array, boundaries: Boundaries, limit: int) -> Pattern:
    """Each series on its own, in blocks as short as they can be."""
    periods = np.arange(cases.shape[1])
    pattern = Pattern(limit, boundaries, cases, np.tile(periods, (len(cases), 1)), np.zeros(cases.shape, bool))
    rows = np.flatnonzero(is_small(cases, limit).any(1))
    if not rows.size:
        return pattern
    # By [series, boundary].
    cases_before = np.pad(cases[rows].cumsum(1), ((0, 0), (1, 0)))
    ends = np.zeros(cases_before.shape, bool)
    ends[:, [0, *boundaries.fixed, -1]] = True
    for boundary in boundaries.wanted:
        here = cases_before[:, boundary]
        left = here - np.where(ends, cases_before, 0)[:, : boundary + 1].max(1)
        right = np.where(ends, cases_before, np.inf)[:, boundary:].min(1) - here
        ends[:, boundary] |= ~is_small(left, limit) & ~is_small(right, limit)
    # A block is numbered by its first period that has cases.
    for row, own in zip(rows, ends, strict=True):
        filled = np.flatnonzero(cases[row])
        _, first, stretch = np.unique(own.cumsum()[filled], return_index=True, return_inverse=True)
        pattern.block[row, filled] = filled[first][stretch]
    pattern.hidden[:] = is_small(pattern.block_cases(np.arange(len(cases))), limit)
    # Nothing is gained by joining cells that are never shown.
    pattern.block[pattern.hidden] = np.broadcast_to(periods, cases.shape)[pattern.hidden]
    return pattern
