"""One version's periods in order, and the spans that pool them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise

import numpy as np

from ...schemas.errors import InputError
from ...schemas.names import MAX_PERIODS, SPAN_LENGTHS, Status
from ...schemas.scoring import Scoring
from ..stats.arrays import Array
from ..system.caching import cached_property
from .ledger import PeriodLedger

# A longer run of empty periods is a stray date, and a longer wait after the last is old data: neither
# is published period by period.
_LONGEST_GAP, _LONGEST_WAIT = 24, 3

# Positions in the timeline.
Window = tuple[int, ...]


@dataclass(frozen=True)
class Span:
    span: str
    period: date
    first_period: date
    # The periods that figures of the scores rest on, and those that figures of outcomes rest on.
    scores: Window
    outcomes: Window
    score_status: Status
    outcome_status: Status


class Timeline:
    def __init__(
        self, ledger: PeriodLedger, scoring: Scoring, with_cases: set[date], current: bool, starts: Sequence[date] = ()
    ) -> None:
        """`current` says that the version is still in use, so later periods without it are empty ones.

        A segment is given the whole's `starts`, so that a position is the same period in both.
        """
        self.ledger, self.scoring, self.calendar = ledger, scoring, ledger.calendar
        self._with_cases, self._current = with_cases, current
        self.starts = list(starts) or self._axis(with_cases, current)
        self.index = np.array([self.calendar.index(start) for start in self.starts])
        self.external = np.array([start == ledger.external for start in self.starts])
        self.invalid = np.array([ledger.is_invalid(start) for start in self.starts])
        counted = with_cases - ledger.unread
        self.usable = np.array([start in counted for start in self.starts]) & ~self.invalid
        self.complete = self.index < self.calendar.index(ledger.first_unfinished)
        self.final = np.array([ledger.is_final(start) for start in self.starts])
        self.has_outcomes = ledger.settings.has_outcomes
        # The periods for which nothing more is awaited.
        self.settled = self.final if self.has_outcomes else self.complete
        if scoring.baseline:
            self.baseline_ends = first, last = tuple(map(self.calendar.index, scoring.baseline))
            self.in_baseline = (self.index >= first) & (self.index <= last)
        else:
            # A separate baseline is taken to end just before the first period.
            first = int(self.index[~self.external].min(initial=self.calendar.index(ledger.as_of)))
            self.baseline_ends = first - 1, first - 1
            self.in_baseline = self.external
        self.after = (self.index > self.baseline_ends[1]) & ~self.external
        self.baseline = self.window(self.in_baseline)
        self.baseline_ended = self.baseline_ends[1] < self.calendar.index(ledger.first_unfinished)
        self.baseline_settled = self.baseline_ended and bool(self.settled[list(self.baseline)].all())
        all_final = bool(self.final[list(self.baseline)].all())
        self.baseline_final = self.baseline_ended and all_final and ledger.settings.baseline_has_outcomes

    def _axis(self, with_cases: set[date], current: bool) -> list[date]:
        ledger, index = self.ledger, self.calendar.index
        external = [start for start in with_cases if start == ledger.external]
        own = sorted(index(start) for start in with_cases if start != ledger.external)
        filled = set(own)
        if own:
            first = own[0] if ledger.settings.columns.version else index(ledger.periods[0])
            last = index(ledger.periods[-1]) if current else own[-1]
            filled.update(number for number in map(index, ledger.periods) if first <= number <= last)
            for one, following in pairwise(sorted(filled)):
                if following - one - 1 <= _LONGEST_GAP:
                    filled.update(range(one, following))
            if current and index(ledger.as_of) - last - 1 <= _LONGEST_WAIT:
                filled.update(range(last, index(ledger.as_of)))
        if len(filled) > MAX_PERIODS:
            raise InputError(
                f"The data covers {len(filled):,} periods and the limit is {MAX_PERIODS:,}. "
                "Lengthen `periods.length`, or leave out old rows with `source.where`."
            )
        return [*external, *map(self.calendar.start, sorted(filled))]

    def under(self, scoring: Scoring) -> "Timeline":
        """The same periods, with other thresholds in force."""
        return Timeline(self.ledger, scoring, self._with_cases, self._current, self.starts)

    def window(self, chosen: Array) -> Window:
        return tuple(np.flatnonzero(chosen & self.usable).tolist())

    @property
    def each_period(self) -> list[Window]:
        return [(position,) for position in range(len(self.starts))]

    def judged_in(self, period: date, outcomes: bool) -> date:
        """The latest complete period when a period's scores, or else its outcomes, are in."""
        return self.calendar.latest_complete(self.ledger.due(period)) if outcomes else period

    def last(self, length: int, position: int) -> Array:
        """The periods among the `length` calendar periods that end at a position."""
        return (self.index <= self.index[position]) & (self.index > self.index[position] - length) & ~self.external

    def weights(self, windows: Sequence[Window]) -> Array:
        matrix = np.zeros((len(windows), len(self.starts)))
        for row, window in enumerate(windows):
            matrix[row, list(window)] = 1
        return matrix

    @cached_property
    def _in_force(self) -> list[list[float]]:
        """For each period, the thresholds that applied in it, in order."""
        result = []
        for start in self.starts:
            end = min(self.calendar.end(start), self.ledger.as_of) - timedelta(days=1)
            days = [start, *(since for since, _ in self.scoring.rule if start < since <= end)]
            result.append([t for day in days if (t := self.scoring.rule_on(day)) is not None])
        return result

    def threshold(self, window: Window) -> float | None:
        """The one threshold that flagged the cases throughout, if there is one."""
        applied = self.applied(window)
        return applied.pop() if len(applied) == 1 and self.scoring.schedule else None

    def applied(self, window: Window) -> set[float]:
        """The thresholds of some periods, whether they flagged the cases or a decision did."""
        return {value for position in window for value in self._in_force[position]}

    def cut(self, window: Window) -> int:
        """Which of the version's thresholds was in force at the window's end."""
        applied = self._in_force[window[-1]] if window else []
        return self.scoring.thresholds.index(applied[-1]) if applied and self.scoring.thresholds else 0

    @property
    def _without_outcomes(self) -> Status:
        return Status.pending if self.has_outcomes else Status.not_applicable

    def span(self, name: str, position: int, among: Array) -> Span:
        """The span of one kind that ends at a position, within the periods `among`."""
        covered = among & (self.last(SPAN_LENGTHS[name], position) if name in SPAN_LENGTHS else True)
        scores = self.window(covered)
        status = Status.ok if self.complete[covered].all() else Status.partial
        if not scores:
            status = Status.invalid if self.invalid[covered].any() else Status.no_data
        outcomes = self.window(covered & self.final)
        ready = outcomes if name == "all" else self.final[covered].all() or outcomes == scores
        outcome_status = status if not scores else Status.ok if ready else self._without_outcomes
        first = self.starts[int(covered.argmax())]
        return Span(name, self.starts[position], first, scores, outcomes if ready else scores, status, outcome_status)

    def _spans(self, among: Array) -> list[Span]:
        spans = [self.span(name, p, among) for name in SPAN_LENGTHS for p in np.flatnonzero(among).tolist()]
        if with_data := np.flatnonzero(among & (self.usable | self.invalid)).tolist():
            spans.append(self.span("all", with_data[-1], among & (self.index <= self.index[with_data[-1]])))
        return spans

    @cached_property
    def baseline_span(self) -> Span:
        first, last = map(self.calendar.start, self.baseline_ends)
        status = Status.ok if self.baseline_ended else Status.partial
        if not self.baseline:
            status = Status.invalid if self.invalid[self.in_baseline].any() else Status.no_data
        outcome_status = status if self.baseline_final or not self.baseline else self._without_outcomes
        return Span("baseline", last, first, self.baseline, self.baseline, status, outcome_status)

    @cached_property
    def spans(self) -> list[Span]:
        return [*self._spans(~self.external), self.baseline_span]

    @cached_property
    def compared_spans(self) -> list[Span]:
        """The spans that are set against the baseline, which hold only periods after it."""
        return self._spans(self.after)


class Windows:
    """The distinct sets of periods behind some spans, so that each is measured once."""

    def __init__(self, spans: Iterable[Span], also: Iterable[Span] = ()) -> None:
        self.spans = list(spans)
        self.windows = list(dict.fromkeys(w for span in (*self.spans, *also) for w in (span.scores, span.outcomes)))
        self.place = {window: number for number, window in enumerate(self.windows)}

    def of(self, outcomes: bool) -> Array:
        """Each span's window, for figures that need outcomes or for those that do not."""
        return np.array([self.place[span.outcomes if outcomes else span.scores] for span in self.spans], int)

    def status(self, outcomes: bool) -> Array:
        return np.array([span.outcome_status if outcomes else span.score_status for span in self.spans], np.int8)
