"""One of the user's limits, set against its figure in every slice and span of one version."""

from datetime import date

import numpy as np

from ...schemas.names import SPAN_LENGTHS, Status
from ...schemas.settings import Limit
from .limit_figures import Bounded
from .recovery import Look, Reading, Side, sides


class LimitCheck:
    """Arrays are by [slice, span]."""

    def __init__(self, limit: Limit, bounded: Bounded) -> None:
        self.limit = limit
        self.bounded = bounded
        self.cube = cube = bounded.table.cube
        self.spans = bounded.table.windows.spans
        bounds = {"at least": limit.min, "at most": limit.max}
        self.bounds = " and ".join(f"{words} {value:g}" for words, value in bounds.items() if value is not None)
        # The slices that the limit is for.
        self.rows = [
            row
            for row, one in enumerate(cube.slices)
            if bounded.applies[row] and limit.attribute in (None, one.attribute)
        ]
        low = -np.inf if limit.min is None else limit.min
        high = np.inf if limit.max is None else limit.max
        self.sides = np.where(bounded.can_be_judged, sides(bounded.figure, low, high), Side.UNKNOWN)

        # For each period from the baseline's last on whose data is in: the spans that end with it, the shortest first.
        timeline = cube.timeline
        ready = bounded.table.windows.status(bounded.outcomes) == Status.ok
        place = {(span.span, span.period): number for number, span in enumerate(self.spans)}
        _, baseline_last = timeline.baseline_ends
        self.spans_ending = {
            position: [place[name, start] for name in SPAN_LENGTHS]
            for position, start in enumerate(timeline.starts)
            if timeline.index[position] >= baseline_last
            and ("period", start) in place
            and ready[place["period", start]]
        }

    def dates(self, position: int) -> tuple[date, date]:
        """A period, and the latest complete one when it was judged."""
        period = self.cube.timeline.starts[position]
        return period, self.cube.timeline.judged_in(period, self.bounded.outcomes)

    def looks(self, row: int) -> list[Look]:
        """A period without the slice's cases, or their outcomes, says nothing new of it."""
        periods = self.cube.periods
        cases = periods.known[row].sum(-1) if self.bounded.outcomes else periods.cases[row]
        return [
            Look(*self.dates(position), [Reading(self.spans[n].first_period, self.sides[row, n], n) for n in spans])
            for position, spans in self.spans_ending.items()
            if cases[position]
        ]
