"""The breaks of one version's inputs, from their onset to their repair: one for each cause.

Each period is judged on itself and those just before it, so a backfill finds what month-by-month runs found.
"""

from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

import numpy as np

from ...schemas.names import RECOVERY_PERIODS
from ..cube.timeline import Window
from ..stats.arrays import Array
from .facts import AFFECTED
from .inputs import Inputs
from .verdicts import LENGTHS, Sign, Verdicts, judge

# A period shows a break, or still does, with this share of its size.
_STILL = 0.5
# A break was there for all of its first period if that has this share of its size in the second.
_IN_FULL = 0.95
# A period can show a repair only if the break would stand out in it by this much chi-square.
_WOULD_SHOW = 10
# A break has spread, which is a further one, if it shows this many times as strongly in another slice.
_SPREAD = 2
# Incomes, ages and what predicts an outcome all creep with the years, and have not broken.
_MUST_BE_SUDDEN = (Sign.shifted, Sign.out_of_range, Sign.no_link)


class Fault(NamedTuple):
    """One input's number, how it is broken, and to what extent."""

    input: int
    sign: Sign
    extent: float


@dataclass(eq=False)
class Break:
    # The inputs that broke together, the suspect first, and the slice in which that shows most.
    faults: list[Fault]
    row: int
    # Positions in the timeline of the periods that show it.
    periods: list[int]
    opened: date
    resolved: date | None = None
    # The slices most of whose cases it affects as much.
    rows: list[int] = field(default_factory=list)
    good_in_a_row: int = 0
    began_within_a_period: bool = False

    @property
    def first(self) -> int:
        return self.periods[0]

    @property
    def last(self) -> int:
        return self.periods[-1]

    @property
    def inputs(self) -> list[int]:
        return [fault.input for fault in self.faults]

    @property
    def input(self) -> int:
        return self.faults[0].input

    @property
    def sign(self) -> Sign:
        return self.faults[0].sign


def find_breaks(inputs: Inputs) -> list[Break]:
    timeline = inputs.timeline
    positions = timeline.window(timeline.after & timeline.complete)
    if not (inputs.counts and timeline.baseline and positions):
        return []
    windows = [timeline.window(timeline.after & timeline.last(n, at)) for at in positions for n in LENGTHS]
    replay = _Replay(inputs, list(dict.fromkeys(windows)))
    for step, position in enumerate(positions):
        replay.take(position, windows[step * len(LENGTHS) : (step + 1) * len(LENGTHS)], positions[:step])
    for one in replay.breaks:
        one.began_within_a_period = replay.grew_after_its_first_period(one)
    return replay.breaks


class _Replay:
    def __init__(self, inputs: Inputs, windows: list[Window]) -> None:
        self.timeline = inputs.timeline
        self.inputs = inputs
        self.verdicts: Verdicts = judge(inputs, windows)
        self.place = {window: number for number, window in enumerate(windows)}
        self.breaks: list[Break] = []

    def take(self, position: int, windows: list[Window], earlier: Window) -> None:
        for one in self._open():
            self._follow(one, position)
        for window in dict.fromkeys(windows):
            verdicts, place = self.verdicts, self.place[window]
            strength = np.where(verdicts.sign[:, place] > 0, verdicts.strength[:, place], 0)
            rows = strength.argmax(0)
            broken = np.flatnonzero(strength.any(0))
            for number in sorted(broken.tolist(), key=lambda n: -verdicts.harm[rows[n], place, n]):
                self._consider(number, int(rows[number]), window, earlier)

    def grew_after_its_first_period(self, one: Break) -> bool:
        sizes = [self._extent(one.sign, one.row, position, one.input) for position in one.periods[:2]]
        return sizes[0] < _IN_FULL * sizes[-1]

    def _open(self) -> list[Break]:
        return [one for one in self.breaks if not one.resolved]

    def _extent(self, sign: Sign, row: int, position: int, number: int) -> float:
        return float(self.verdicts.extent[sign][row, self.place[position,], number])

    def _judged_in(self, sign: Sign, position: int) -> date:
        return self.timeline.judged_in(self.timeline.starts[position], outcomes=sign == Sign.no_link)

    def _follow(self, one: Break, position: int) -> None:
        if one.sign == Sign.no_link and not self.inputs.has_outcomes([(position,)]).item():
            return
        cases = self.verdicts.size[one.row, self.place[position,], one.input]
        if any(self._extent(sign, one.row, position, number) >= _STILL * extent for number, sign, extent in one.faults):
            one.periods.append(position)
            one.good_in_a_row = 0
        elif cases * one.faults[0].extent ** 2 >= _WOULD_SHOW:
            one.good_in_a_row += 1
            if one.good_in_a_row == RECOVERY_PERIODS:
                one.resolved = self._judged_in(one.sign, position)

    def _consider(self, number: int, row: int, window: Window, earlier: Window) -> None:
        verdicts, place = self.verdicts, self.place[window]
        sign = Sign(verdicts.sign[row, place, number])
        strength = verdicts.strength[:, place, number]
        known = [one for one in self._open() if number in one.inputs]
        if any(row in one.rows or _SPREAD * strength[one.row] >= strength[row] for one in known):
            return
        size = max(self._extent(sign, row, position, number) for position in window)
        showing = [position for position in window if self._extent(sign, row, position, number) >= _STILL * size]
        if window[-1] not in showing or size < AFFECTED:
            return
        if sign in _MUST_BE_SUDDEN and self._crept(sign, row, number, size, [p for p in earlier if p < showing[0]]):
            return
        rows = _about_as_much(verdicts.extent[sign][:, place, number], row)
        for one in self._open():
            if (
                one.first == showing[0]
                and row in one.rows
                and one.row in rows
                and (one.sign == Sign.absent) == (sign == Sign.absent)
            ):
                one.faults.append(Fault(number, sign, size))
                return
        self.breaks.append(
            Break([Fault(number, sign, size)], row, showing, self._judged_in(sign, window[-1]), rows=rows)
        )

    def _crept(self, sign: Sign, row: int, number: int, size: float, before: list[int]) -> bool:
        """Whether half of it was there before its onset. The period just before may hold the start of a break."""
        if len(before) < 2:
            return False
        timeline = self.timeline
        window = timeline.window(timeline.after & timeline.last(LENGTHS[-1], before[-2]))
        return bool(self.verdicts.extent[sign][row, self.place[window], number] >= _STILL * size)


def _about_as_much(sizes: Array, row: int) -> list[int]:
    return np.flatnonzero(sizes >= 0.75 * sizes[row]).tolist()
