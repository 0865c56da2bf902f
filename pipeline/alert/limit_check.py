"""One of the user's limits, set against its figure in every slice and span of one version."""

from datetime import date

import numpy as np

from ...schemas.metrics import IMPACT_RATIO, METRICS
from ...schemas.names import SPAN_LENGTHS, Status
from ...schemas.settings import Limit
from ..cube.figures import Figures
from ..stats.intervals import Figure, ratio
from ..tables.metrics import spread_out
from ..tables.rows import TableRows, first_of, where
from .looks import judged_in
from .recovery import Look, Reading, Side, sides


class LimitCheck:
    """Arrays are by [slice, span]."""

    def __init__(self, table_rows: TableRows, figures: Figures, limit: Limit) -> None:
        self.cube = cube = table_rows.cube
        self.limit = limit
        self.spans = table_rows.windows.spans
        self.is_ratio = limit.metric == IMPACT_RATIO
        # The metric that is bounded, or whose ratio is.
        self.metric = metric = METRICS["selection_rate" if self.is_ratio else limit.metric]
        self.label = "the adverse impact ratio" if self.is_ratio else metric.label
        bounds = {"at least": limit.min, "at most": limit.max}
        self.bounds = " and ".join(f"{words} {value:g}" for words, value in bounds.items() if value is not None)

        slices = cube.slices
        has_figure = slices.has_reference if self.is_ratio else ~(slices.is_total & bool(metric.adjusts))
        # The slices that the limit is for.
        self.rows = [
            row for row, one in enumerate(slices) if has_figure[row] and limit.attribute in (None, one.attribute)
        ]

        figure, status = spread_out(table_rows, metric, figures.metrics.get(metric.name))
        ready = table_rows.windows.status(metric.outcomes) == Status.ok
        # A figure that is withheld is still judged, unless the alert alone would tell what happened to a few people.
        handful = cube.gate.is_a_handful(table_rows.windows.windows, metric.outcomes)
        judged = np.isin(status, (Status.ok, Status.withheld)) & ready & ~table_rows.by_span(handful, metric.outcomes)
        if figure.status is not None:
            judged &= figure.status == Status.ok
        if self.is_ratio:
            favoured = _complement(figure) if cube.settings.model.flag_is == "adverse" else figure
            figure = ratio(favoured, favoured[slices.reference])
            status = first_of(status, status[slices.reference], where(np.isnan(figure.value), Status.undefined))
            judged &= judged[slices.reference]
        self.figure = figure
        # As the tables would publish it.
        self.status = status
        low = -np.inf if limit.min is None else limit.min
        high = np.inf if limit.max is None else limit.max
        self.sides = np.where(judged, sides(figure, low, high), Side.UNKNOWN)

        # For each period from the baseline's last on whose data is in: the spans that end with it, the shortest first.
        timeline = cube.timeline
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
        return period, judged_in(self.cube.timeline, period, self.metric.outcomes)

    def looks(self, row: int) -> list[Look]:
        """A period without the slice's cases, or their outcomes, says nothing new of it."""
        periods = self.cube.periods
        cases = periods.known[row].sum(-1) if self.metric.outcomes else periods.cases[row]
        return [
            Look(*self.dates(position), [Reading(self.spans[n].first_period, self.sides[row, n], n) for n in spans])
            for position, spans in self.spans_ending.items()
            if cases[position]
        ]


def _complement(rate: Figure) -> Figure:
    return Figure(1 - rate.value, 1 - rate.upper, 1 - rate.lower)
