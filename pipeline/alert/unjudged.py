"""The `data` alert for a limit that cannot be judged, which would otherwise look like one that is kept."""

from collections import defaultdict
from collections.abc import Iterator

from ...schemas.names import ALL, Status
from ..present.passage import first_few
from .limit_check import LimitCheck
from .record import Alert, episodes
from .recovery import Side

_TOO_FEW = "there are too few cases, or too few with each outcome"
_REASONS = {
    Status.no_data: "the attribute was not counted",
    Status.not_applicable: "the metric does not apply to this version's scores or threshold",
    Status.not_observable: "outcomes are not seen on one side of the threshold",
    Status.undefined: "the figure is undefined, since no case is of the sort that it rests on",
    Status.no_overlap: "the risks overlap too little with the reference's",
}


def unjudged_limit(check: LimitCheck) -> Iterator[Alert]:
    """One alert for the limit. It is only `info` while the limit is judged for some of its slices."""
    cube = check.cube
    cases = cube.periods.cases
    # By period: the slices with cases that no span can judge, and whether any other slice is judged.
    found = {}
    judgements = []
    for position, spans in check.spans_ending.items():
        judged = check.sides[:, spans].max(1) != Side.UNKNOWN
        in_longest = cases[:, list(check.spans[spans[-1]].scores)].sum(1) > 0
        lacking = [row for row in check.rows if in_longest[row] and not judged[row]]
        present = [row for row in lacking if cases[row, position]]
        some_judged = bool(judged[check.rows].any())
        period, when = check.dates(position)
        found[period] = present, spans[-1], some_judged
        # A rare subgroup that misses a period has not become any easier to judge.
        judgements.append((period, when, True if present or not some_judged else None if lacking else False))
    for episode in episodes(judgements):
        rows, span, some_judged = found[episode.bad[-1]]
        stretch = cube.timeline.calendar.stretch(episode.bad[0], episode.bad[-1])
        yield Alert(
            model=cube.settings.name,
            version=cube.version,
            kind="data",
            topic=f"unjudged_limit {check.limit.metric} {check.bounds}",
            attribute=check.limit.attribute or ALL,
            severity="info" if some_judged else "warning",
            message=f"The limit of {check.bounds} on {check.label} could not be judged "
            f"{'in full ' if some_judged else ''}in {stretch}. {_why(check, rows, span)}",
            **episode.dates(),
        )


def _why(check: LimitCheck, rows: list[int], span: int) -> str:
    """From the status that the tables publish, so that it tells nothing that they withhold."""
    names: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        names[_REASONS.get(check.status[row, span], _TOO_FEW)].append(str(check.cube.slices[row]))
    sentences = [f"For {first_few(slices)}, {reason}." for reason, slices in names.items()]
    return " ".join(sentences) or "No subgroup that it is for has cases to compare."
