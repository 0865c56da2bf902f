"""`limit` alerts: users' own bounds, judged on the interval."""

from collections.abc import Iterator

import numpy as np

from ....schemas.names import Status
from ..limit_check import LimitCheck
from ..monitored import Monitored
from ..record import Alert
from ..recovery import Side, breaches


def find(monitored: Monitored) -> Iterator[Alert]:
    for version in monitored.versions:
        for check in version.limits:
            yield from _alerts(check)


def _alerts(check: LimitCheck) -> Iterator[Alert]:
    cube = check.cube
    for row in check.rows:
        if Side.SURELY_OUTSIDE not in check.sides[row]:
            continue
        for episode, breach in breaches(check.looks(row)):
            yield Alert(
                model=cube.settings.name,
                version=cube.version,
                kind="limit",
                topic=f"{check.limit.metric} {check.bounds}",
                attribute=cube.slices[row].attribute,
                subgroup=cube.slices[row].subgroup,
                severity=check.limit.severity,
                message=_message(check, row, breach.place),
                resolution=episode.resolved and "Later periods are clearly within the limit.",
                **episode.dates(),
            )


def _message(check: LimitCheck, row: int, span: int) -> str:
    slices = check.cube.slices

    def show(value: float) -> str:
        if not np.isfinite(value):
            return "unbounded"
        return f"{value:.2f}" if check.is_ratio else check.metric.show(value)

    was = "was"
    if check.status[row, span] == Status.ok:
        figure = check.figure
        interval = f"{show(figure.lower[row, span])} to {show(figure.upper[row, span])}"
        was = f"was {show(figure.value[row, span])} (95% interval {interval}),"
    label = f"{check.label} to {slices[slices.reference[row]]}" if check.is_ratio else check.label
    stretch = check.cube.timeline.calendar.stretch(check.spans[span].first_period, check.spans[span].period)
    return f"For {slices[row]} in {stretch}, {label} {was} outside the limit of {check.bounds}."
