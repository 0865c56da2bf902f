"""How much some counts hold of each period."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date

from ...schemas.names import ALL
from ...schemas.periods import Calendar
from ...schemas.settings import Settings
from ..count.counts import Counts, totals
from ..count.tallies import DAYS, REPEATED_DAYS
from ..stats.arrays import POSITIVE, UNKNOWN


@dataclass
class Holding:
    # Valid scored cases, those of them that owe their outcome to a value in a source, and those with none.
    cases: int = 0
    outcomes: int = 0
    unknown: int = 0
    positives: int = 0
    # By day, the rows that were counted, valid or not.
    counted: Counter[date] = field(default_factory=Counter)
    # By day, the rows before a repeat rule chose among them. Empty without one, and in state of format 1.
    before_repeats: Counter[date] = field(default_factory=Counter)

    @property
    def rows(self) -> Counter[date]:
        return self.before_repeats or self.counted

    def rows_alone(self) -> "Holding":
        """For counts whose cases are known to be wrong."""
        return Holding(counted=self.counted, before_repeats=self.before_repeats)


def holdings(counts: Counts, settings: Settings) -> dict[date, Holding]:
    """By the periods of these settings. A period that the counts lack has an empty holding."""
    calendar = Calendar(settings.periods.length)
    found: dict[date, Holding] = defaultdict(Holding)
    for day, rows in totals(counts[DAYS], "day", of="rows"):
        found[calendar.floor(day)].counted[day] = rows
    for day, rows in totals(counts[REPEATED_DAYS], "day", of="rows"):
        found[calendar.floor(day)].before_repeats[day] = rows
    # In a table of events a negative has no row, so only a positive can be lost.
    of_events = settings.outcomes is not None and settings.outcomes.label is None
    for period, outcome, cases in totals(counts.unbinned.filter(attribute=ALL), "period", "outcome"):
        holding = found[calendar.floor(period)]
        holding.cases += cases
        holding.positives += cases * (outcome == POSITIVE)
        if outcome == UNKNOWN:
            holding.unknown += cases
        elif outcome == POSITIVE or not of_events:
            holding.outcomes += cases
    return found
