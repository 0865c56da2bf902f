"""What an alert is, and the runs of bad periods that most kinds are made from."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import InitVar, dataclass, field
from datetime import date
from typing import Any

from ...schemas.names import ALL, RECOVERY_PERIODS
from ...schemas.periods import Calendar


@dataclass
class Alert:
    model: str
    kind: str
    topic: str
    message: str
    opened_period: date
    evidence_from: date
    evidence_to: date
    resolved_period: date | None = None
    version: str = ALL
    segment: str = ALL
    attribute: str = ALL
    subgroup: str = ALL
    severity: str = "warning"
    cause: str | None = None
    echoes: str | None = None
    suspect_input: str | None = None
    alert_id: str = ""
    acknowledged_by: str | None = None
    note: str | None = None
    silenced_until: date | None = None
    # For an alert that gathers separate faults, their periods. A further one is news, even after an acknowledgement.
    periods: list[date] = field(default_factory=list)
    # Why it resolved, for the history and the receivers.
    resolution: str | None = None

    # Among the alerts of one subject that open in one period.
    nth: InitVar[int] = 0

    def __post_init__(self, nth: int) -> None:
        if not self.alert_id:
            identity = json.dumps([*self.subject, str(self.opened_period), *[nth] * (nth > 0)])
            self.alert_id = hashlib.sha256(identity.encode()).hexdigest()[:10]

    @property
    def subject(self) -> tuple[str, ...]:
        """What the alert is about. One subject has at most one unresolved alert."""
        in_segment = () if self.segment == ALL else (self.segment,)
        return self.model, self.version, self.kind, self.topic, self.attribute, self.subgroup, *in_segment

    @property
    def state(self) -> str:
        return "resolved" if self.resolved_period else "acknowledged" if self.acknowledged_by else "open"

    def is_open_throughout(self, other: "Alert") -> bool:
        return self.opened_period <= other.opened_period and (self.resolved_period or date.max) > other.evidence_to

    def record(self) -> dict[str, Any]:
        unpublished = ("periods", "resolution")
        return {key: value for key, value in vars(self).items() if key not in unpublished} | {"state": self.state}


@dataclass
class Episode:
    opened: date
    bad: list[date] = field(default_factory=list)
    resolved: date | None = None

    def stretch(self, calendar: Calendar) -> str:
        return calendar.stretch(self.bad[0], self.bad[-1])

    def dates(self) -> dict[str, Any]:
        return {
            "opened_period": self.opened,
            "evidence_from": self.bad[0],
            "evidence_to": self.bad[-1],
            "resolved_period": self.resolved,
        }


def episodes(judgements: Iterable[tuple[date, date, bool | None]]) -> Iterator[Episode]:
    """From each period, the latest complete period when it was judged, and whether it was bad.

    None is no judgement: missing data neither opens nor resolves anything.
    """
    current, good_in_a_row = None, 0
    for period, judged, bad in judgements:
        if bad:
            current = current or Episode(judged)
            current.bad.append(period)
            good_in_a_row = 0
        elif bad is not None and current:
            good_in_a_row += 1
            if good_in_a_row >= RECOVERY_PERIODS:
                current.resolved = judged
                yield current
                current = None
    if current:
        yield current
