"""The rule for alerts about a figure and its bound: they open on a sure breach, and resolve only on sure recovery.

A figure that is merely back within its bound shows nothing: among few cases, one that never moved often is.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ..stats.arrays import Array
from ..stats.intervals import Figure
from .record import RECOVERY_PERIODS, Episode


class Side(IntEnum):
    """Where a figure lies. `SURELY` is said of its whole interval."""

    UNKNOWN = 0
    SURELY_WITHIN = 1
    WITHIN = 2
    OUTSIDE = 3
    SURELY_OUTSIDE = 4


def sides(figure: Figure, low: float, high: float) -> Array:
    """Of a figure's bounds. An end of its interval that is NaN is unbounded."""
    lower = np.where(np.isnan(figure.lower), -np.inf, figure.lower)
    upper = np.where(np.isnan(figure.upper), np.inf, figure.upper)
    conditions = {
        Side.UNKNOWN: ~np.isfinite(figure.value),
        Side.SURELY_OUTSIDE: (upper < low) | (lower > high),
        Side.OUTSIDE: (figure.value < low) | (figure.value > high),
        Side.SURELY_WITHIN: (lower >= low) & (upper <= high),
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

    @property
    def is_outside(self) -> bool:
        known = (reading.side for reading in self.readings if reading.side != Side.UNKNOWN)
        return next(known, Side.UNKNOWN) >= Side.OUTSIDE


def breaches(looks: Iterable[Look]) -> Iterator[tuple[Episode, Reading]]:
    """Each episode, with the span that last showed its breach.

    It resolves at the second look that is surely within, with none outside between them. Periods from before it
    opened cannot resolve it, and periods from before it resolved cannot open the next.
    """
    current: tuple[Episode, Reading] | None = None
    clear_since, recovered = date.min, 0
    for look in looks:
        if breach := look.sure(Side.SURELY_OUTSIDE, clear_since):
            current = current[0] if current else Episode(look.judged), breach
            current[0].bad.append(look.period)
        if look.is_outside:
            recovered = 0
        elif current and look.sure(Side.SURELY_WITHIN, current[0].bad[0]):
            recovered += 1
            if recovered == RECOVERY_PERIODS:
                current[0].resolved = look.judged
                yield current
                current, clear_since = None, look.period
    if current:
        yield current
