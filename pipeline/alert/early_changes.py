"""The incidents that early reads show, put together across ages."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Self

from ..cube.cube import Cube
from .coverage import OutcomeCoverage
from .incidents import ONSET_DOUBT, Incident
from .replay import Replay


@dataclass(frozen=True)
class EarlySign:
    """An incident among the outcomes at one age."""

    incident: Incident
    read: Replay
    final: Replay

    @property
    def days(self) -> int:
        return self.read.timeline.ledger.age or 0

    def final_outcomes_in(self, position: int) -> date | None:
        return _judged_from(self.final, position)

    @property
    def decided(self) -> date | None:
        """When it had ended and final outcomes were in for its periods, and for the next, which it may have reached."""
        resolved, all_in = self.incident.resolved, self.final_outcomes_in(self.incident.last + 1)
        return max(resolved, all_in) if resolved and all_in else None

    def beyond(self, other: Incident) -> Self | None:
        """What is left of it, if it clearly went on after another incident had ended."""
        clearly_after = other.last + ONSET_DOUBT + 1
        shown = _judged_from(self.read, clearly_after)
        if not (other.resolved and shown and self.incident.last >= clearly_after):
            return None
        opened = max(shown, other.resolved, self.incident.opened)
        first = max(self.incident.first, other.last + 1)
        return replace(self, incident=replace(self.incident, first=first, opened=opened))


@dataclass(frozen=True, eq=False)
class EarlyChange:
    """The signs of one change, in the order in which they were seen."""

    signs: list[EarlySign]
    # Whether it has an alert to itself, and when an alert on a related slice took it over.
    alone: bool = False
    taken_over: date | None = None

    @property
    def incident(self) -> Incident:
        return self.signs[0].incident

    @property
    def own_signs(self) -> list[EarlySign]:
        """Those in the slice in which it first showed."""
        return [sign for sign in self.signs if sign.incident.row == self.incident.row]

    @property
    def decided(self) -> date | None:
        days = [sign.decided for sign in self.signs]
        return max(day for day in days if day) if all(days) else None

    def is_open_in(self, period: date) -> bool:
        return self.incident.opened <= period <= (self.decided or date.max)


def early_changes(final: Replay, reads: Sequence[Cube]) -> list[EarlyChange]:
    replays = [Replay(read, OutcomeCoverage(read).trusted) for read in reads]
    signs = [EarlySign(incident, read, final) for read in replays for incident in read.incidents]
    changes: list[EarlyChange] = []
    for sign in sorted(signs, key=lambda sign: sign.incident.opened):
        still_open = [change for change in changes if change.is_open_in(sign.incident.opened)]
        if same := next((change for change in still_open if is_same(change.incident, sign.incident)), None):
            same.signs.append(sign)
        else:
            changes.append(EarlyChange([sign]))
    return changes


def began_together(one: Incident, other: Incident) -> bool:
    return abs(one.first - other.first) <= ONSET_DOUBT


def is_same(one: Incident, other: Incident) -> bool:
    """One change, in the same cases. One from the baseline and a further one are two, unless they began together."""
    same_cases = one.row == other.row or other.row in one.echoes or one.row in other.echoes
    later_onset = max(one.first, other.first)
    overlap = one.covers(later_onset) and other.covers(later_onset)
    return same_cases and overlap and (began_together(one, other) or not (one.against or other.against))


def _judged_from(replay: Replay, position: int) -> date | None:
    """The latest complete period when outcomes were first tested at a position or after it."""
    timeline = replay.timeline
    tested = [place for place in timeline.window(replay.has_outcomes) if place >= position]
    return timeline.judged_in(timeline.starts[tested[0]], outcomes=True) if tested else None
