"""How far a feed of events is complete, where its latest events may not have been entered yet."""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from ...schemas.rows import is_dated
from ..stats.arrays import Array
from ..stats.late_entry import days_short

_time, _event, _day = pl.col("time"), pl.col("event"), pl.col("day")


class FeedEnd(NamedTuple):
    # The first day for which the feed is not complete.
    complete_until: date
    # The day after its latest event, where that is what `complete_until` was found from.
    heard_until: date | None = None


def feed_end(shares: Iterable[Sequence[pl.DataFrame]], horizon_days: float, as_of: date, known: date | None) -> FeedEnd:
    """From the scores and the events of each share of the ids.

    What an earlier run has `known` to be complete stays so, unless the feed no longer reaches that far.
    """
    by_share = [_by_day(scores, events, horizon_days, as_of) for scores, events in shares]
    scored, events, matched = map(pl.concat, zip(*by_share, strict=True))
    latest = events.select(_day.max()).item()
    if latest is None:
        return FeedEnd(date.min + timedelta(days=1))
    heard_until = latest + timedelta(days=1)
    complete_until = heard_until - timedelta(days=days_short(*_found_and_expected(scored, matched, latest)))
    return FeedEnd(min(max(complete_until, known or date.min), heard_until), heard_until)


def _by_day(scores: pl.DataFrame, events: pl.DataFrame, horizon_days: float, as_of: date) -> list[pl.DataFrame]:
    """The numbers of scores, of events, and of events within a score's horizon by their delay after the nearest."""
    scored = scores.lazy().select("id", day=_time.dt.date()).filter(is_dated(_day))
    heard = events.lazy().filter(_event < as_of).select("id", day=_event.dt.date()).filter(is_dated(_day))
    pairs = heard.join(scored.rename({"day": "scored"}), on="id")
    delay = (_day - pl.col("scored")).dt.total_days()
    each_event = pairs.filter(delay.is_between(0, np.ceil(horizon_days))).group_by("id", "day").agg(delay=delay.min())
    return pl.collect_all(
        [scored.group_by("day").len(), heard.group_by("day").len(), each_event.group_by("day", "delay").len()]
    )


def _found_and_expected(scored: pl.DataFrame, matched: pl.DataFrame, latest: date) -> list[Array]:
    """By days before the `latest`: the events within a score's horizon, and as many as the scores would lead to.

    Each day's scores are followed by events after the feed's usual delays, so a population that grows or ends is
    not taken for a change in the feed.
    """
    if matched.is_empty():
        return [np.zeros(0), np.zeros(0)]
    age = (pl.lit(latest) - _day).dt.total_days()
    scored, matched = scored.filter(_day <= latest).with_columns(age=age), matched.with_columns(age=age)
    rows = np.bincount(scored["age"], scored["len"])
    found = np.bincount(matched["age"], matched["len"], rows.size)
    by_delay = np.bincount(matched["delay"], matched["len"])
    old_enough = rows[::-1].cumsum()[::-1][: by_delay.size]
    expected = np.convolve(rows[::-1], by_delay / old_enough)[: rows.size][::-1]
    return [found, expected]
