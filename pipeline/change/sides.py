"""The two sides of a change: which version, and which of its periods. Periods are the calendar's numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from ...schemas.change import RecordedChange
from ...schemas.names import ALL, MOST_AFTER_A_CHANGE, MOST_BEFORE_A_CHANGE, Status
from ..alert.coverage import OutcomeCoverage
from ..alert.record import Alert
from ..alert.retirement import periods_in_use
from ..cube.cube import Cube
from ..cube.timeline import Span, Window
from ..stats.arrays import Array
from ..system.caching import cached_property
from .aim import is_named


def compared_versions(change: RecordedChange, cubes: Sequence[Cube]) -> Iterator[tuple[Cube, Cube]]:
    """Each version that runs after the change, following the one that it is set against."""
    calendar = cubes[0].timeline.calendar
    period = calendar.floor(change.date)
    in_use = {cube.version: periods_in_use(cube) for cube in cubes}
    periods = sorted({start for starts in in_use.values() for start in starts})
    last_before = max((start for start in periods if start < period), default=periods[0] if periods else period)
    first_after = min((start for start in periods if start > period), default=periods[-1] if periods else period)
    ran = [cube for cube in cubes if last_before in in_use[cube.version]]
    ran.sort(key=lambda cube: -in_use[cube.version][last_before])
    stopped = [cube for cube in ran if max(in_use[cube.version]) < first_after]

    def predecessor(new: Cube) -> Cube:
        if change.replaces is not None:
            return next(cube for cube in cubes if is_named(change.replaces, cube.version))
        if last_before not in in_use[new.version]:
            return (*stopped, *ran, new)[0]
        # A version that ran in the shadow takes over from an older one, but not the other way round.
        older = [cube for cube in stopped if min(in_use[cube.version]) < min(in_use[new.version])]
        return (*older, new)[0]

    named = [cube for cube in cubes if change.version is not None and is_named(change.version, cube.version)]
    running = [cube for cube in cubes if first_after in in_use[cube.version]]
    if first_after == period:
        # The period of the change holds the old version's last cases too.
        running = [cube for cube in running if last_before not in in_use[cube.version]] or running
    return ((predecessor(new), new) for new in named or running or cubes)


@dataclass(frozen=True, eq=False)
class Past:
    """The whole or one segment of a version, and what is known to have happened to it."""

    cube: Cube
    alerts: Sequence[Alert]

    @cached_property
    def changes(self) -> list[int]:
        calendar = self.cube.timeline.calendar
        return [calendar.index(change.date) for change in self.cube.settings.change]

    @cached_property
    def new_thresholds(self) -> list[tuple[int, int]]:
        """For each, the last period wholly before it and the first wholly after."""
        index = self.cube.timeline.calendar.index
        return [(index(day) - 1, index(day - timedelta(days=1)) + 1) for day, _ in self.cube.scoring.rule[1:]]

    @cached_property
    def steps(self) -> list[int]:
        """The periods at which a new state begins: after a change or a threshold, and where an alert begins or ends."""
        index, segment = self.cube.timeline.calendar.index, self.cube.slices.segment
        steps = [period + 1 for period in self.changes] + [first for _, first in self.new_thresholds]
        for alert in self.alerts:
            is_here = alert.version == self.cube.version and (segment == ALL or alert.segment in (ALL, segment))
            if is_here and alert.topic == "change":
                steps.append(index(alert.evidence_from))
                steps += [index(alert.evidence_to) + 1] if alert.resolved_period else []
        return sorted(set(steps))

    @cached_property
    def mixed(self) -> set[int]:
        """The periods that hold a change's date, or two thresholds."""
        return {*self.changes, *(last + 1 for last, first in self.new_thresholds if first - last > 1)}

    @cached_property
    def has_outcomes(self) -> Array:
        """By position: final, and complete enough to test."""
        return self.cube.timeline.final & OutcomeCoverage(self.cube).trusted

    def before(self, change: RecordedChange) -> "Side":
        """The state that the change met."""
        last = self.cube.timeline.calendar.index(change.date) - 1
        last -= last in self.mixed and last not in self.changes
        earlier = [step for step in self.steps if step <= last] + [last + 1] * (last in self.changes)
        return Side(self, range(max([last - MOST_BEFORE_A_CHANGE + 1, *earlier]), last + 1))

    def after(self, change: RecordedChange) -> "Side":
        first = self.cube.timeline.calendar.index(change.date) + 1
        first += first in self.mixed and first not in self.changes
        later = [period for period in self.changes if period >= first]
        later += [last + 1 for last, _ in self.new_thresholds if last >= first]
        return Side(self, range(first, min([first + MOST_AFTER_A_CHANGE, *later])))


@dataclass(frozen=True, eq=False)
class Side:
    past: Past
    # Those that it may take, whether or not they have come yet.
    periods: range

    def window(self, outcomes: bool) -> Window:
        timeline = self.past.cube.timeline
        inside = np.isin(timeline.index, self.periods) & ~timeline.external & timeline.complete
        return timeline.window(inside & self.past.has_outcomes if outcomes else inside)

    def waits(self, outcomes: bool) -> list[int]:
        """For each of its periods that is still awaited, how many more periods must end before it is in."""
        timeline = self.past.cube.timeline
        ledger, calendar = timeline.ledger, timeline.calendar
        unfinished = calendar.index(ledger.first_unfinished)
        in_use = periods_in_use(self.past.cube)
        goes_on = calendar.index(max(in_use, default=ledger.as_of)) >= calendar.index(ledger.periods[-1]) - 1
        waits = []
        for period in self.periods:
            start = calendar.start(period)
            is_pending = outcomes and start in in_use and not ledger.is_final(start)
            if is_pending or (period >= unfinished and goes_on):
                due = ledger.due(start) if outcomes else calendar.end(start)
                waits.append(max(calendar.index(due - timedelta(days=1)) - calendar.index(ledger.as_of) + 1, 1))
        return waits

    @cached_property
    def span(self) -> Span:
        start = self.past.cube.timeline.calendar.start
        last, first = start(self.periods.stop - 1), start(self.periods.start)
        return Span("all", last, first, self.window(False), self.window(True), self._status(False), self._status(True))

    def _status(self, outcomes: bool) -> Status:
        if self.window(outcomes):
            return Status.ok
        return Status.pending if self.waits(outcomes) else Status.no_data
