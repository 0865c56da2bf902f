"""One incident, from its opening to its recovery."""

from dataclasses import dataclass, field
from datetime import date

import numpy as np

from .record import RECOVERY_PERIODS

# These three were set by judgement; the alerts study measures the result.
# The log-likelihood ratio of "back at the baseline" over "still changed" that resolves an incident: 55 to 1.
_RECOVERED = 4
# The periods that open an alert overstate its size, so "still changed" is taken at this share of it.
_SHRINK = 0.7
# Scores may show a change this many periods after outcomes first do.
_ONSET_DOUBT = 2
# Part of a change remains if the quiet periods' mean is so many standard errors from 0: about its 95% interval.
_REMAINS_ERRORS = 2


@dataclass
class Incident:
    row: int
    # Positions in the timeline of the first and last periods that it concerns.
    first: int
    last: int
    opened: date
    # The metric whose return to the baseline resolves it, how far that metric is off, and over how many periods.
    lead: int
    offset: float
    affected_periods: int = 1
    # The metrics that showed it, and the rows of the other slices in which it showed.
    metrics: set[int] = field(default_factory=set)
    echoes: set[int] = field(default_factory=set)
    # The CUSUM of recovery, and the lead metric's offset in each period since that last stood at 0.
    recovery: float = 0
    quiet: list[float] = field(default_factory=list)
    resolved: date | None = None

    def covers(self, position: int) -> bool:
        return self.first - _ONSET_DOUBT <= position and (self.resolved is None or position <= self.last)

    def persists(self, position: int, offset: float, periods: int) -> None:
        """The change is still there at this position, at an offset that so many periods show. Recovery starts over."""
        self.last = position
        self.offset = offset
        self.affected_periods = periods
        self.recovery = 0
        self.quiet = []

    def recovers(self, position: int, seen: float, variance: float, matters: bool) -> bool:
        """Take in the lead metric's contrast in one more period, and say whether the incident is over.

        The CUSUM adds the normal log-likelihood ratio of a mean of 0 over a mean of the shrunken offset. It
        restarts whenever the periods look more changed than not.
        """
        if_changed = _SHRINK * self.offset
        log_ratio = ((seen - if_changed) ** 2 - seen**2) / (2 * variance)
        self.recovery = max(0, self.recovery + log_ratio)
        self.quiet.append(seen)

        periods = len(self.quiet)
        mean = float(np.mean(self.quiet))
        smaller_but_there = mean * np.sign(self.offset) > _REMAINS_ERRORS * np.sqrt(variance / periods)
        if matters and periods >= RECOVERY_PERIODS and smaller_but_there:
            self.persists(position, mean, periods)
        elif self.recovery == 0:
            affected = self.affected_periods + periods
            running_mean = self.offset + (mean - self.offset) * periods / affected
            self.persists(position, running_mean, affected)
        return len(self.quiet) >= RECOVERY_PERIODS and self.recovery >= _RECOVERED
