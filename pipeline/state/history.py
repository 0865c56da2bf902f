"""Setting what the source holds today beside what was counted before: retained, restated or new."""

import hashlib
from datetime import date

import polars as pl

from ...schemas.errors import InputError
from ...schemas.settings import Settings
from ..count.counts import table
from ..periods import BASELINE_PERIOD, Calendar

Days = dict[date, dict[date, int]]


def days_by_period(counts: pl.DataFrame) -> Days:
    days: Days = {}
    for period, day, n in table(counts, "days").group_by("period", "day").agg(pl.col("n").sum()).rows():
        days.setdefault(period, {})[day] = n
    return days


def periods_to_retain(before: Days, now: Days, old: Settings, new: Settings) -> list[date]:
    """Those that have left the source, and the oldest if rolling retention has cut off its first days."""
    calendar, recut = Calendar(old.periods.length), Calendar(new.periods.length)
    external = calendar.floor(BASELINE_PERIOD)
    present = {calendar.floor(day) for days in now.values() for day in days}
    if new.source and old.source and new.source.where != old.source.where:
        # Under another filter, only what is older than all of today's rows can be said to have left.
        return sorted(
            period for period in before if external != period < min(present - {external}, default=date.max)
        )
    gone = [period for period in before if period not in present and period != external]
    oldest = min(present - {external}, default=None)
    if oldest in before and oldest is not None:
        remaining = {
            day: n for days in now.values() for day, n in days.items() if calendar.floor(day) == oldest
        }
        if _cut_short(before[oldest], remaining, recut.name(oldest)):
            gone.append(oldest)
    return sorted(gone)


def _cut_short(before: dict[date, int], now: dict[date, int], name: str) -> bool:
    first = min(now)
    later_before, later_now = ({day: n for day, n in days.items() if day > first} for days in (before, now))
    if min(before) < first and max(now) > max(before):
        raise InputError(
            f"The source has lost the first days of {name} before its last days were counted. It must keep at "
            "least one whole period and the time between two runs: keep more, or shorten `periods.length`."
        )
    lost = min(before) < first or (bool(later_before) and now[first] < before.get(first, 0))
    return lost and later_before == later_now


def period_digests(counts: pl.DataFrame) -> dict[date, str]:
    """Equal for equal counts, whatever the files that they came in and the level of their bins."""
    keys = [
        "period",
        "table",
        "version",
        "attribute",
        "subgroup",
        "other",
        "other_value",
        "outcome",
        "flagged",
    ]
    summary = (
        counts.lazy()
        .filter(pl.col("period").is_not_null(), pl.col("table") != "overlaps")
        .group_by(keys)
        .agg(pl.col("n", "score_sum", "square_sum").sum())
        .with_columns(pl.col(pl.Categorical).cast(pl.String))
        .sort(keys)
        .collect()
    )
    return {
        period: hashlib.sha256(rows.write_csv().encode()).hexdigest()[:16]
        for (period,), rows in summary.partition_by("period", as_dict=True).items()
    }
