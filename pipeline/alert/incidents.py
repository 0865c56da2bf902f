"""One incident for each cause, from opening to recovery.

Evidence is replayed in the order in which it arrived: a period's scores when it ended, its outcomes
when they became final. So a backfill finds what month-by-month runs found, and a daily run repeats
no test.
"""

from dataclasses import dataclass, field
from datetime import date
from functools import cache
from itertools import groupby

import numpy as np

from ...schemas.names import SPAN_LENGTHS
from ..cube.cube import EVERYONE, Cube
from ..cube.timeline import Window
from ..stats.arrays import Array
from .detect import Detector, Evidence, Tests
from .record import RECOVERY_PERIODS
from .watch import NEEDS_OUTCOMES

# The log-likelihood ratio of "back at the baseline" over "still changed" that resolves an incident.
_RECOVERED = 4
# The periods that open an alert overstate its size, so "still changed" is taken at this share of it.
_SHRINK = 0.7
# An intersection explains a change only if it does so better than a plain subgroup by this much chi-square.
_INTERSECTION_PENALTY = 6
# Scores may show a change this many periods after outcomes first do.
_ONSET_DOUBT = 2


@dataclass
class Incident:
    row: int
    # Positions in the timeline of the first and last periods that it concerns.
    first: int
    last: int
    opened: date
    # The metric whose return to the baseline resolves it, and how far that metric is off.
    lead: int
    offset: float
    metrics: set[int] = field(default_factory=set)
    echoes: set[int] = field(default_factory=set)
    recovery: float = 0
    # The lead metric's offset in each period since it began to look recovered.
    quiet: list[float] = field(default_factory=list)
    affected_periods: int = 1
    resolved: date | None = None

    def covers(self, position: int) -> bool:
        return self.first - _ONSET_DOUBT <= position and (self.resolved is None or position <= self.last)

    def recovers(self, position: int, seen: float, variance: float, matters: bool) -> bool:
        """Take in one more period, by a CUSUM that restarts whenever the periods look more changed than not."""
        offset = _SHRINK * self.offset
        self.recovery = max(0, self.recovery + ((seen - offset) ** 2 - seen**2) / (2 * variance))
        self.quiet.append(seen)
        remains = np.mean(self.quiet) * np.sign(offset)
        if matters and len(self.quiet) >= RECOVERY_PERIODS and remains > 2 * np.sqrt(variance / len(self.quiet)):
            # Smaller than it was, but still there.
            self.offset, self.affected_periods, self.recovery = float(np.mean(self.quiet)), len(self.quiet), 0
        elif not self.recovery:
            self.affected_periods += len(self.quiet)
            self.offset += (sum(self.quiet) - len(self.quiet) * self.offset) / self.affected_periods
        if not self.recovery:
            self.last, self.quiet = position, []
        return len(self.quiet) >= RECOVERY_PERIODS and self.recovery >= _RECOVERED


@dataclass(frozen=True, order=True)
class _Step:
    day: date
    position: int
    outcomes: bool
    scores: bool

    @property
    def metrics(self) -> Array:
        """Those whose evidence is new at this step."""
        return np.where(NEEDS_OUTCOMES, self.outcomes, self.scores)


class Replay:
    def __init__(self, cube: Cube, trusted: Array) -> None:
        """`trusted` marks the periods whose outcomes are complete enough to test."""
        self.cube, self.line, self.trusted = cube, cube.timeline, trusted
        self.detector = cache(lambda cut: Detector(cube, cut))
        self.incidents: list[Incident] = []
        depth = {name: len(parts) for name, parts in cube.settings.columns.attributes.items()}
        self.penalty = np.array([_INTERSECTION_PENALTY * (depth.get(one.attribute, 1) - 1) for one in cube.slices])

    def run(self) -> list[Incident]:
        steps = self._steps()
        for cut, alike in groupby(steps, lambda step: self.line.cut((step.position,))):
            self.detector(cut).levels.learn([window for step in alike for window in self._windows(step, 0)])
        for step in steps:
            self._take(step)
        return self.incidents

    def _steps(self) -> list[_Step]:
        line, steps = self.line, []
        for position in line.window(line.after & line.complete) if line.baseline else ():
            start = line.starts[position]
            ended, due = line.calendar.end(start), line.ledger.due(start)
            outcomes = bool(line.baseline_final and line.final[position] and self.trusted[position])
            steps.append(_Step(ended, position, outcomes and due == ended, True))
            if outcomes and due > ended:
                steps.append(_Step(due, position, True, False))
        return sorted(steps)

    def _windows(self, step: _Step, floor: int) -> list[Window]:
        """The last 1, 3 and 12 periods, none of which comes before the position `floor`."""
        line = self.line
        among = line.after & (np.arange(line.after.size) >= floor) & ((line.final & self.trusted) | (not step.outcomes))
        return list(dict.fromkeys(line.window(among & line.last(n, step.position)) for n in SPAN_LENGTHS.values()))

    def _take(self, step: _Step) -> None:
        line, position = self.line, step.position
        # What a resolved incident's periods showed is spent: no later window reaches back to them.
        floor = max((i.last + 1 for i in self.incidents if i.resolved and i.last < position), default=0)
        evidence = self.detector(line.cut((position,))).evidence(self._windows(step, floor), step.outcomes)
        now = line.calendar.latest_complete(step.day)
        known = [incident for incident in self.incidents if incident.covers(position)]
        for incident in known:
            others = [other.row for other in known if other.row != incident.row]
            self._follow(incident, evidence, evidence.tests(others), step, now)
        while incident := self._open(evidence, [incident.row for incident in known], step, now):
            known.append(incident)
            self.incidents.append(incident)

    def _follow(self, incident: Incident, evidence: Evidence, tests: Tests, step: _Step, now: date) -> None:
        row, position = incident.row, step.position
        signal = tests.signal[row] & step.metrics
        if signal.any():
            self._note(incident, evidence, tests, signal)
        if signal[0].any():
            incident.first = min(incident.first, position)
        if incident.resolved or position <= incident.last:
            return
        if signal[0].any():
            incident.lead = _lead(tests.z[row, 0], signal[0])
            incident.offset, incident.affected_periods = float(tests.contrast[row, 0, incident.lead]), 1
            incident.last, incident.recovery, incident.quiet = position, 0, []
        elif step.metrics[incident.lead] and np.isfinite(tests.variance[row, 0, incident.lead]):
            latest = (row, 0, incident.lead)
            if incident.recovers(position, tests.contrast[latest], tests.variance[latest], tests.matters[latest]):
                incident.resolved = now

    def _open(self, evidence: Evidence, known: list[int], step: _Step, now: date) -> Incident | None:
        # Shares can only explain a signal away, and most periods have none to explain.
        if not (known or (evidence.tests(shares=False).signal & step.metrics).any()):
            return None
        tests = evidence.tests(known)
        signal = tests.signal & step.metrics
        signal[known] = False
        if not signal.any():
            return None
        if not signal[EVERYONE + 1 :].any():
            signal[EVERYONE + 1 :] = signal[EVERYONE] & _alone_in_moving(tests)[EVERYONE + 1 :]
        row = EVERYONE if not signal[EVERYONE + 1 :].any() else self._culprit(tests, signal)
        window = int(np.where(signal[row], tests.z[row], 0).max(-1).argmax())
        lead = _lead(tests.z[row, window], signal[row, window])
        first, offset, periods = self._onset(evidence, known, row, window, lead, step)
        incident = Incident(row, first, step.position, now, lead, offset, affected_periods=periods)
        self._note(incident, evidence, tests, signal[row])
        return incident

    def _culprit(self, tests: Tests, signal: Array) -> int:
        """The slice whose change accounts for most: it stands out from the rest, and it is the one that moved."""
        own = tests.own**2 / tests.own_variance
        moved_more = np.abs(tests.own) >= np.abs(tests.own - tests.contrast)
        gain = np.minimum(own, tests.contrast**2 / tests.variance) * np.where(moved_more, 1, 0.5)
        # The metrics overlap, so the few strongest stand for all.
        strength = np.sort(gain, -1)[..., -3:].mean(-1).max(-1) - self.penalty
        # A slice just short of its own limit can still be the better account of another's signal.
        near = ((tests.z >= tests.critical - 1) & tests.matters & signal.any(0)).any((1, 2))
        candidates = np.array(signal.any((1, 2)) | near)
        candidates[EVERYONE] = False
        row = int(np.where(candidates, strength, -np.inf).argmax())
        signal[row] |= (
            (tests.z[row] >= tests.critical[row] - 1) & tests.matters[row] & signal.any(0) & ~signal[row].any()
        )
        return row

    def _onset(
        self, evidence: Evidence, known: list[int], row: int, window: int, lead: int, step: _Step
    ) -> tuple[int, float, int]:
        """The start within a window from which the change is clearest, with its size and length from there."""
        periods: Window = evidence.windows[window]
        tails = [periods[start:] for start in range(len(periods))]
        tests = evidence.detector.evidence(tails, bool(NEEDS_OUTCOMES[lead])).tests(known)
        best = int(tests.z[row, :, lead].argmax())
        return periods[best], float(tests.contrast[row, best, lead]), len(tails[best])

    def _note(self, incident: Incident, evidence: Evidence, tests: Tests, signal: Array) -> None:
        """Record which metrics showed the incident, and the slices of other attributes where it shows too."""
        incident.metrics |= set(np.flatnonzero(signal.any(0)).tolist())
        if incident.row != EVERYONE:
            change, detector, row = evidence.change, evidence.detector, incident.row
            moved = (change.delta**2 > 9 * change.variance) & (
                detector.size(change, change.delta) >= detector.tolerance
            )
            alike = moved & signal & (change.delta * tests.contrast[row] > 0) & (evidence.shared[:, row, :, None] > 0)
            incident.echoes |= set(np.flatnonzero(alike.any((1, 2))).tolist()) - {row}


def _lead(z: Array, signal: Array) -> int:
    """The clearest metric, by preference one of the scores: those show a recovery without waiting."""
    of_scores = signal & ~NEEDS_OUTCOMES
    return int(np.where(of_scores if of_scores.any() else signal, z, -np.inf).argmax())


def _alone_in_moving(tests: Tests) -> Array:
    """Subgroups that moved while their rest did not: a large one can carry everyone's test by itself."""
    rest_z = np.abs(tests.own - tests.contrast) / np.sqrt(tests.variance - tests.own_variance)
    return (tests.z >= 2.5) & (rest_z < 2) & tests.matters
