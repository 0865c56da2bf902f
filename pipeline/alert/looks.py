"""Which spans the alerts about a bound look at, and when."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...schemas.names import SPAN_LENGTHS
from ..cube.timeline import Timeline, Window
from ..stats.arrays import Array
from .recovery import Look, Reading


@dataclass(frozen=True)
class OutcomeSpans:
    """The baseline, then the spans that end with each later period whose outcomes can be judged."""

    timeline: Timeline
    # The baseline's is the first.
    windows: list[Window]
    # By the position of each of those periods: its spans' places among the windows, the shortest first.
    places: dict[int, list[int]]
    # Without it, the spans wait for no outcomes.
    outcomes: bool = True

    @classmethod
    def of(cls, timeline: Timeline, trusted: Array, outcomes: bool = True) -> "OutcomeSpans":
        usable = trusted & (timeline.final | (not outcomes)) & timeline.complete
        windows, places = [timeline.baseline], {}
        for position in timeline.window(usable & timeline.after):
            places[position] = list(range(len(windows), len(windows) + len(SPAN_LENGTHS)))
            windows += [timeline.window(usable & timeline.last(length, position)) for length in SPAN_LENGTHS.values()]
        return cls(timeline, windows, places, outcomes)

    def looks(self, sides: Array, has_cases: Array) -> Iterator[Look]:
        """From one slice's sides by window, and whether it has cases by period."""
        timeline, baseline = self.timeline, self.timeline.baseline_span
        judged = timeline.judged_in(baseline.period, self.outcomes and not timeline.external.any())
        yield Look(baseline.period, judged, [Reading(baseline.first_period, sides[0], 0)])
        for position, places in self.places.items():
            if has_cases[position]:
                period = timeline.starts[position]
                readings = [Reading(timeline.starts[self.windows[place][0]], sides[place], place) for place in places]
                yield Look(period, timeline.judged_in(period, self.outcomes), readings)

    def name(self, place: int) -> str:
        starts, window = self.timeline.starts, self.windows[place]
        return self.timeline.calendar.stretch(starts[window[0]], starts[window[-1]]) if place else "the baseline"
