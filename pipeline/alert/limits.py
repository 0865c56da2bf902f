"""`limit` alerts: users' own bounds, judged on the interval."""

from collections.abc import Iterator
from datetime import date

import numpy as np

from ...schemas.metrics import IMPACT_RATIO, METRICS
from ...schemas.names import SPAN_LENGTHS, Status
from ...schemas.settings import Limit
from ..cube.figures import Figures
from ..stats.arrays import Array
from ..stats.intervals import Figure, ratio
from ..tables.metrics import spread_out
from ..tables.rows import TableRows
from .record import Alert, episodes


def limit_alerts(layout: TableRows, figures: Figures) -> Iterator[Alert]:
    for limit in layout.cube.settings.limit:
        yield from _alerts(layout, figures, limit)


def _figure(layout: TableRows, figures: Figures, limit: Limit) -> tuple[Figure, Array, Array]:
    """The figure by [slice, span], where it can be judged, and where it may be shown."""
    cube, name = layout.cube, "selection_rate" if limit.metric == IMPACT_RATIO else limit.metric
    figure, status = spread_out(layout, METRICS[name], figures.metrics.get(name))
    judged = np.isin(status, (Status.ok, Status.too_few)) & (layout.windows.status(METRICS[name].outcomes) == Status.ok)
    if figure.status is not None:
        judged &= figure.status == Status.ok
    shown = status == Status.ok
    if limit.metric == IMPACT_RATIO:
        if cube.settings.model.flag_is == "adverse":
            figure = Figure(1 - figure.value, 1 - figure.upper, 1 - figure.lower)
        figure, shown = ratio(figure, figure[cube.slices.reference]), shown & shown[cube.slices.reference]
        judged &= cube.slices.has_reference[:, None]
    return figure, judged & np.isfinite(figure.value), shown


def _alerts(layout: TableRows, figures: Figures, limit: Limit) -> Iterator[Alert]:
    cube, line, spans = layout.cube, layout.cube.timeline, layout.windows.spans
    figure, judged, shown = _figure(layout, figures, limit)
    metric = METRICS.get(limit.metric)
    low, high = -np.inf if limit.min is None else limit.min, np.inf if limit.max is None else limit.max
    broken = judged & ((figure.upper < low) | (figure.lower > high))
    outside = (figure.value < low) | (figure.value > high)
    place = {(span.span, span.period): number for number, span in enumerate(spans)}
    periods = [
        start
        for start, index in zip(line.starts, line.index, strict=True)
        if index >= line.baseline_ends[1] and ("period", start) in place
    ]
    columns = {start: [place[name, start] for name in SPAN_LENGTHS] for start in periods}
    bounds = " and ".join(
        f"{words} {value:g}" for words, value in (("at least", limit.min), ("at most", limit.max)) if value is not None
    )

    def breach(row: int, start: date) -> int | None:
        """The shortest span that breaks the limit, provided that no shorter one is back within it."""
        for column in columns[start]:
            if broken[row, column]:
                return column
            if not outside[row, column]:
                break
        return None

    def judgement(row: int, start: date) -> bool | None:
        latest = columns[start][0]
        if not judged[row, latest]:
            return None
        return True if breach(row, start) is not None else None if outside[row, latest] else False

    def when(start: date) -> date:
        return line.calendar.latest_complete(line.ledger.due(start)) if metric and metric.outcomes else start

    for row, one in enumerate(cube.slices):
        if limit.attribute not in (None, one.attribute) or not broken[row].any():
            continue
        for episode in episodes((start, when(start), judgement(row, start)) for start in periods):
            column = breach(row, episode.bad[-1]) or 0
            show = metric.show if metric else "{:.2f}".format
            value, lower, upper = (
                show(part[row, column]) if np.isfinite(part[row, column]) else "unbounded"
                for part in (figure.value, figure.lower, figure.upper)
            )
            label = metric.label if metric else f"the adverse impact ratio to {cube.slices[cube.slices.reference[row]]}"
            was = f"was {value} (95% interval {lower} to {upper}), outside" if shown[row, column] else "was outside"
            stretch = line.calendar.stretch(spans[column].first_period, spans[column].period)
            yield Alert(
                model=cube.settings.name,
                version=cube.version,
                kind="limit",
                topic=f"{limit.metric} {bounds}",
                severity=limit.severity,
                message=f"For {one} in {stretch}, {label} {was} the limit of {bounds}.",
                **one._asdict(),
                **episode.dates(),
            )
