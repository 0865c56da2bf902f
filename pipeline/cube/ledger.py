"""What is known of one model's periods, whatever the version: their rows, validity and finality."""

import math
from dataclasses import dataclass, field
from datetime import date, timedelta

import polars as pl

from ...schemas.errors import InputError
from ...schemas.names import ALL, STILL_SCORED, STILL_WATCHED
from ...schemas.periods import BASELINE_PERIOD, Calendar
from ...schemas.settings import Settings
from ...schemas.shortfall import Shortfall
from ..count import grid
from ..count.counts import Counts, totals
from ..count.tallies import DAYS, QUALITY, SCORES, UNSCORED, WATCH
from ..stats.arrays import POSITIVE, UNKNOWN
from ..system.caching import cached_property

# No risk model's outcome is this common, and among this many cases it is not so by chance.
_NEARLY_EVERYONE, _ENOUGH_TO_TELL = 0.9, 50
# So many counts are all even by chance about once in a thousand million times.
_CELLS_TO_TELL = 30
# A period waits while more of its cases than this can still turn positive. Fewer move no rate by more of itself.
_MOST_STILL_WATCHED = 0.02
# While more of its cases than this are still scored, a period's highest and last scores are not yet comparable.
# Scoring may never end, so the wait has a limit.
_MOST_STILL_SCORED, _LONGEST_WAIT = 0.1, timedelta(days=30)
_REMEDIES = {
    "score_out_of_range": "scores outside `model.score_range`; make that fit them, or list codes in `model.no_score`",
    "score_not_finite": "scores that are not numbers; check `columns.score` and `source.decimal`",
    "score_missing": "no score; check `columns.score`",
    "time_missing": "no time; check `columns.time`",
    "time_placeholder": "a placeholder date; check `columns.time` and `source.date_format`",
    "weight_invalid": "a weight that is missing, negative or infinite; check `columns.weight`",
    "count_invalid": "a count that is missing, negative or not whole; check `columns.count`",
    "follow_up_invalid": "a follow-up that is missing or negative; check `columns.follow_up_days`",
    "decision_missing": "no decision; check `columns.decision`",
}


@dataclass(frozen=True)
class PeriodLedger:
    settings: Settings
    as_of: date
    # The first day for which outcomes are not all in.
    outcomes_until: date
    rows: dict[date, int]
    # By period, where None stands for the rows that belong to none, and rule.
    failures: dict[date | None, dict[str, int]]
    unknown: dict[date, int]
    # Periods that keep the counts of an earlier run, with how far outcomes were in then.
    retained: dict[date, date] = field(default_factory=dict)
    shortfalls: dict[date, Shortfall] = field(default_factory=dict)
    # Rows that the source has held and that the counts lack.
    not_counted: dict[date, int] = field(default_factory=dict)
    # For periods in which every row seems to stand several times, how many.
    copies: dict[date, int] = field(default_factory=dict)
    # The mean weight of each period's cases.
    mean_weights: dict[date, float] = field(default_factory=dict)
    # For an early read: its days, and the periods that were not counted at that age.
    age: int | None = None
    unread: frozenset[date] = frozenset()
    # The day after the latest event, where `outcomes_until` was found from the events.
    heard_until: date | None = None
    # Retained periods whose cases an earlier release chose among repeated scores.
    under_earlier_rule: list[date] = field(default_factory=list)

    @property
    def events_complete_through(self) -> date | None:
        has_events = self.settings.outcomes and self.settings.outcomes.event_time and self.outcomes_until.year > 1
        return self.outcomes_until - timedelta(days=1) if has_events else None

    @property
    def calendar(self) -> Calendar:
        return Calendar(self.settings.periods.length)

    @property
    def external(self) -> date | None:
        """The period that stands for a separate baseline source."""
        return self.calendar.floor(BASELINE_PERIOD) if self.settings.baseline_source else None

    @property
    def periods(self) -> list[date]:
        return sorted(self.rows.keys() - {self.external})

    @property
    def complete(self) -> list[date]:
        """The periods with rows that have ended."""
        return [period for period in self.periods if self.calendar.end(period) <= self.as_of]

    @property
    def total(self) -> int:
        return sum(self.rows.values()) + self.invalid_rows(None)

    def invalid_rows(self, period: date | None) -> int:
        return self.failures.get(period, {}).get("invalid_rows", 0)

    def is_invalid(self, period: date | None) -> bool:
        rows = self.total if period is None else self.rows.get(period, 0)
        return self.invalid_rows(period) > self.settings.validation.max_invalid_share * rows

    def due(self, period: date) -> date:
        """The day from which the period's outcomes should be final."""
        return self.settings.due(period)

    def is_still_watched(self, period: date) -> bool:
        return self.failures.get(period, {}).get(STILL_WATCHED, 0) > _MOST_STILL_WATCHED * self.rows.get(period, 0)

    def is_still_scored(self, period: date) -> bool:
        return self.failures.get(period, {}).get(STILL_SCORED, 0) > _MOST_STILL_SCORED * self.rows.get(period, 0)

    @cached_property
    def first_unfinished(self) -> date:
        """The period that has not ended, or an earlier one in which the scores that stand for cases still change."""
        recent = [period for period in self.complete if self.calendar.end(period) + _LONGEST_WAIT > self.as_of]
        changing = [
            period for period in recent if self.is_still_scored(period) and self.settings.repeats.keep != "first"
        ]
        return min(changing, default=self.calendar.floor(self.as_of))

    def is_final(self, period: date) -> bool:
        if period == self.external:
            return self.settings.baseline_has_outcomes
        if self.is_still_watched(period) or period >= self.first_unfinished:
            return False
        # A period that left the source before its outcomes were in would look deadlier than it was.
        cut_short = self.due(period) > self.retained.get(period, date.max) and self.unknown.get(period, 0) > 0
        return self.settings.has_outcomes and self.due(period) <= self.outcomes_until and not cut_short

    @property
    def last_final(self) -> date | None:
        return max((p for p in self.periods if self.is_final(p) and not self.is_invalid(p)), default=None)

    def faults(self, periods: list[date | None]) -> str:
        """Which rules the rows of these periods broke, and what mends each."""
        totals = {rule: sum(self.failures.get(p, {}).get(rule, 0) for p in periods) for rule in _REMEDIES}
        return " ".join(f"{n:,} have {_REMEDIES[rule]}." for rule, n in totals.items() if n)


def read_ledger(
    counts: Counts, settings: Settings, as_of: date, outcomes_until: date | None, retained: dict[date, date]
) -> PeriodLedger:
    failures: dict[date | None, dict[str, int]] = {}
    for period, rule, n in totals(counts[QUALITY], "period", "rule", of="rows"):
        failures.setdefault(period, {})[rule] = n
    for period, n in totals(counts[UNSCORED].filter(attribute=ALL), "period"):
        failures.setdefault(period, {})["no_score"] = n
    rows = dict(totals(counts[DAYS], "period", of="rows"))
    unknown = dict(totals(counts.unbinned.filter(attribute=ALL, outcome=UNKNOWN), "period"))
    ledger = PeriodLedger(
        settings,
        as_of,
        outcomes_until or as_of,
        rows,
        failures,
        unknown,
        retained,
        copies=_copies(counts),
        under_earlier_rule=_under_earlier_rule(counts, settings, retained),
        mean_weights=_mean_weights(counts),
    )
    _check(ledger)
    if settings.outcomes and not (settings.outcomes.label or settings.outcomes.event_time):
        _refuse_labels_as_events(counts, ledger)
    return ledger


def _under_earlier_rule(counts: Counts, settings: Settings, retained: dict[date, date]) -> list[date]:
    """The present rule came with the tally of alerts, so they are those with cases and none of that."""
    if settings.repeats.keep not in ("highest", "last"):
        return []
    with_cases, with_alerts = (set(frame["period"].unique()) for frame in (counts.unbinned, counts[WATCH]))
    return sorted((retained.keys() & with_cases) - with_alerts)


def _mean_weights(counts: Counts) -> dict[date, float]:
    by_period = counts.unbinned.filter(attribute=ALL).group_by("period")
    return dict(by_period.agg(pl.col("weight").sum() / pl.col("cases").sum()).rows())


def _copies(counts: Counts) -> dict[date, int]:
    """A number that divides the cases of every score bin and outcome of a period."""
    cells = counts[SCORES].filter(attribute=ALL)
    cells = grid.at_levels(cells, grid.highest_levels(cells))
    sizes = cells.group_by("period", "version", "outcome", "bin").agg(pl.col("cases").sum())
    found = {
        period: math.gcd(*cases)
        for period, cases in sizes.group_by("period").agg("cases").rows()
        if len(cases) >= _CELLS_TO_TELL
    }
    return {period: divisor for period, divisor in found.items() if divisor > 1}


def _refuse_labels_as_events(counts: Counts, ledger: PeriodLedger) -> None:
    """A table with a row for everyone is one of labels, whose column has not been named."""
    final = [period for period in ledger.periods if ledger.is_final(period)]
    cells = counts.unbinned.filter(pl.col("period").is_in(final), pl.col("outcome") != UNKNOWN, attribute=ALL)
    classes = dict(totals(cells, "outcome"))
    cases, positives = sum(classes.values()), classes.get(POSITIVE, 0)
    if cases >= _ENOUGH_TO_TELL and positives >= _NEARLY_EVERYONE * cases:
        raise InputError(
            f"{positives / cases:.0%} of the cases have a row in `[outcomes]`, which would make them all positive. "
            "If it is a table of labels, name their column in `outcomes.label`; else set `outcomes.event_time`, "
            "or keep only the events with `outcomes.where`."
        )


def _check(ledger: PeriodLedger) -> None:
    if not ledger.periods and not ledger.invalid_rows(None):
        raise InputError(f"The source has no rows dated before {ledger.as_of}. Check `source.where` and `--as-of`.")
    if all(map(ledger.is_invalid, ledger.periods)):
        raise InputError(f"No period is valid. Of {ledger.total:,} rows: {ledger.faults(list(ledger.failures))}")
    no_score = sum(ledger.failures.get(period, {}).get("no_score", 0) for period in ledger.periods)
    if sum(ledger.rows[period] - ledger.invalid_rows(period) for period in ledger.periods) == no_score:
        raise InputError("No row has a valid score. Check `columns.score` and `model.no_score`.")
    if ledger.external and ledger.is_invalid(ledger.external):
        raise InputError(f"`[baseline_source]` has too many invalid rows: {ledger.faults([ledger.external])}")
