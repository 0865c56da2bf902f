"""`limit` alerts: users' own bounds, judged on the interval."""

from collections.abc import Iterator
from datetime import date

import numpy as np

from ....schemas.metrics import IMPACT_RATIO, METRICS
from ....schemas.names import SPAN_LENGTHS, Status
from ....schemas.settings import Limit
from ...cube.figures import Figures
from ...stats.intervals import Figure, ratio
from ...tables.metrics import spread_out
from ...tables.rows import TableRows
from ..monitored import Monitored
from ..record import Alert, episodes


def find(monitored: Monitored) -> Iterator[Alert]:
    for version in monitored.versions:
        cube = version.cube
        table_rows = TableRows(cube, cube.timeline.spans, also=cube.timeline.compared_spans)
        for limit in cube.settings.limit:
            yield from _alerts(_LimitCheck(table_rows, version.figures, limit))


class _LimitCheck:
    """One limit, set against its figure. Arrays are by [slice, span]."""

    def __init__(self, table_rows: TableRows, figures: Figures, limit: Limit) -> None:
        self.cube = cube = table_rows.cube
        self.limit = limit
        self.spans = table_rows.windows.spans
        self.is_ratio = limit.metric == IMPACT_RATIO
        # The metric that is bounded, or whose ratio is.
        self.metric = metric = METRICS["selection_rate" if self.is_ratio else limit.metric]

        figure, status = spread_out(table_rows, metric, figures.metrics.get(metric.name))
        self.shown = status == Status.ok
        # A figure that is withheld is still judged, unless the alert alone would tell what happened to a few people.
        handful = table_rows.by_span(
            cube.gate.is_a_handful(table_rows.windows.windows, metric.outcomes), metric.outcomes
        )
        self.judged = np.isin(status, (Status.ok, Status.withheld)) & ~handful
        self.judged &= table_rows.windows.status(metric.outcomes) == Status.ok
        if figure.status is not None:
            self.judged &= figure.status == Status.ok
        if self.is_ratio:
            favoured = _complement(figure) if cube.settings.model.flag_is == "adverse" else figure
            figure = ratio(favoured, favoured[cube.slices.reference])
            self.shown &= self.shown[cube.slices.reference]
            self.judged &= cube.slices.has_reference[:, None] & ~handful[cube.slices.reference]
        self.judged &= np.isfinite(figure.value)
        self.figure = figure

        low = -np.inf if limit.min is None else limit.min
        high = np.inf if limit.max is None else limit.max
        self.outside = (figure.value < low) | (figure.value > high)
        self.broken = self.judged & ((figure.upper < low) | (figure.lower > high))

        # For each period from the baseline's last on: the spans that end with it, the shortest first.
        timeline = cube.timeline
        place = {(span.span, span.period): number for number, span in enumerate(self.spans)}
        _, baseline_last = timeline.baseline_ends
        self.spans_ending = {
            start: [place[name, start] for name in SPAN_LENGTHS]
            for start, index in zip(timeline.starts, timeline.index, strict=True)
            if index >= baseline_last and ("period", start) in place
        }

    def breach(self, row: int, period: date) -> int | None:
        """The shortest span that breaks the limit, provided that no shorter one is back within it."""
        for span in self.spans_ending[period]:
            if self.broken[row, span]:
                return span
            if not self.outside[row, span]:
                break
        return None

    def is_bad(self, row: int, period: date) -> bool | None:
        """None is no judgement: there is no figure, or it is outside the limit but not surely so."""
        period_alone = self.spans_ending[period][0]
        if not self.judged[row, period_alone]:
            return None
        if self.breach(row, period) is not None:
            return True
        return None if self.outside[row, period_alone] else False

    def judged_in(self, period: date) -> date:
        timeline = self.cube.timeline
        return timeline.calendar.latest_complete(timeline.ledger.due(period)) if self.metric.outcomes else period


def _complement(rate: Figure) -> Figure:
    return Figure(1 - rate.value, 1 - rate.upper, 1 - rate.lower)


def _alerts(check: _LimitCheck) -> Iterator[Alert]:
    cube = check.cube
    limit = check.limit
    for row, one in enumerate(cube.slices):
        if limit.attribute not in (None, one.attribute) or not check.broken[row].any():
            continue
        judgements = [(period, check.judged_in(period), check.is_bad(row, period)) for period in check.spans_ending]
        for episode in episodes(judgements):
            span = check.breach(row, episode.bad[-1])
            assert span is not None, "A period is bad only by a breach."
            yield Alert(
                model=cube.settings.name,
                version=cube.version,
                kind="limit",
                topic=f"{limit.metric} {_bounds(limit)}",
                attribute=one.attribute,
                subgroup=one.subgroup,
                severity=limit.severity,
                message=_message(check, row, span),
                **episode.dates(),
            )


def _bounds(limit: Limit) -> str:
    bounds = {"at least": limit.min, "at most": limit.max}
    return " and ".join(f"{words} {value:g}" for words, value in bounds.items() if value is not None)


def _message(check: _LimitCheck, row: int, span: int) -> str:
    slices = check.cube.slices

    def show(value: float) -> str:
        if not np.isfinite(value):
            return "unbounded"
        return f"{value:.2f}" if check.is_ratio else check.metric.show(value)

    was = "was"
    if check.shown[row, span]:
        figure = check.figure
        interval = f"{show(figure.lower[row, span])} to {show(figure.upper[row, span])}"
        was = f"was {show(figure.value[row, span])} (95% interval {interval}),"
    label = f"the adverse impact ratio to {slices[slices.reference[row]]}" if check.is_ratio else check.metric.label
    stretch = check.cube.timeline.calendar.stretch(check.spans[span].first_period, check.spans[span].period)
    return f"For {slices[row]} in {stretch}, {label} {was} outside the limit of {_bounds(check.limit)}."
