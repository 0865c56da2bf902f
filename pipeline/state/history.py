"""Setting what the source holds today beside what was counted before: retained, restated or new."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import date
from statistics import median

import polars as pl

from ...schemas.errors import InputError
from ...schemas.names import ALL
from ...schemas.periods import BASELINE_PERIOD, Calendar
from ...schemas.settings import Settings
from ..count.counts import Counts, together, totals
from ..count.tallies import DAYS
from ..request import Request
from ..stats.arrays import POSITIVE, UNKNOWN
from .digests import period_digests
from .guards import refuse_mixing, refuse_other_source, same_cases
from .record import PeriodRecord, State
from .sources import SourceCounts
from .stored import write_counts

Days = dict[date, int]
# A purge may leave this share of the rows behind, and a stray date makes a period of this share of the usual.
_STRAY = 0.05


def _days(counts: Counts, calendar: Calendar) -> dict[date, Days]:
    found: dict[date, Days] = {}
    for day, n in totals(counts[DAYS], "day", of="rows"):
        found.setdefault(calendar.floor(day), {})[day] = n
    found.pop(calendar.floor(BASELINE_PERIOD), None)
    return found


def _outcomes(counts: Counts, settings: Settings) -> dict[date, int]:
    """By period, the cases that owe their outcome to a row of the second source."""
    owed = (
        pl.col("outcome") != UNKNOWN if settings.outcomes and settings.outcomes.label else pl.col("outcome") == POSITIVE
    )
    return dict(totals(counts.unbinned.filter(owed, attribute=ALL), "period"))


def periods_to_retain(stored: Counts, fresh: Counts, settings: Settings, same_outcomes: bool) -> list[date]:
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


@dataclass(frozen=True)
class History:
    """The counts to publish, and the state that refers to them."""

    state: State
    counts: Counts
    rows_read: int
    digests: dict[date, str] = field(default_factory=dict)
    restated: list[date] = field(default_factory=list)
    # What the user should hear of that is no alert.
    notices: list[str] = field(default_factory=list)


def set_beside_history(request: Request, source: SourceCounts) -> History:
    settings, stored = request.settings, source.stored
    old = stored.settings_or(settings)
    if request.dry or not request.full:
        refuse_other_source(old, settings, source.published, source.counts)
    same_outcomes = settings.outcomes is not None and same_cases(old, settings)
    retained = periods_to_retain(source.published, source.counts, old, same_outcomes)
    if old.source and settings.source and old.source.where != settings.source.where:
        # A period that another filter leaves out has not left the source.
        retained = [period for period in retained if period in stored.retained]
    kept = source.published.only(retained)
    refuse_mixing(old, settings, retained, kept.versions)
    counts = together([source.counts.without(retained), kept])
    before, digests = period_digests(source.published), period_digests(counts)
    periods = {period: PeriodRecord(outcomes_until=source.outcomes_until or request.as_of) for period in digests}
    for period in retained:
        file = stored.periods[period].retained_file or (
            "-" if request.dry else write_counts(request.store, kept.only([period]))
        )
        periods[period] = stored.periods[period].model_copy(update={"retained_file": file})
    log = deepcopy(stored.log)
    for note in _baseline_moves(old, settings):
        log.add_event(request.now, "baseline_moved", None, note)
    changes = {
        "units": source.units,
        "bands": source.bands,
        "outcomes_until": source.outcomes_until,
        "periods": periods,
        "forgotten": [period for period in stored.forgotten if period not in periods],
        "log": log,
    }
    restated = sorted(period for period in before if digests.get(period) != before[period])
    notices = []
    if gone := [period for period in retained if period not in stored.retained]:
        stretch = Calendar(settings.periods.length).stretch(gone[0], gone[-1])
        notices.append(
            f"The source no longer holds all of {stretch}, so the earlier counts are retained. "
            "`fairdrift forget` drops them."
        )
    if source.recounted:
        notices.append("The settings changed what is counted, so the source was read again.")
    return History(stored.model_copy(update=changes), counts, source.rows_read, digests, restated, notices)


def _baseline_moves(old: Settings, new: Settings) -> Iterator[str]:
    for version in (None, *sorted(new.versions.keys() & old.versions.keys())):
        baselines = [settings.scoring(version).baseline for settings in (old, new)]
        if baselines[0] != baselines[1]:
            before, after = (" to ".join(map(str, days)) if days else "a separate source" for days in baselines)
            yield f"From {before}, to {after}{f', for {version}' if version else ''}."
