"""The `data` alert for a limit that cannot be judged, which would otherwise look like one that is kept."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...schemas.names import ALL, Status
from ..present.passage import first_few
from .limit_check import LimitCheck
from .record import Alert, episodes
from .recovery import Side

_TOO_FEW = "there are too few cases, or too few with each outcome"
_REASONS = {
    Status.no_data: "the attribute or the threshold was not counted",
    Status.not_applicable: "the metric does not apply to this version's scores or threshold",
    Status.not_observable: "outcomes are not seen on one side of the decision",
    Status.not_followed: "too few cases were followed to the horizon",
    Status.undefined: "the figure is undefined, since no case is of the sort that it rests on",
    Status.no_baseline: "the baseline has no cases to compare with",
    Status.no_overlap: "the risks overlap too little with the reference's",
}


def unjudged_limit(parts: list[list[LimitCheck]]) -> Iterator[Alert]:
    """One alert for the limit. It is only `info` while the limit is judged for some of its slices.

    The parts are the whole's checks, and then any segments'.
    """
    check = parts[0][0]
    cube = check.cube
    of_all_inputs = check.limit.input == ALL
    name, label = (
        ("psi of all inputs", "each input's PSI") if of_all_inputs else (check.bounded.name, check.bounded.label)
    )
    found = {}
    judgements = []
    for position in check.spans_ending:
        each = [_state(checks, position) for checks in parts if position in checks[0].spans_ending]
        lacking = [pair for one in each for pair in one.lacking]
        some_judged = any(one.some_judged for one in each)
        period, when = check.dates(position)
        found[period] = lacking, some_judged
        # A rare subgroup that misses a period has not become any easier to judge.
        is_undecided = any(one.some_absent for one in each)
        judgements.append((period, when, True if lacking or not some_judged else None if is_undecided else False))
    for episode in episodes(judgements):
        lacking, some_judged = found[episode.bad[-1]]
        stretch = episode.stretch(cube.timeline.calendar)
        yield Alert(
            model=cube.settings.name,
            version=cube.version,
            kind="data",
            topic=f"unjudged_limit {name} {check.bounds}",
            attribute=check.limit.attribute or ALL,
            severity="info" if some_judged else "warning",
            message=f"The limit of {check.bounds} on {label}{check.bounded.where} could not be judged "
            f"{'in full ' if some_judged else ''}in {stretch}. {_why(lacking)}",
            **episode.dates(),
        )


class _State(NamedTuple):
    """Of the whole or one segment, in one period."""

    # For the slices with cases that no span can judge: why, and what.
    lacking: list[tuple[str, str]]
    # Whether one that cannot be judged has no cases in the period itself.
    some_absent: bool
    some_judged: bool


def _state(checks: list[LimitCheck], position: int) -> _State:
    """The reasons are from the status that the tables publish, so that they tell nothing that those withhold."""
    check = checks[0]
    cases, spans = check.cube.periods.cases, check.spans_ending[position]
    # By [figure, slice].
    judged = np.array([one.sides[:, spans].max(1) != Side.UNKNOWN for one in checks])
    in_longest = cases[:, list(check.spans[spans[-1]].scores)].sum(1) > 0
    rows = [row for row in check.rows if in_longest[row] and not judged[:, row].all()]
    present = [row for row in rows if cases[row, position]]
    reasons = []
    for row in present:
        lacking = [one for one, is_judged in zip(checks, judged[:, row], strict=True) if not is_judged]
        name = str(check.cube.slices[row])
        for one in lacking if len(lacking) < len(checks) else lacking[:1]:
            called = check.cube.settings.about.called(one.bounded.input or "")
            which = f"{called} of {name}" if len(lacking) < len(checks) else name
            reasons.append((_REASONS.get(one.bounded.status[row, spans[-1]], _TOO_FEW), which))
    return _State(reasons, present != rows, bool(judged[:, check.rows].any()))


def _why(lacking: list[tuple[str, str]]) -> str:
    names: dict[str, list[str]] = defaultdict(list)
    for reason, which in lacking:
        names[reason].append(which)
    sentences = [f"For {first_few(slices)}, {reason}." for reason, slices in names.items()]
    return " ".join(sentences) or "No subgroup that it is for has cases to compare."
