"""The incidents of one version: one for each cause.

Evidence is replayed in the order in which it arrived: a period's scores when it ended, its outcomes
when they became final. So a backfill finds what month-by-month runs found, and a daily run repeats
no test.
"""

from collections import defaultdict

import numpy as np

from ..cube.cube import Cube
from ..cube.timeline import Window
from ..stats.arrays import Array
from ..system.caching import cached_property
from .detect import LENGTHS, Detector
from .evidence import Evidence
from .excess import Excess
from .finding import Step, strongest
from .incidents import Incident, in_force
from .sequel import follow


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
            self._detectors[cut] = Detector(self.cube, cut, self.has_outcomes)
        return self._detectors[cut]

    @cached_property
    def incidents(self) -> list[Incident]:
        steps = self._steps()
        self._measure_ahead(steps)
        incidents: list[Incident] = []
        for step in steps:
            self._take(step, incidents)
        return incidents

    def _steps(self) -> list[Step]:
        timeline = self.timeline
        if not timeline.baseline:
            return []
        steps = []
        for position in timeline.window(timeline.after & timeline.complete):
            ended = timeline.calendar.end(timeline.starts[position])
            due = timeline.ledger.due(timeline.starts[position])
            has_outcomes = bool(self.has_outcomes[position])
            if not timeline.ledger.age:
                steps.append(Step(ended, position, outcomes=has_outcomes and due == ended, scores=True))
            if has_outcomes and due > ended:
                steps.append(Step(due, position, outcomes=True, scores=False))
        return sorted(steps)

    def _measure_ahead(self, steps: list[Step]) -> None:
        """One batch of windows for each threshold is much quicker than a few at each step."""
        batches: dict[Detector, list[Window]] = defaultdict(list)
        for step in steps:
            batches[self.detector_for((step.position,))] += self._windows(step, earliest=0)
        for detector, windows in batches.items():
            detector.levels.learn(windows)

    def _among(self, step: Step) -> Array:
        return self.timeline.after & self.has_outcomes if step.outcomes else self.timeline.after

    def _windows(self, step: Step, earliest: int) -> list[Window]:
        """The latest periods in each length, as far as they differ. None begins before the position `earliest`."""
        timeline = self.timeline
        among = self._among(step) & (np.arange(len(timeline.starts)) >= earliest)
        return list(dict.fromkeys(timeline.window(among & timeline.last(length, step.position)) for length in LENGTHS))

    def _excess(self, position: int, incidents: list[Incident]) -> Excess:
        changes = {change for incident in incidents for change in incident.changes}
        timeline = self.timeline
        so_far = timeline.window(np.arange(len(timeline.starts)) <= position)
        return self.detector_for(so_far).excess_before(position, changes)

    @property
    def latest_excess(self) -> Excess:
        """What the next period will be tested with."""
        return self._excess(int(self.timeline.complete.sum()), self.incidents)

    def _take(self, step: Step, incidents: list[Incident]) -> None:
        """Bring the incidents up to this step, and add those that it opens."""
        # What a resolved incident's periods showed is spent: no later window reaches back to them.
        spent = [incident.last for incident in incidents if incident.resolved and incident.last < step.position]
        windows = self._windows(step, earliest=max(spent, default=-1) + 1)
        detector, excess = self.detector_for((step.position,)), self._excess(step.position, incidents)
        evidence = Evidence.of(detector, excess, windows, step.outcomes)
        now = self.timeline.calendar.latest_complete(step.day)

        current = in_force(incidents, step.position)
        for incident in current.values():
            follow(incident, incidents, evidence, step, self.timeline.window(self._among(step)), now)
        known = list(current | in_force(incidents, step.position))
        while found := strongest(evidence, known, step):
            known.append(found.row)
            incidents.append(found.as_incident(now))
