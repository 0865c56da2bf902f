"""Which strata or score bands are withheld within each slice.

Covering each small one by itself can take far longer than the rest of a run. Bands are published by default and divide
every slice, so for them that is done only for everyone, the segments and the simple attributes. Any other attribute has
its bands in a period for all its subgroups, or for none. So have strata, where too many of them are sparse.
"""

from collections.abc import Callable

import numpy as np

from ...schemas.names import ALL
from ..cube.slices import Family, Slices
from ..stats.arrays import Array
from .divisions import nested, strata_pattern
from .pattern import Pattern, is_small
from .strict import cover_in_segments

# An attribute is simple if it lies within no other, and no more of its subgroups than this ever have a small band.
_MOST_SPARSE = 8
# Subgroups and strata, together, that ever have a small cell. The search takes seconds at 100, and minutes at 300.
_MOST_SEARCHED = 150
# From the periods of each window to what is withheld, by [slice, window, stratum or band].
Rule = Callable[[Array], Array]


def _can_be_searched(family: Family, cases: Array, limit: int) -> bool:
    small = is_small(cases[family.rows], limit)
    subgroups, strata = small.any((1, 2)).sum(), small.any((0, 1)).sum()
    return bool(subgroups + strata <= _MOST_SEARCHED)


def strata_rule(of_slices: Pattern, cases: Array, slices: Slices, overlaps: Array) -> Rule:
    """From cases by [slice, period, stratum]."""
    if not all(_can_be_searched(family, cases, of_slices.limit) for family in slices.families):
        return bands_rule(of_slices, cases, slices, overlaps)
    pattern, series = strata_pattern(of_slices, cases, slices, slices.families)
    return lambda windows: pattern.withholds(windows)[series].swapaxes(1, 2)


def bands_rule(of_slices: Pattern, cases: Array, slices: Slices, overlaps: Array) -> Rule:
    """From cases by [slice, period, band]."""
    limit, each_period = of_slices.limit, np.eye(cases.shape[1])
    has_small = is_small(cases, limit).max(-1)
    is_ever_shown = cases.sum((1, 2)) > limit
    holders = {family: list(nested(family, slices, overlaps, is_ever_shown)) for family in slices.families}

    def is_simple(family: Family) -> bool:
        stands_alone = family.is_plain and family.parent == slices.whole and not holders[family]
        is_dense = family.attribute == ALL or has_small[family.rows].any(1).sum() <= _MOST_SPARSE
        return stands_alone and is_dense and _can_be_searched(family, cases, limit)

    simple = [family for family in slices.families if is_simple(family)]
    pattern, series = strata_pattern(of_slices, cases, slices, simple)
    # By [slice, period]: the bands of that period alone cannot all be shown.
    covered = pattern.withholds(each_period)
    closed = has_small | covered[: len(slices)] | covered[series].any(1)

    others = [family for family in slices.families if family not in simple]
    for family in others:
        for holder, members in holders[family]:
            closed[members] |= is_small(cases[holder] - cases[members].sum(0), limit).any(-1)
    # All of an attribute's subgroups would give away each slice that is a sum of some of them.
    before = 0
    while closed.sum() > before:
        before = closed.sum()
        for family in others:
            related = [*family.rows, family.parent, *(holder for holder, _ in holders[family])]
            closed[family.rows] = closed[related].any(0)
        for family in slices.families_of(slices.whole):
            cover_in_segments(family, slices, cases, closed, limit)

    def withheld(windows: Array) -> Array:
        found = pattern.withholds(windows)[series].swapaxes(1, 2)
        for family in others:
            found[family.rows] = (closed[family.rows] @ windows.T > 0)[..., None]
        return found

    return withheld
