"""The rules of `data` alerts that look inside one version's slices.

A rule is a function from a version that has a baseline to its alerts, listed in `SLICE_RULES`. It marks
the bad periods of a slice, `episodes_in` joins them into runs, and `data_alert` gives each run its message.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from ..cube.cube import Cube
from ..cube.slices import in_segment
from ..present.passage import first_few
from ..stats.arrays import NEGATIVE, POSITIVE, UNKNOWN, Array, normalised
from ..stats.chance import SURE
from .about import alert_about
from .coverage import shortfall_z
from .monitored import MonitoredVersion
from .record import Alert, Episode, episodes

ABSENT_INPUT = "absent_input"

# These are round figures, set by no study.
# A subgroup is sizeable with this share of its parent's cases, and so many of them.
_SIZEABLE_SHARE = 0.02
SIZEABLE_CASES = 20
# It has "few or none" where its share is smaller by this factor.
FEW_OR_NONE = 10
# A class is missed where so many were expected: a Poisson count of that mean is 0 once in 22,000 times.
_EXPECTED_CASES = 10
# With under this share of the expected, it is the parent that lacks the class.
_SCARCE_SHARE = 0.25
# Coverage has caught up only under this z. Between it and `SURE` there is no judgement, so alerts do not flap.
_CAUGHT_UP = SURE / 2


def new_subgroup(version: MonitoredVersion) -> Iterator[Alert]:
    cube = version.cube
    baseline_cases, before, now = _shares(cube)
    expected_in_baseline = now * baseline_cases[cube.slices.parent]
    enough_cases = np.minimum(cube.periods.as_cases.cases, expected_in_baseline) >= SIZEABLE_CASES
    is_new = (now >= _SIZEABLE_SHARE) & (before < now / FEW_OR_NONE) & enough_cases
    is_new = _on_one_level(cube, is_new, before < now / FEW_OR_NONE)
    for row in _plain_subgroups(cube):
        for episode in episodes_in(cube, is_new[row], _shares_comparable(cube, row), outcomes=False):
            message = (
                f"{cube.slices[row]} has a sizeable share of the cases in {stretch_of(cube, episode)}, "
                "but the baseline has few or none to compare it with."
            )
            yield data_alert(cube, "new_subgroup", row, episode, message)


def vanished_subgroup(version: MonitoredVersion) -> Iterator[Alert]:
    cube = version.cube
    _, before, now = _shares(cube)
    expected_now = before * cube.each_period.cases[cube.slices.parent]
    is_gone = (before >= _SIZEABLE_SHARE) & (now < before / FEW_OR_NONE) & (expected_now >= SIZEABLE_CASES)
    is_gone = _on_one_level(cube, is_gone, now < before / FEW_OR_NONE)
    for row in _plain_subgroups(cube):
        for episode in episodes_in(cube, is_gone[row], _shares_comparable(cube, row), outcomes=False):
            message = (
                f"{cube.slices[row]} had a sizeable share of the baseline's cases, "
                f"but has few or none in {stretch_of(cube, episode)}."
            )
            yield data_alert(cube, "vanished_subgroup", row, episode, message)


def absent_input(version: MonitoredVersion) -> Iterator[Alert]:
    """One alert for the columns that left together."""
    cube, whole = version.cube, version.cube.slices.whole
    by_periods: dict[bytes, list[str]] = defaultdict(list)
    for counts in cube.inputs.counts:
        by_periods[(counts.absent[whole] > 0).tobytes()].append(counts.layout.name)
    for periods, names in by_periods.items():
        for episode in episodes_in(cube, np.frombuffer(periods, bool), cube.timeline.after, outcomes=False):
            message = (
                f"The source lacks the {'inputs' if names[1:] else 'input'} {first_few(names)} for rows of "
                f"{stretch_of(cube, episode)}. Check the export, or change `columns.inputs`."
            )
            yield data_alert(cube, f"{ABSENT_INPUT} {names[0]}", whole, episode, message)


def _shares(cube: Cube) -> tuple[Array, Array, Array]:
    """The baseline's cases and their share of the parent's, by [slice, 1], and that share by [slice, period]."""
    cases = cube.periods.cases
    baseline_cases = cases[:, list(cube.timeline.baseline)].sum(1, keepdims=True)
    parent = cube.slices.parent
    worth = cube.each_period.cases[:, list(cube.timeline.baseline)].sum(1, keepdims=True)
    return worth, baseline_cases / baseline_cases[parent], cases / cases[parent]


def _shares_comparable(cube: Cube, row: int) -> Array:
    """By period: after the baseline, with the slice's attribute counted in both."""
    counted = cube.counted[row]
    return cube.timeline.after & counted & counted[list(cube.timeline.baseline)].all()


def outcome_coverage(version: MonitoredVersion) -> Iterator[Alert]:
    """A subgroup with fewer outcomes than its siblings, or the whole feed with fewer than in the baseline."""
    cube = version.cube
    coverage = version.coverage
    timeline = cube.timeline

    # By [slice, period].
    z = np.zeros(coverage.seen.shape)
    for family in cube.slices.families:
        if family.is_plain and not cube.slices.repeats_segment[family.rows].any():
            seen = coverage.seen[family.rows]
            cases = coverage.could_be_seen[family.rows]
            z[family.rows] = shortfall_z(seen, cases, seen.sum(0) - seen, cases.sum(0) - cases)
    # A gap in one subgroup shows in those that overlap it, so each period names only its clearest.
    z[cube.gate.is_a_handful(timeline.each_period, outcomes=False)] = 0
    lags = (z >= SURE) & (z == z.max(0))
    judged = (lags | (z < _CAUGHT_UP)) & (coverage.could_be_seen > 0) & (timeline.after | timeline.in_baseline)
    for row in np.flatnonzero(lags.any(1)).tolist():
        for episode in episodes_in(cube, lags[row], judged[row], outcomes=True):
            whose = in_segment(cube.slices[row].segment) if cube.slices.is_segment[row] else f" with {cube.slices[row]}"
            message = (
                f"In {_latest_period(cube, episode)}, {_latest_coverage(version, row, episode)} of the cases"
                f"{whose} have an outcome. The others have more, so their figures may not be comparable."
            )
            yield data_alert(cube, "outcome_coverage", row, episode, message)

    whole = cube.slices.whole
    put_on_a_subgroup = lags.any(0) & coverage.trusted
    feed_judged = timeline.after & timeline.baseline_final & ~put_on_a_subgroup
    for episode in episodes_in(cube, coverage.fell, feed_judged, outcomes=True):
        message = (
            f"In {_latest_period(cube, episode)}, {_latest_coverage(version, whole, episode)} of the cases have an "
            f"outcome, against {coverage.usual:.0%} in the baseline."
        )
        yield data_alert(cube, "outcome_coverage", whole, episode, message)


def _latest_period(cube: Cube, episode: Episode) -> str:
    first, last = map(cube.timeline.calendar.name, (episode.bad[0], episode.bad[-1]))
    return last if first == last else f"{last}, the last of {len(episode.bad)} such periods from {first}"


def _latest_coverage(version: MonitoredVersion, row: int, episode: Episode) -> str:
    position = version.cube.timeline.starts.index(episode.bad[-1])
    if version.cube.gate.withholds([(position,)], outcomes=True)[row].any():
        return "too few"
    return f"{np.nan_to_num(version.coverage.share[row, position]):.0%}"


def absent_class(version: MonitoredVersion) -> Iterator[Alert]:
    """No positives, or no negatives, where the baseline's prevalence leads one to expect a good many."""
    cube = version.cube
    slices = cube.slices
    timeline = cube.timeline
    # By [slice, period, class].
    found = cube.each_period.classes[..., :UNKNOWN]
    usual_shares = normalised(found[:, list(timeline.baseline)].sum(1, keepdims=True))
    expected = found.sum(-1, keepdims=True) * usual_shares
    absent = found == 0
    # That there are none is a figure like any other.
    expected[cube.gate.protects(timeline.each_period, outcomes=True)] = 0
    # A class that nearly all of a total lacks is told once, on the total.
    scarce = found < _SCARCE_SHARE * expected
    told_on_parent = scarce[slices.parent] & ~slices.is_total[:, None, None]
    missed = absent & (expected >= _EXPECTED_CASES) & ~told_on_parent
    missed = _on_one_level(cube, missed, absent & (expected > 0))

    comparable = timeline.after & timeline.baseline_final & version.coverage.trusted
    for outcome, name in ((POSITIVE, "positives"), (NEGATIVE, "negatives")):
        for row in np.flatnonzero(slices.is_total | slices.is_segment).tolist() + _plain_subgroups(cube):
            bad = missed[row, :, outcome]
            present = ~absent[row, :, outcome]
            for episode in episodes_in(cube, bad, comparable & (bad | present), outcomes=True):
                message = (
                    f"There are no {name} for {slices[row]} in {stretch_of(cube, episode)}, so some "
                    "figures are undefined. Check how outcomes are recorded."
                )
                yield data_alert(cube, f"no_{name}", row, episode, message)


SLICE_RULES: list[Callable[[MonitoredVersion], Iterator[Alert]]] = [
    new_subgroup,
    vanished_subgroup,
    absent_input,
    outcome_coverage,
    absent_class,
]


def no_baseline(cube: Cube) -> Iterator[Alert]:
    """In place of the rules, for a version that came after the baseline, until it is retired."""
    timeline = cube.timeline
    if cube.settings.columns.version:
        message = (
            f"Version {cube.version} has no valid rows in the baseline, so no change in it can be detected. "
            f"Give it its own `baseline` under [versions.{json.dumps(cube.version, ensure_ascii=False)}]."
        )
    else:
        message = "The baseline has no valid rows, so no change can be detected. Choose another `periods.baseline`."
    in_use = [timeline.starts[position] for position in timeline.window(timeline.after & timeline.complete)]
    judgements = [(period, period, True) for period in in_use]
    for episode in episodes(judgements):
        yield data_alert(cube, "no_baseline", cube.slices.whole, episode, message)


def _plain_subgroups(cube: Cube) -> list[int]:
    """Intersections are left out: they would only repeat what their columns' subgroups show."""
    slices = cube.slices
    rows = [row for family in slices.families if family.is_plain for row in family.rows.tolist()]
    return [row for row in rows if not (slices.is_segment[row] or slices.repeats_segment[row])]


def _on_one_level(cube: Cube, bad: Array, leans: Array) -> Array:
    """From marks by [slice, period, ...]: what the whole shows is told there, unless it is one segment's alone.

    `leans` is the same rule without its call for enough cases, which small segments do not meet.
    """
    bad = bad.copy()
    for row, parts in cube.slices.by_segment.items():
        is_one_segments = bad[row] & (bad[parts].sum(0) == 1) & (leans[parts].sum(0) == 1)
        bad[row] &= ~is_one_segments
        bad[parts] &= ~bad[row]
    return bad


def episodes_in(cube: Cube, bad: Array, judged: Array, outcomes: bool) -> Iterator[Episode]:
    """From two marks by period. A period is judged when it ends or, by a rule about `outcomes`, when those are due."""
    if not bad.any():
        return
    timeline = cube.timeline
    judged = judged & timeline.complete & ~timeline.external
    if outcomes:
        judged &= timeline.final
    judgements = []
    for position in timeline.window(judged):
        start = timeline.starts[position]
        judgements.append((start, timeline.judged_in(start, outcomes), bool(bad[position])))
    yield from episodes(judgements)


def stretch_of(cube: Cube, episode: Episode) -> str:
    return episode.stretch(cube.timeline.calendar)


def data_alert(cube: Cube, topic: str, row: int, episode: Episode, message: str) -> Alert:
    return alert_about(cube, row, "data", topic, message=message, **episode.dates())
