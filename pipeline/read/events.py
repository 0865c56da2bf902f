"""Outcomes from a table of events: whether one fell within the horizon of a case's scores, and when."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

import polars as pl

from ...schemas.rows import DAYS_SEEN, is_dated
from ...schemas.settings import Settings
from ...schemas.sources import Outcomes
from .follow_up import FOLLOW_UP, days_between
from .repeats import CASE_TIME, case_key
from .units import drops_repeats
from .watching import cases_of

_id = pl.col("id")
_time = pl.col("time")
_event = pl.col("event")
_first_time = pl.coalesce(f"^{CASE_TIME}$", "time")
_is_midnight = _event.dt.time() == time()
# Midnight is a time like the others unless it is over so many times as common as any of them.
_COMMONER = 2


def midnight_is_a_day(events: Iterable[pl.DataFrame], as_of: date) -> bool:
    """Whether events at midnight are known only by their day, and are not just some of a feed that is timed."""
    heard = (some.filter(_event < as_of, is_dated(_event.dt.date())) for some in events)
    by_share = pl.concat(some.group_by(at=_event.dt.time()).len() for some in heard)
    by_time = by_share.group_by("at").agg(pl.col("len").sum())
    is_midnight, number = pl.col("at") == time(), pl.col("len")
    at_midnight, at_most = by_time.select(
        number.filter(is_midnight).sum(), others=number.filter(~is_midnight).max()
    ).row(0)
    return at_midnight > _COMMONER * (at_most or 0)


@dataclass(frozen=True)
class Events:
    settings: Settings
    source: Outcomes
    # The start of the first day for which the feed is not complete.
    known_until: datetime
    midnight_is_a_day: bool
    # Where the rows that are set aside are noted, by rule.
    notes: Counter[str]
    # Where the cases that only a later score's horizon keeps open are noted, by their first day.
    still_watched: Counter[date]

    @property
    def _horizon(self) -> timedelta:
        return timedelta(days=self.settings.horizon_days)

    @property
    def _after_score(self) -> pl.Expr:
        """Whether the event can have followed the score, by at least the lead."""
        lead = timedelta(hours=self.source.min_lead_hours)
        # An event that is known only by its day may fall at any time in that day.
        end_of_day = _event + timedelta(days=1, microseconds=-1)
        latest = pl.when(_is_midnight & self.midnight_is_a_day).then(end_of_day).otherwise(_event)
        return latest >= _time + lead if lead else latest > _time

    def cases(self, rows: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
        """With their `outcome` and, where events have times, `DAYS_SEEN`."""
        if not self.source.event_time:
            return self._one_each(rows).with_columns(outcome=self._outcome(_id.is_in(events["id"].implode()), _time))
        if drops_repeats(self.settings):
            rows = self._before_first_event(rows, events)
        if self.settings.repeats.keep == "highest":
            # Any score can make the case positive, so it is negative only once its last one's horizon has ended.
            last_time = pl.when(_id.is_not_null()).then(_time.max().over(case_key(rows))).otherwise(_time)
            cases = self._one_each(self._with_outcomes(rows, events, last_time))
            self._note_still_watched(cases)
        elif self.settings.repeats.keep == "last":
            # The outcome is the last score's, but the warning may have come from an earlier one.
            cases = self._one_each(self._with_outcomes(rows, events, _time))
        else:
            cases = self._with_outcomes(self._one_each(rows), events, _time)
        start = _first_time if self.settings.repeats.keep == "highest" else _time
        end = pl.when(pl.col("outcome") == 1).then(_event).otherwise(self.known_until)
        # No event can be found for a row with no id, so it is never followed.
        days = pl.when(_id.is_not_null()).then(days_between(start, end)).otherwise(0)
        return cases.with_columns(days.alias(DAYS_SEEN))

    def _one_each(self, rows: pl.DataFrame) -> pl.DataFrame:
        return cases_of(rows, self.settings, self.notes)

    def _note_still_watched(self, cases: pl.DataFrame) -> None:
        is_open = pl.col("outcome").is_null() & _id.is_not_null() & (_first_time + self._horizon <= self.known_until)
        days = cases.filter(is_open).group_by(day=_first_time.dt.date()).len().filter(is_dated(pl.col("day")))
        self.still_watched.update(dict(days.rows()))

    def _outcome(self, has_event: pl.Expr, last_time: pl.Expr) -> pl.Expr:
        has_ended = (last_time + self._horizon <= self.known_until) & _id.is_not_null()
        return pl.when(has_event).then(1).when(has_ended).then(0).cast(pl.Int8)

    def _before_first_event(self, rows: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
        first_events = events.group_by("id").agg(_event.min())
        in_time = rows.join(first_events, on="id", how="left").filter(self._after_score.fill_null(True)).drop("event")
        self.notes["scored_after_event"] += rows.height - in_time.height
        return in_time

    def _with_outcomes(self, rows: pl.DataFrame, events: pl.DataFrame, last_time: pl.Expr) -> pl.DataFrame:
        """Each row with the first `event` within its horizon, if there is one."""
        rows = rows.with_row_index("row")
        pairs = rows.select("row", "id", "time", f"^{FOLLOW_UP}$").join(events, on="id")
        counts = self._after_score & (_event <= _time + self._horizon)
        if FOLLOW_UP in rows.columns:
            # Events that are heard of after a case was lost have no survivors to stand beside. Its last day is whole.
            counts &= (days_between(_time, _event) < pl.col(FOLLOW_UP) + 1).fill_null(True)
        found = pairs.group_by("row").agg(pl.when(counts).then(_event).min(), early=(~self._after_score).any())
        self.notes["event_before_score"] += found.filter("early", _event.is_null()).height
        joined = rows.join(found.drop("early"), on="row", how="left").drop("row")
        return joined.with_columns(outcome=self._outcome(_event.is_not_null(), last_time))
