"""The incidents of one version: one for each cause.

Evidence is replayed in the order in which it arrived: a period's scores when it ended, its outcomes
when they became final. So a backfill finds what month-by-month runs found, and a daily run repeats
no test.
"""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np

from ...schemas.names import SPAN_LENGTHS
from ..cube.cube import Cube
from ..cube.timeline import Window
from ..stats.arrays import Array
from .culprit import culprit
from .detect import Detector
from .evidence import Contrasts, Evidence
from .incidents import Incident
from .watch import NEEDS_OUTCOMES

# Among a step's windows, the one that holds its period alone.
_LATEST = 0


@dataclass(frozen=True, order=True)
class _Step:
    """The day on which one period's outcomes, its scores or both arrived."""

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
        self.cube = cube
        self.timeline = cube.timeline
        # By period: whether its outcomes are tested.
        self.has_outcomes = self.timeline.final & trusted & self.timeline.baseline_final
        self._detectors: dict[int, Detector] = {}

    def detector_for(self, window: Window) -> Detector:
        """At the threshold that was in force at the window's end."""
        cut = self.timeline.cut(window)
        if cut not in self._detectors:
            self._detectors[cut] = Detector(self.cube, cut)
        return self._detectors[cut]

    @cached_property
    def incidents(self) -> list[Incident]:
        steps = self._steps()
        self._measure_ahead(steps)
        incidents: list[Incident] = []
        for step in steps:
            incidents += self._take(step, incidents)
        return incidents

    def _steps(self) -> list[_Step]:
        timeline = self.timeline
        if not timeline.baseline:
            return []
        steps = []
        for position in timeline.window(timeline.after & timeline.complete):
            ended = timeline.calendar.end(timeline.starts[position])
            due = timeline.ledger.due(timeline.starts[position])
            has_outcomes = bool(self.has_outcomes[position])
            steps.append(_Step(ended, position, outcomes=has_outcomes and due == ended, scores=True))
            if has_outcomes and due > ended:
                steps.append(_Step(due, position, outcomes=True, scores=False))
        return sorted(steps)

    def _measure_ahead(self, steps: list[_Step]) -> None:
        """One batch of windows for each threshold is much quicker than a few at each step."""
        batches: dict[Detector, list[Window]] = defaultdict(list)
        for step in steps:
            batches[self.detector_for((step.position,))] += self._windows(step, earliest=0)
        for detector, windows in batches.items():
            detector.levels.learn(windows)

    def _windows(self, step: _Step, earliest: int) -> list[Window]:
        """The last 1, 3 and 12 periods, as far as they differ. None reaches back before the position `earliest`."""
        timeline = self.timeline
        among = timeline.after & (np.arange(len(timeline.starts)) >= earliest)
        if step.outcomes:
            among &= self.has_outcomes
        windows = [timeline.window(among & timeline.last(length, step.position)) for length in SPAN_LENGTHS.values()]
        return list(dict.fromkeys(windows))

    def _take(self, step: _Step, so_far: list[Incident]) -> list[Incident]:
        """Bring the incidents so far up to this step, and return those that it opens."""
        # What a resolved incident's periods showed is spent: no later window reaches back to them.
        spent = [incident.last for incident in so_far if incident.resolved and incident.last < step.position]
        windows = self._windows(step, earliest=max(spent, default=-1) + 1)
        evidence = Evidence.of(self.detector_for((step.position,)), windows, step.outcomes)
        now = self.timeline.calendar.latest_complete(step.day)

        current = [incident for incident in so_far if incident.covers(step.position)]
        known = [incident.row for incident in current]
        for incident in current:
            others = [row for row in known if row != incident.row]
            _follow(incident, evidence, others, step, now)
        opened = []
        while incident := _open(evidence, known, step, now):
            known.append(incident.row)
            opened.append(incident)
        return opened


def _follow(incident: Incident, evidence: Evidence, others: list[int], step: _Step, now: date) -> None:
    """Extend an incident, or take it toward recovery, with the rows of the `others` set aside."""
    contrasts = evidence.contrasts(others)
    row = incident.row
    signal = contrasts.signal[row] & step.metrics
    if signal.any():
        _note(incident, evidence, contrasts, signal)
    shows_now = signal[_LATEST].any()
    if shows_now:
        incident.first = min(incident.first, step.position)
    if incident.resolved or step.position <= incident.last:
        return
    if shows_now:
        incident.lead = _lead(contrasts.z[row, _LATEST], signal[_LATEST])
        incident.persists(step.position, float(contrasts.contrast[row, _LATEST, incident.lead]), periods=1)
        return
    lead = (row, _LATEST, incident.lead)
    variance = contrasts.variance[lead]
    tested = step.metrics[incident.lead] and np.isfinite(variance)
    if tested and incident.recovers(step.position, contrasts.contrast[lead], variance, contrasts.matters[lead]):
        incident.resolved = now


def _open(evidence: Evidence, known: list[int], step: _Step, now: date) -> Incident | None:
    """The incident that accounts for most of what the `known` rows' incidents do not, if anything is left."""
    # Shares can only explain a signal away, and most periods have none to explain.
    if not known and not (evidence.contrasts(shares=False).signal & step.metrics).any():
        return None
    contrasts = evidence.contrasts(known)
    signal = contrasts.signal & step.metrics
    signal[known] = False
    if not signal.any():
        return None

    row, shows = culprit(evidence.slices, contrasts, signal)
    # By [window, metric].
    z = contrasts.z[row]
    clearest = int(np.where(shows, z, 0).max(-1).argmax())
    lead = _lead(z[clearest], shows[clearest])
    affected, offset = _onset(evidence.detector, evidence.windows[clearest], known, row, lead)
    incident = Incident(
        row, first=affected[0], last=step.position, opened=now, lead=lead, offset=offset, affected_periods=len(affected)
    )
    _note(incident, evidence, contrasts, shows)
    return incident


def _onset(detector: Detector, window: Window, known: list[int], row: int, lead: int) -> tuple[Window, float]:
    """The end of a window over which the change is clearest, and its size there."""
    tails = [window[start:] for start in range(len(window))]
    contrasts = Evidence.of(detector, tails, bool(NEEDS_OUTCOMES[lead])).contrasts(known)
    best = int(contrasts.z[row, :, lead].argmax())
    return tails[best], float(contrasts.contrast[row, best, lead])


def _note(incident: Incident, evidence: Evidence, contrasts: Contrasts, shows: Array) -> None:
    """Record the metrics of `shows`, by [window, metric], and the overlapping slices that moved alike in them."""
    row = incident.row
    incident.metrics.update(np.flatnonzero(shows.any(0)).tolist())
    if evidence.slices.is_total[row]:
        return
    movement = evidence.movement
    matters = evidence.detector.size(movement, movement.delta) >= evidence.detector.tolerance
    same_direction = movement.delta * contrasts.contrast[row] > 0
    overlaps = evidence.shared[:, row, :, None] > 0
    alike = shows & movement.is_clear & matters & same_direction & overlaps
    alike[row] = False
    incident.echoes.update(np.flatnonzero(alike.any((1, 2))).tolist())


def _lead(z: Array, signal: Array) -> int:
    """The clearest metric, by preference one of the scores: those show a recovery without waiting."""
    of_scores = signal & ~NEEDS_OUTCOMES
    candidates = of_scores if of_scores.any() else signal
    return int(np.where(candidates, z, -np.inf).argmax())
