"""The rule for alerts about a figure and its bound: they open on a sure breach, and resolve only on sure recovery.

A figure that is merely back within its bound shows nothing: among few cases, one that never moved often is.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ...schemas.names import RECOVERY_PERIODS
from ..stats.arrays import Array
from ..stats.intervals import Figure, Z
from .record import Episode

# From a 95% interval to about the 99% one. An open alert is asked every period whether it has recovered, and at 95%
# some 3% of lasting breaches among 150 cases a month resolved within three years.
_STRETCH = 2.576 / Z


class Side(IntEnum):
    """Where a figure lies. `SURELY` is said of its whole interval."""

    UNKNOWN = 0
    SURELY_WITHIN = 1
    WITHIN = 2
    OUTSIDE = 3
    SURELY_OUTSIDE = 4


def sides(figure: Figure, low: float, high: float) -> Array:
    """Of a figure's bounds. An end of its interval that is NaN is unbounded."""
    value = figure.value
    lower = np.where(np.isnan(figure.lower), -np.inf, figure.lower)
    upper = np.where(np.isnan(figure.upper), np.inf, figure.upper)
    conditions = {
        Side.UNKNOWN: ~np.isfinite(value),
        Side.SURELY_OUTSIDE: (upper < low) | (lower > high),
        Side.OUTSIDE: (value < low) | (value > high),
        Side.SURELY_WITHIN: (value - _STRETCH * (value - lower) >= low) & (value + _STRETCH * (upper - value) <= high),
    }
    return np.select(list(conditions.values()), list(conditions), Side.WITHIN)


class Reading(NamedTuple):
    """One span: its first period, its side, and its place among the caller's."""

    first: date
    side: int
    place: int


@dataclass(frozen=True)
class Look:
    """A period with new data, the latest complete one when it was judged, and its spans, the shortest first."""

    period: date
    judged: date
    readings: Sequence[Reading]

    def sure(self, side: Side, since: date) -> Reading | None:
        """The shortest span from `since` on that is surely on a side, if no shorter one lies on the other."""
        for reading in self.readings:
            if reading.side == Side.UNKNOWN:
                continue
            if reading.first < since or (reading.side >= Side.OUTSIDE) != (side >= Side.OUTSIDE):
                break
            if reading.side == side:
                return reading
        return None


def breaches(looks: Iterable[Look]) -> Iterator[tuple[Episode, Reading]]:
    """Each episode, with the span that last showed its breach.

    It resolves at the second look in a row that is surely within. Periods from before it
    opened cannot resolve it, and periods from before it resolved cannot open the next.
    """
    current: tuple[Episode, Reading] | None = None
    clear_since, recovered = date.min, 0
    for look in looks:
        if breach := look.sure(Side.SURELY_OUTSIDE, clear_since):
            current = current[0] if current else Episode(look.judged), breach
            current[0].bad.append(look.period)
        if current and look.sure(Side.SURELY_WITHIN, current[0].bad[0]):
            recovered += 1
            if recovered == RECOVERY_PERIODS:
                current[0].resolved = look.judged
                yield current
                current, clear_since = None, look.period
        else:
            recovered = 0
    if current:
        yield current
