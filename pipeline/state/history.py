"""Setting what the source holds today beside what was counted before: retained, restated or new."""

import hashlib
from datetime import date
from statistics import median

import polars as pl

from ...schemas.errors import InputError
from ...schemas.names import ALL
from ...schemas.periods import BASELINE_PERIOD, Calendar
from ...schemas.settings import Settings
from ..count.counts import table, totals
from ..stats.arrays import POSITIVE, UNKNOWN

Days = dict[date, int]
# A purge may leave this share of the rows behind, and a stray date makes a period of this share of the usual.
_STRAY = 0.05


def _days(counts: pl.DataFrame, calendar: Calendar) -> dict[date, Days]:
    found: dict[date, Days] = {}
    for day, n in totals(table(counts, "days"), "day"):
        found.setdefault(calendar.floor(day), {})[day] = n
    found.pop(calendar.floor(BASELINE_PERIOD), None)
    return found


def _outcomes(counts: pl.DataFrame, settings: Settings) -> dict[date, int]:
    """By period, the cases that owe their outcome to a row of the second source."""
    owed = (
        pl.col("outcome") != UNKNOWN if settings.outcomes and settings.outcomes.label else pl.col("outcome") == POSITIVE
    )
    return dict(totals(table(counts, "cells").filter(owed, attribute=ALL), "period"))


def periods_to_retain(stored: pl.DataFrame, fresh: pl.DataFrame, settings: Settings, same_outcomes: bool) -> list[date]:
    """Those that have left the source, and the oldest where rolling retention has cut into them.

    `settings` are those of the stored counts. With `same_outcomes`, a second source is read as it was.
    """
    calendar = Calendar(settings.periods.length)
    before, now = _days(stored, calendar), _days(fresh, calendar)
    retained = set(before) - set(now)
    usual = median([sum(days.values()) for days in before.values()] or [0])
    had, has = (_outcomes(counts, settings) if same_outcomes else {} for counts in (stored, fresh))
    for period in sorted(before.keys() & now.keys()):
        was, left = sum(before[period].values()), sum(now[period].values())
        outcomes_purged = left == was and has.get(period, 0) < had.get(period, 0)
        if left <= _STRAY * was or outcomes_purged or _cut_short(before[period], now[period], calendar.name(period)):
            retained.add(period)
        elif was > _STRAY * usual:
            break
    return sorted(retained)


def _cut_short(before: Days, now: Days, name: str) -> bool:
    """Whether the period's first days are gone, and little else about it has changed."""
    days, cut, was, left = sorted(before.keys() | now.keys()), 0, 0, 0
    for number, day in enumerate(days, 1):
        was, left = was + before.get(day, 0), left + now.get(day, 0)
        if left <= _STRAY * was and not now.get(day):
            cut = number
    if cut and max(now) > max(before):
        raise InputError(
            f"The source has lost the first days of {name} before its last days were counted. It must keep "
            "at least one whole period and the time between two runs: keep more, or shorten `periods.length`."
        )
    changes = [before.get(day, 0) - now.get(day, 0) for day in days]
    # The cut may fall within a day.
    lost, later = sum(changes[: cut + 1]), changes[cut + 1 :]
    return lost > 0 and bool(cut or later) and sum(map(abs, later)) <= lost / 10


def period_digests(brief: pl.DataFrame) -> dict[date, str]:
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
        brief.lazy()
        .filter(pl.col("period").is_not_null())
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
