"""`limit` alerts: users' own bounds, judged on the interval."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from ....schemas.metrics import PSI
from ....schemas.names import ALL, Status
from ...cube.slices import Slice
from ..about import alert_about, echoes_listed
from ..culprit import family_of
from ..limit_check import LimitCheck
from ..monitored import Monitored
from ..record import Alert
from ..recovery import Side, breaches


def find(monitored: Monitored) -> Iterator[Alert]:
    for version in monitored.versions:
        # Each figure's checks: the whole's, and then any segments'.
        by_figure: dict[tuple[int, str], list[LimitCheck]] = defaultdict(list)
        for part in version.published:
            for number, checks in enumerate(part.limits):
                for check in checks:
                    by_figure[number, check.bounded.name].append(check)
        for whole, *segments in by_figure.values():
            told = _told_once(whole, segments)
            yield from _with_subgroups_as_echoes(told) if whole.limit.metric == PSI else (one.alert for one in told)


class _Broken(NamedTuple):
    alert: Alert
    check: LimitCheck
    row: int
    # The span that shows it.
    span: int


def _told_once(whole: LimitCheck, segments: list[LimitCheck]) -> list[_Broken]:
    """A limit that the whole and most segments break is the whole's alert, which names the segments."""
    of_whole = list(_alerts(whole))
    of_segments = []
    for broken in chain.from_iterable(map(_alerts, segments)):
        alert = broken.alert
        telling = next((other.alert for other in of_whole if _spans_it(other.alert, alert)), None)
        one = Slice(alert.attribute, alert.subgroup, alert.segment)
        if telling and _most_are_outside(segments, one, broken.span):
            telling.echoes = "; ".join(filter(None, [telling.echoes, str(one)]))
        else:
            of_segments.append(broken)
    return of_whole + of_segments


def _with_subgroups_as_echoes(told: list[_Broken]) -> list[Alert]:
    """A drift in everyone and in most of a column's subgroups is one change, and everyone's alert names them."""
    left = [one for one in told if one.alert.attribute != ALL]
    totals = [one for one in told if one.alert.attribute == ALL]
    for total in totals:
        echoes = [one for one in left if _echoes(one, total)]
        left = [one for one in left if not _echoes(one, total)]
        names = echoes_listed([str(one.check.cube.slices[one.row]) for one in echoes])
        total.alert.echoes = "; ".join(filter(None, [total.alert.echoes, names])) or None
    return [one.alert for one in (*totals, *left)]


def _echoes(one: _Broken, total: _Broken) -> bool:
    if one.check is not total.check or not total.alert.is_open_throughout(one.alert):
        return False
    family = family_of(one.check.cube.slices, one.row)
    return _mostly_outside(one.check.sides[family, one.span].tolist())


def _spans_it(other: Alert, alert: Alert) -> bool:
    return (other.attribute, other.subgroup) == (alert.attribute, alert.subgroup) and other.is_open_throughout(alert)


def _most_are_outside(segments: list[LimitCheck], one: Slice, span: int) -> bool:
    """Of the segments in which that subgroup can be judged, whether surely or not."""
    sides = [
        check.sides[row, span] for check in segments for row in check.rows if check.cube.slices[row][:2] == one[:2]
    ]
    return _mostly_outside(sides)


def _mostly_outside(sides: list[int]) -> bool:
    outside = sum(side >= Side.OUTSIDE for side in sides)
    return bool(2 * outside > sum(side != Side.UNKNOWN for side in sides))


def _alerts(check: LimitCheck) -> Iterator[_Broken]:
    cube = check.cube
    for row in check.rows:
        if Side.SURELY_OUTSIDE not in check.sides[row]:
            continue
        for episode, breach in breaches(check.looks(row)):
            alert = alert_about(
                cube,
                row,
                "limit",
                f"{check.bounded.name} {check.bounds}",
                severity=check.limit.severity,
                message=_message(check, row, _to_tell(check, row, breach.place)),
                resolution=episode.resolved and "Later periods are clearly within the limit.",
                **episode.dates(),
            )
            yield _Broken(alert, check, row, breach.place)


def _to_tell(check: LimitCheck, row: int, span: int) -> int:
    """Where the span's figure is withheld, a longer one may show the same breach."""
    (spans,) = (spans for spans in check.spans_ending.values() if span in spans)
    is_told = (check.sides[row] == Side.SURELY_OUTSIDE) & (check.bounded.status[row] == Status.ok)
    return next((longer for longer in spans[spans.index(span) :] if is_told[longer]), span)


def _message(check: LimitCheck, row: int, span: int) -> str:
    slices, bounded = check.cube.slices, check.bounded

    def show(value: float) -> str:
        return bounded.show(value) if np.isfinite(value) else "unbounded"

    was = "was"
    if bounded.status[row, span] == Status.ok:
        figure = bounded.figure
        interval = f"{show(figure.lower[row, span])} to {show(figure.upper[row, span])}"
        was = f"was {show(figure.value[row, span])} (95% interval {interval}),"
    label = bounded.label + _compared_with(check, row, span)
    stretch = check.cube.timeline.calendar.stretch(check.spans[span].first_period, check.spans[span].period)
    return f"For {slices[row]} in {stretch}, {label}{bounded.where} {was} outside the limit of {check.bounds}."


def _compared_with(check: LimitCheck, row: int, span: int) -> str:
    """The most favoured subgroup is named only where the tables show it."""
    slices, bounded = check.cube.slices, check.bounded
    if bounded.relative_to == "reference":
        return f" to {slices[slices.reference[row]].who}"
    if bounded.relative_to == "best" and bounded.status[row, span] == Status.ok:
        family = family_of(slices, row)
        figure = bounded.figure[family, span]
        is_best = (figure.value == 1) & (figure.upper == 1) & (bounded.status[family, span] == Status.ok)
        return f" ({slices[family[is_best][0]].who})"
    return ""
