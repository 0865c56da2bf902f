"""What becomes of an open incident at one step.

The latest periods are set against the level that the incident knows, which is that of its first periods. A move from
there that ends where the slice came from is its recovery. A move elsewhere is a further incident.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np

from ..cube.timeline import Window
from ..stats.arrays import Array
from ..stats.chance import CLEAR, beyond_chance
from .detect import LENGTHS
from .evidence import Contrasts, Evidence
from .finding import Finding, Step, strongest
from .incidents import Incident, in_force
from .record import RECOVERY_PERIODS
from .watch import IS_RATIO, NEEDS_OUTCOMES, PREVALENCE

# The lead metric has left its level beyond so many standard errors. The periods that open an alert overstate it.
_LEFT_ERRORS = 3.5
# It is back if it is within so many standard errors, and under this share of the known change.
_BACK_ERRORS, _BACK_SHARE = 1.5, 0.4
# More of the same is a further change once it adds this much in log-odds, so that a drift is not one each month.
_FURTHER_LOG_ODDS = 0.3


@dataclass(frozen=True)
class Offsets:
    """One slice's contrasts, by [window, metric]."""

    value: Array
    variance: Array
    matters: Array

    @classmethod
    def of(cls, contrasts: Contrasts, row: int) -> "Offsets":
        """A subgroup with no siblings left to test it against is taken on its own."""
        alone = np.isinf(contrasts.variance[row])
        value = np.where(alone, contrasts.own[row], contrasts.contrast[row])
        variance = np.where(alone, contrasts.own_variance[row], contrasts.variance[row])
        return cls(value, variance, contrasts.matters[row] | alone)

    def beyond(self, errors: float) -> Array:
        return beyond_chance(self.value, self.variance, errors)


@dataclass(frozen=True)
class Sequel:
    incident: Incident
    # All so far. Further ones are added.
    incidents: list[Incident]
    # The step's windows against the baseline.
    evidence: Evidence
    step: Step
    # The periods that have what the step tests.
    periods: Window
    now: date

    def follow(self) -> None:
        incident, row = self.incident, self.incident.row
        others = [other for other in in_force(self.incidents, self.step.position) if other != row]
        contrasts = self.evidence.contrasts(others)
        if not incident.against and (shows := self._own(contrasts.signal[row] & self.step.metrics)).any():
            Finding(self.evidence, others, contrasts, row, shows).note_in(incident)
            incident.first = min(incident.first, self.step.position)
        if incident.resolved or self._since is None:
            return
        if self._recovers(others):
            return
        self._find_further(others)
        if in_force(self.incidents, self.step.position).get(row) is incident and not self._looks_back(others):
            incident.last = max(incident.last, self.step.position)

    def _own(self, shows: Array) -> Array:
        """Only within the periods of the level that it knows: what shows later is a further change, or nothing new."""
        return shows & (len(self._periods) <= max(LENGTHS))

    @cached_property
    def _periods(self) -> Window:
        """Those in which the incident has been in force."""
        incident = self.incident
        since = (position for position in self.periods if incident.settled <= position <= self.step.position)
        return tuple(p for p in since if in_force(self.incidents, p).get(incident.row) is incident)

    @cached_property
    def _since(self) -> Evidence | None:
        """The latest periods against the incident's first ones."""
        periods, lengths = self._periods, [length for length in LENGTHS if length < len(self._periods)]
        if not lengths:
            return None
        windows = [periods[-length:] for length in lengths]
        evidence = self._evidence(windows, [periods[:-length][: max(LENGTHS)] for length in lengths])
        return replace(evidence, moved_totals=[self.incident.row])

    def _evidence(self, windows: Sequence[Window], against: Sequence[Window]) -> Evidence:
        return Evidence.of(self.evidence.detector, self.evidence.excess, windows, self.step.outcomes, against)

    @cached_property
    def _changed_since(self) -> list[int]:
        """The rows of the other incidents that have begun or ended within this one."""
        within = set(range(self.incident.settled + 1, self.step.position + 1))
        return list(
            {other.row: None for other in self.incidents if other.changes & within}.keys() - {self.incident.row}
        )

    @cached_property
    def _moved(self) -> Offsets:
        assert self._since is not None
        return Offsets.of(self._since.contrasts(self._changed_since), self.incident.row)

    def _from(self, home: Window, others: list[int]) -> Offsets:
        """How far the same windows are from the periods that an incident was found against."""
        assert self._since is not None
        evidence = self._evidence(self._since.windows, [home] if home else [])
        return Offsets.of(evidence.contrasts(others), self.incident.row)

    @cached_property
    def _homes(self) -> dict[Window, Offsets]:
        return {}

    def _off(self, home: Window, others: list[int]) -> Offsets:
        if home not in self._homes:
            self._homes[home] = self._from(home, others)
        return self._homes[home]

    def _looks_back(self, others: list[int]) -> bool:
        """Whether the latest periods that can be tested are nearer to where it came from than to its level."""
        lead, off = self.incident.lead, self._off(self.incident.against, others)
        tested = np.flatnonzero(np.isfinite(off.variance[:, lead] + self._moved.variance[:, lead]))
        return not tested.size or abs(off.value[tested[0], lead]) < abs(self._moved.value[tested[0], lead])

    @property
    def _chain(self) -> list[Incident]:
        """The slice's open incidents up to this one, the earliest first."""
        own = [one for one in self.incidents if one.row == self.incident.row and not one.resolved]
        return sorted((one for one in own if one.first <= self.incident.first), key=lambda one: one.first)

    def _recovers(self, others: list[int]) -> bool:
        """Resolve the incidents that the slice has come back from, in every figure that showed them."""
        assert self._since is not None
        windows, chain, moved = self._since.windows, self._chain, self._moved
        long_enough = np.array([len(window) >= RECOVERY_PERIODS for window in windows])
        for place, earliest in enumerate(chain):
            undone, off = chain[place:], self._off(earliest.against, others)
            leads, metrics = [one.lead for one in undone], sorted(set().union(*(one.metrics for one in undone)))
            # Scores that are back vouch for every figure but the prevalence.
            if not self.step.outcomes and (PREVALENCE in metrics or NEEDS_OUTCOMES[leads].any()):
                continue
            lead = self.incident.lead
            known = np.abs(off.value - moved.value)[:, lead]
            has_left = moved.beyond(_LEFT_ERRORS)[:, lead] & (np.abs(off.value[:, lead]) < _BACK_SHARE * known)
            remains = (off.matters & off.beyond(_BACK_ERRORS))[:, leads].any(1)
            remains |= (off.matters & off.beyond(CLEAR))[:, metrics].any(1)
            remains |= self._is_lucky(off, lead)
            # Nor may the latest period alone have relapsed.
            relapsed = (off.matters & off.beyond(CLEAR))[0, leads].any()
            if (back := has_left & long_enough & ~remains).any() and not relapsed:
                z = np.abs(moved.value[:, lead]) / np.sqrt(moved.variance[:, lead])
                before = windows[int(np.where(back, z, 0).argmax())][0] - 1
                for one in undone:
                    one.resolved, one.last = self.now, min(one.last, before)
                return True
        return False

    def _is_lucky(self, off: Offsets, lead: int) -> Array:
        """By window: a longer one since the change last showed has a smaller change, and this one is no different."""
        assert self._since is not None
        value, variance = off.value[:, lead], off.variance[:, lead]
        quiet = np.array([window[0] > self.incident.last for window in self._since.windows])
        smaller_change = quiet & (off.matters & off.beyond(CLEAR))[:, lead]
        differs = beyond_chance(value[:, None] - value, variance[:, None], CLEAR)
        return np.triu(smaller_change & ~differs).any(1)

    def _find_further(self, others: list[int]) -> None:
        """In this slice, and in those that the tests against the baseline cannot see while it is set aside."""
        assert self._since is not None
        incident, slices = self.incident, self.evidence.slices
        known = list(self._changed_since)
        while found := strongest(self._since, known, self.step):
            known.append(found.row)
            if found.row == incident.row:
                self._take_further(found, others)
            elif found.row not in in_force(self.incidents, self.step.position):
                hidden = np.isinf(self.evidence.contrasts([*others, incident.row]).variance[found.row]).all()
                if hidden or slices.parent[found.row] == incident.row:
                    self.incidents.append(found.as_incident(self.now))

    def _take_further(self, found: Finding, others: list[int]) -> None:
        incident, moved, off = self.incident, self._moved, self._off((), others)
        known = off.value - moved.value
        enough = _FURTHER_LOG_ODDS / self.evidence.detector.log_odds_per_step
        onward = moved.value * known > 0
        # A step toward the baseline is news only if it ends clearly beyond it.
        is_news = np.where(onward, np.abs(moved.value) >= enough, (off.value * moved.value > 0) & off.beyond(CLEAR))
        if not (shows := found.shows & is_news).any():
            return
        further = replace(found, shows=shows).as_incident(self.now)
        is_more = further.lead in incident.metrics and onward[shows[:, further.lead], further.lead].all()
        if (is_more and further.first == incident.first + 1) or further.opened == incident.opened:
            # It began within a period, or both came to light at once.
            incident.settled = further.first
            incident.metrics |= further.metrics
            return
        found.note_in(further)
        incident.last = min(incident.last, further.first - 1)
        self.incidents.append(further)
        # Scores that are moved to meet the outcomes mend what a change in calibration broke.
        window = int(shows.any(1).argmax())
        mended = IS_RATIO & moved.beyond(CLEAR)[window] & ~(off.matters & off.beyond(CLEAR))[window]
        if mended.any():
            for one in self._chain:
                one.resolved = self.now
