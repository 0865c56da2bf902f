"""From one step's evidence to the change that accounts for most of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from ...schemas.metrics import METRICS, WATCHED
from ..stats.arrays import Array
from .culprit import culprit
from .evidence import Contrasts, Evidence
from .incidents import Incident
from .watch import NEEDS_OUTCOMES, PREVALENCE


@dataclass(frozen=True, order=True)
class Step:
    """The day on which one period's outcomes, its scores or both arrived."""

    day: date
    position: int
    outcomes: bool
    scores: bool

    @property
    def metrics(self) -> Array:
        """Those whose evidence is new at this step."""
        return np.where(NEEDS_OUTCOMES, self.outcomes, self.scores)


@dataclass(frozen=True)
class Finding:
    evidence: Evidence
    known: Sequence[int]
    contrasts: Contrasts
    row: int
    # By [window, metric]: where the row shows the change.
    shows: Array

    def as_incident(self, now: date) -> Incident:
        evidence, z = self.evidence, self.contrasts.z[self.row]
        clearest = int(np.where(self.shows, z, 0).max(-1).argmax())
        lead = _lead(z[clearest], self.shows[clearest])
        window, against = evidence.windows[clearest], evidence.against[min(clearest, len(evidence.against) - 1)]
        # It began with the end of that window over which it is clearest.
        tails = [window[start:] for start in range(len(window))]
        of_tails = Evidence.of(evidence.detector, evidence.excess, tails, bool(NEEDS_OUTCOMES[lead]), [against])
        first = window[int(of_tails.contrasts(self.known).z[self.row, :, lead].argmax())]
        is_baseline = against == evidence.detector.cube.timeline.baseline
        incident = Incident(self.row, first, window[-1], now, lead, () if is_baseline else against)
        self.note_in(incident)
        return incident

    def note_in(self, incident: Incident) -> None:
        """Record the metrics that show it, and the overlapping slices that moved alike in them."""
        evidence, detector, row = self.evidence, self.evidence.detector, self.row
        for metric in np.flatnonzero(self.shows.any(0)).tolist():
            # Where observed/expected is not published, the prevalence is what can be told of it.
            incident.metrics.add(metric if detector.cube.applies(METRICS[WATCHED[metric]]) else PREVALENCE)
        if evidence.slices.is_total[row]:
            return
        movement = evidence.movement
        matters = detector.size(movement.now, movement.delta) >= detector.tolerance
        same_direction = movement.delta * self.contrasts.contrast[row] > 0
        overlaps = evidence.shared[:, row, :, None] > 0
        alike = self.shows & movement.is_clear & matters & same_direction & overlaps
        alike[row] = False
        # It goes without saying that a change in a segment, or in all of them, shows in their subgroups.
        alike[evidence.slices.is_within_segment & ~evidence.slices.is_within_segment[row]] = False
        incident.echoes.update(np.flatnonzero(alike.any((1, 2))).tolist())


def strongest(evidence: Evidence, known: Sequence[int], step: Step) -> Finding | None:
    """The change that accounts for most of what the `known` rows' changes do not, if anything is left."""
    # Shares can only explain a signal away, and most periods have none to explain.
    if not known and not (evidence.contrasts(shares=False).signal & step.metrics).any():
        return None
    contrasts = evidence.contrasts(known)
    signal = contrasts.signal & step.metrics
    signal[list(known)] = False
    if not signal.any():
        return None
    return Finding(evidence, list(known), contrasts, *culprit(evidence.slices, contrasts, signal))


def _lead(z: Array, signal: Array) -> int:
    """The clearest metric, by preference one of the scores: those show a recovery without waiting."""
    of_scores = signal & ~NEEDS_OUTCOMES
    candidates = of_scores if of_scores.any() else signal
    return int(np.where(candidates, z, -np.inf).argmax())
