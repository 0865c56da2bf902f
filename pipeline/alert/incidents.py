"""One incident, from its opening to its recovery."""

from dataclasses import dataclass, field
from datetime import date

import numpy as np

from ..cube.timeline import Timeline, Window
from ..stats.arrays import Array

# Scores may show a change this many periods after outcomes first do.
ONSET_DOUBT = 2


@dataclass(eq=False)
class Incident:
    row: int
    # Positions in the timeline of the first and last periods that it concerns.
    first: int
    last: int
    opened: date
    # The metric that shows it best, and whose return resolves it.
    lead: int
    # The periods that it was found against, if those are not the baseline.
    against: Window = ()
    # The metrics that showed it, and the rows of the other slices in which it showed.
    metrics: set[int] = field(default_factory=set)
    echoes: set[int] = field(default_factory=set)
    resolved: date | None = None
    # The first period at its full size, which is later than `first` if it began within a period.
    settled: int = 0

    def __post_init__(self) -> None:
        self.settled = self.first

    def periods(self, timeline: Timeline, among: Array | bool = True) -> Window:
        positions = np.arange(len(timeline.starts))
        return timeline.window((positions >= self.first) & (positions <= self.last) & among)

    def covers(self, position: int) -> bool:
        doubt = 0 if self.against else ONSET_DOUBT
        return self.first - doubt <= position and (self.resolved is None or position <= self.last)

    @property
    def changes(self) -> set[int]:
        """The positions at which its slice's figures took a step."""
        return {self.first, self.settled, *([self.last + 1] if self.resolved else [])}


def in_force(incidents: list[Incident], position: int) -> dict[int, Incident]:
    """By row: of the incidents that cover a period, the one that began last, unless it had not yet begun."""
    covering = [incident for incident in incidents if incident.covers(position)]
    covering.sort(key=lambda incident: incident.first if incident.first <= position else -incident.first)
    return {incident.row: incident for incident in covering}
