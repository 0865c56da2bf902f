"""A version is retired once the feed has gone on without it. Its alerts then close, since nothing can mend them."""

from dataclasses import dataclass
from datetime import date
from statistics import median

from ...schemas.names import RECOVERY_PERIODS
from ..cube.cube import Cube
from .feed_rules import THIN_SHARE, late_from
from .record import Alert

# Under this share of a version's usual cases, a period holds only strays.
_STRAY_SHARE = 0.01
# The volume that its successors must take over is that of its last few periods.
_LAST_PERIODS = 3


@dataclass(frozen=True)
class Retirement:
    # The latest complete period when it was clear.
    period: date
    note: str

    def close(self, alert: Alert) -> None:
        """Also one that opened later, on outcomes that were still to come."""
        if alert.resolved_period is None or alert.resolved_period > self.period:
            alert.resolved_period, alert.resolution = max(self.period, alert.opened_period), self.note


def periods_in_use(cube: Cube) -> dict[date, float]:
    """The cases of each period that holds more than strays."""
    timeline, cases = cube.timeline, cube.periods.as_cases.cases[cube.slices.whole]
    own = {start: n for start, n in zip(timeline.starts, cases, strict=True) if n and start != timeline.ledger.external}
    least = _STRAY_SHARE * median(own.values() or [0])
    return {period: n for period, n in own.items() if n >= least}


def retirement(cube: Cube) -> Retirement | None:
    """It takes two valid periods, past the days allowed for late rows, in which other versions did its work."""
    timeline = cube.timeline
    ledger, calendar = timeline.ledger, timeline.calendar
    if not cube.settings.columns.version:
        return None
    in_use = periods_in_use(cube)
    usual = median(list(in_use.values())[-_LAST_PERIODS:] or [0])
    without = [
        period
        for period in ledger.periods
        if period > max(in_use, default=date.min)
        and late_from(ledger, period) <= ledger.as_of
        and not ledger.is_invalid(period)
        and ledger.rows[period] >= THIN_SHARE * usual
    ][:RECOVERY_PERIODS]
    if len(without) < RECOVERY_PERIODS:
        return None
    note = f"Version {cube.version} is retired: other versions scored the cases of {calendar.listed(without)}."
    return Retirement(calendar.latest_complete(late_from(ledger, without[-1])), note)
