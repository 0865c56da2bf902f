"""What becomes of an open incident at one step.

The latest periods are set against the level that the incident knows, which is that of its first periods. A move from
there that ends where the slice came from is its recovery. A move elsewhere is a further incident.
"""

from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np

from ...schemas.names import RECOVERY_PERIODS
from ..cube.timeline import Window
from ..stats.arrays import Array
from ..stats.chance import CLEAR, beyond_chance
from ..system.caching import cached_property
from .detect import LENGTHS
from .evidence import Contrasts, Evidence
from .finding import Finding, Step, strongest
from .incidents import Incident, in_force
from .watch import IS_RATIO, NEEDS_OUTCOMES, PREVALENCE

# An incident's level is that of its first so many periods.
_KNOWN_PERIODS = 12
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


def follow(
    incident: Incident, incidents: list[Incident], evidence: Evidence, step: Step, periods: Window, now: date
) -> None:
    """`evidence` is against the baseline, and `periods` have what the step tests. Further incidents are added."""
    row = incident.row
    others = [other for other in in_force(incidents, step.position) if other != row]
    since = (position for position in periods if incident.settled <= position <= step.position)
    own = tuple(position for position in since if in_force(incidents, position).get(row) is incident)
    if not incident.resolved and (lengths := [length for length in LENGTHS if length < len(own)]):
        windows, known = [own[-length:] for length in lengths], [own[:-length][:_KNOWN_PERIODS] for length in lengths]
        against_known = Evidence.of(evidence.detector, evidence.excess, windows, step.outcomes, known)
        _Sequel(incident, incidents, others, evidence, replace(against_known, moved_totals=[row]), step, now).take()
    if step.outcomes and incident.against and own and not NEEDS_OUTCOMES[incident.lead]:
        _resolve_what_it_mended(incident, incidents, others, evidence, own, now)
    is_level = len(own) <= _KNOWN_PERIODS and in_force(incidents, step.position).get(row) is incident
    if is_level and not incident.against:
        contrasts = evidence.contrasts(others)
        if (shows := contrasts.signal[row] & step.metrics).any():
            Finding(evidence, others, contrasts, row, shows).note_in(incident)
            incident.first = min(incident.first, step.position)


def _mends(moved: Offsets, off: Offsets) -> Array:
    """By window: scores that are moved to meet the outcomes mend what a change in calibration broke."""
    return (IS_RATIO & moved.beyond(CLEAR) & ~(off.matters & off.beyond(CLEAR))).any(1)


def _resolve_what_it_mended(
    incident: Incident, incidents: list[Incident], others: list[int], evidence: Evidence, own: Window, now: date
) -> None:
    """A recalibration that was found in the scores shows what it mended only once its outcomes are in."""
    earlier = [one for one in incidents if one.row == incident.row and one.first < incident.first and not one.resolved]
    if not earlier:
        return
    moved, off = (
        Evidence.of(evidence.detector, evidence.excess, [own[-_KNOWN_PERIODS:]], True, against).contrasts(others)
        for against in ([incident.against], [])
    )
    if _mends(Offsets.of(moved, incident.row), Offsets.of(off, incident.row)).item():
        for one in earlier:
            one.resolved = now


@dataclass(frozen=True)
class _Sequel:
    incident: Incident
    incidents: list[Incident]
    # The rows of the other incidents that are in force.
    others: list[int]
    # The latest periods against the baseline, and against the level that the incident knows.
    evidence: Evidence
    since: Evidence
    step: Step
    now: date
    _offsets: dict[Window, Offsets] = field(default_factory=dict)

    def take(self) -> None:
        incident, position, movement = self.incident, self.step.position, self.since.movement
        lead = incident.row, slice(None), incident.lead
        # A slice that has not itself stirred has not recovered, whatever the rest have done.
        has_stirred = beyond_chance(movement.delta[lead], movement.variance[lead], _BACK_ERRORS).any()
        if has_stirred and self._recovers():
            return
        self._find_further()
        goes_on = not self._looks_back() if has_stirred else np.isfinite(movement.variance[lead]).any()
        if goes_on and in_force(self.incidents, position).get(incident.row) is incident:
            incident.last = max(incident.last, position)

    @cached_property
    def _changed_since(self) -> list[int]:
        """The rows of the other incidents that have begun or ended within this one."""
        within = set(range(self.incident.settled + 1, self.step.position + 1))
        return sorted({other.row for other in self.incidents if other.changes & within} - {self.incident.row})

    @cached_property
    def _moved(self) -> Offsets:
        return Offsets.of(self.since.contrasts(self._changed_since), self.incident.row)

    def _off(self, home: Window) -> Offsets:
        """How far the same windows are from the periods that an incident was found against."""
        if home not in self._offsets:
            evidence, windows = self.evidence, self.since.windows
            if home or windows != evidence.windows:
                against = [home] if home else []
                evidence = Evidence.of(evidence.detector, evidence.excess, windows, self.step.outcomes, against)
            self._offsets[home] = Offsets.of(evidence.contrasts(self.others), self.incident.row)
        return self._offsets[home]

    def _looks_back(self) -> bool:
        """Whether the latest periods that can be tested are nearer to where it came from than to its level."""
        lead, off = self.incident.lead, self._off(self.incident.against)
        tested = np.flatnonzero(np.isfinite(off.variance[:, lead] + self._moved.variance[:, lead]))
        return not tested.size or abs(off.value[tested[0], lead]) < abs(self._moved.value[tested[0], lead])

    @property
    def _chain(self) -> list[Incident]:
        """The slice's open incidents up to this one, the earliest first."""
        own = [one for one in self.incidents if one.row == self.incident.row and not one.resolved]
        return sorted((one for one in own if one.first <= self.incident.first), key=lambda one: one.first)

    def _recovers(self) -> bool:
        """Resolve the incidents that the slice has come back from, in every figure that showed them."""
        windows, chain, moved = self.since.windows, self._chain, self._moved
        long_enough = np.array([len(window) >= RECOVERY_PERIODS for window in windows])
        for place, earliest in enumerate(chain):
            undone, off = chain[place:], self._off(earliest.against)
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
        value, variance = off.value[:, lead], off.variance[:, lead]
        quiet = np.array([window[0] > self.incident.last for window in self.since.windows])
        smaller_change = quiet & (off.matters & off.beyond(CLEAR))[:, lead]
        differs = beyond_chance(value[:, None] - value, variance[:, None], CLEAR)
        return np.triu(smaller_change & ~differs).any(1)

    def _find_further(self) -> None:
        """In this slice, and in those that the tests against the baseline cannot see while it is set aside."""
        incident, slices = self.incident, self.evidence.slices
        known = list(self._changed_since)
        while found := strongest(self.since, known, self.step):
            known.append(found.row)
            if found.row == incident.row:
                self._take_further(found)
            elif found.row not in in_force(self.incidents, self.step.position):
                hidden = np.isinf(self.evidence.contrasts([*self.others, incident.row]).variance[found.row]).all()
                if hidden or slices.parent[found.row] == incident.row:
                    self.incidents.append(found.as_incident(self.now))

    def _take_further(self, found: Finding) -> None:
        incident, moved, off = self.incident, self._moved, self._off(())
        known = off.value - moved.value
        enough = _FURTHER_LOG_ODDS / self.evidence.detector.log_odds_per_step
        onward = moved.value * known > 0
        # A step toward the baseline is news only if it ends clearly beyond it.
        is_news = (off.value * moved.value > 0) & off.beyond(CLEAR) & (~onward | (np.abs(moved.value) >= enough))
        if (moved.beyond(CLEAR) & ~onward)[0, incident.lead]:
            # It is on its way back, so longer windows are a blend of before and after.
            is_news &= is_news[0] & found.shows[0]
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
        if _mends(moved, off)[shows.any(1).argmax()]:
            for one in self._chain:
                one.resolved = self.now
