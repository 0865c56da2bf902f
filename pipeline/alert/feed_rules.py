"""The rules of `data` alerts that concern the model's whole feed, so that a version's retirement is no collapse.

A rule is a function from the ledger to its alerts, listed in `FEED_RULES`.
"""

from collections.abc import Callable, Iterator
from datetime import date, timedelta
from statistics import median

from ...schemas.names import STILL_WATCHED
from ..cube.ledger import PeriodLedger
from ..present.passage import counted
from ..stats.chance import beyond_chance
from .habit import is_habit, usual_skip
from .lost_rows import lost_rows
from .record import Alert, episodes

# A period is thin with under this share of the usual rows: a round figure, which the docs state.
THIN_SHARE = 0.5
# It is swollen with this many times the usual rows: just under twice, so that chance does not hide a doubling.
_SWOLLEN_TIMES = 1.9
# What is usual follows a feed that grows, over this many periods.
_RECENT_PERIODS = 12
# With fewer rows than this in a usual period, an empty one can be chance: a Poisson count of mean 5 is 0 in 0.7%.
_HANDFUL = 5
# With a separate baseline source, the usual volume is that of the feed's first period and so many more.
_SETTLING_PERIODS = 3
# So many empty periods, a year of months, suggest old data more than a late feed.
_LONG_AGO = 12


def invalid_rows(ledger: PeriodLedger) -> Iterator[Alert]:
    judgements = [(period, period, ledger.is_invalid(period)) for period in ledger.complete]
    for episode in episodes(judgements):
        stretch = episode.stretch(ledger.calendar)
        rows = sum(ledger.rows[period] for period in episode.bad)
        message = (
            f"Too many rows are invalid in {stretch}, so no figure uses them. "
            f"Of {rows:,} rows: {ledger.faults(list(episode.bad))}"
        )
        yield Alert(ledger.settings.name, "data", "invalid_rows", message, **episode.dates())


def undated_rows(ledger: PeriodLedger) -> Iterator[Alert]:
    complete = ledger.complete
    if complete and ledger.is_invalid(None):
        yield Alert(
            model=ledger.settings.name,
            kind="data",
            topic="undated_rows",
            message=f"Too many rows belong to no period. Of {ledger.total:,} rows: {ledger.faults([None])}",
            opened_period=complete[-1],
            evidence_from=complete[0],
            evidence_to=complete[-1],
        )


def volume(ledger: PeriodLedger) -> Iterator[Alert]:
    """Periods that are empty, thin or swollen against the usual, with the rows taken as a Poisson count."""
    calendar = ledger.calendar
    delivered = ledger.periods
    first_period = delivered[0]
    settled = calendar.start(calendar.index(first_period) + _SETTLING_PERIODS)
    usual_from, usual_to = ledger.settings.periods.baseline or (first_period, settled)
    volumes = [ledger.rows[period] for period in ledger.periods if calendar.floor(usual_from) <= period <= usual_to]
    usual = median(volumes) if volumes else 0
    weights = [
        weight for period, weight in ledger.mean_weights.items() if calendar.floor(usual_from) <= period <= usual_to
    ]
    usual_weight = median(weights or [1]) or 1

    def by_weight(period: date) -> float:
        """Rows that are only sampled at another rate are no change in volume."""
        return ledger.rows[period] * ledger.mean_weights.get(period, usual_weight) / usual_weight

    first = calendar.index(max(usual_from, first_period))
    last = calendar.index(calendar.latest_complete(ledger.as_of))
    # Each swollen period, with what was usual before it.
    swollen: dict[date, float] = {}
    for number, period in enumerate(ledger.periods):
        recent = [ledger.rows[earlier] for earlier in ledger.periods[:number][-_RECENT_PERIODS:]]
        expected, rows = max(usual, median(recent or [0])), ledger.rows[period]
        is_swollen = min(rows, by_weight(period)) >= _SWOLLEN_TIMES * expected > 0
        if period > usual_to and is_swollen and beyond_chance(rows - expected, expected):
            swollen[period] = expected
    # More rows cannot mend either fault, so a period that has not ended is told at once.
    too_many = swollen.keys() | ledger.copies.keys()
    judgements: list[tuple[date, date, bool | None]] = [
        (period, period, True)
        for period in sorted(too_many)
        if period != ledger.external and calendar.index(period) < first
    ]
    for period in map(calendar.start, range(first, last + 1)):
        if rows := ledger.rows.get(period, 0):
            thin = max(rows, by_weight(period)) < THIN_SHARE * usual and beyond_chance(usual - rows, variance=usual)
            judgements.append((period, period, period in too_many or (thin and period > usual_to)))
        elif not is_habit(calendar, delivered, period, usual_to):
            judgements.append(_judge_empty(ledger, period, usual))
    judgements += [(period, calendar.start(last), True) for period in too_many if calendar.index(period) > last]
    for episode in episodes(judgements):
        message = _volume_message(ledger, episode.bad, usual, swollen)
        yield Alert(ledger.settings.name, "data", "volume", message, **episode.dates())


def late_from(ledger: PeriodLedger, period: date) -> date:
    return ledger.calendar.end(period) + timedelta(days=ledger.settings.alerts.late_after_days)


def _judge_empty(ledger: PeriodLedger, period: date, usual: float) -> tuple[date, date, bool | None]:
    """An empty period is bad once it is late. Before that, or if it may be chance, there is no judgement."""
    due = late_from(ledger, period)
    may_be_chance = 0 < usual < _HANDFUL and period < ledger.periods[-1]
    is_late = due <= ledger.as_of and not may_be_chance
    return period, ledger.calendar.latest_complete(due), True if is_late else None


def _volume_message(ledger: PeriodLedger, periods: list[date], usual: float, swollen: dict[date, float]) -> str:
    calendar = ledger.calendar
    sentences = []
    if high := [period for period in periods if period in swollen]:
        fullest = max(high, key=ledger.rows.__getitem__)
        sentences.append(
            f"Volume rose to as many as {ledger.rows[fullest]:,} rows a period in {calendar.listed(high)}, "
            f"from a usual {swollen[fullest]:,.0f}."
        )
    if copied := [period for period in periods if period in ledger.copies]:
        sentences.append(f"Every row of {calendar.listed(copied)} seems to be in the source more than once.")
    if high or copied:
        sentences.append("If rows were loaded twice, remove the copies and use `fairdrift restate`.")
    if thin := [period for period in periods if period in ledger.rows and period not in (*high, *copied)]:
        fewest = min(ledger.rows[period] for period in thin)
        sentences.append(
            f"Volume fell to as few as {fewest:,} rows a period in "
            f"{calendar.stretch(thin[0], thin[-1])}, from a usual {usual:,.0f}."
        )
    if empty := [period for period in periods if period not in ledger.rows]:
        stretch = calendar.stretch(empty[0], empty[-1])
        unbroken = calendar.index(empty[-1]) - calendar.index(empty[0]) < len(empty)
        which = stretch if unbroken else f"{len(empty)} periods in {stretch}"
        sentences.append(f"No rows have arrived for {which}.")
        if skip := usual_skip(calendar, [period for period in ledger.periods if period < empty[-1]]):
            sentences.append(f"The feed usually skips no more than {counted(skip, 'period')} in a row.")
        if len(empty) > _LONG_AGO and empty[-1] == calendar.latest_complete(ledger.as_of):
            sentences.append("To study old data, set `--as-of` to a day just after it ends.")
    return " ".join(sentences)


def outcomes_stalled(ledger: PeriodLedger) -> Iterator[Alert]:
    source = ledger.settings.outcomes
    until = ledger.outcomes_until
    waiting = [period for period in ledger.complete if until < ledger.due(period) <= ledger.as_of]
    if not (source and waiting):
        return
    # A feed whose events still come, though late, has not stalled.
    stalled_from = (ledger.heard_until or until) + timedelta(days=source.stalled_after_days + 1)
    if stalled_from > ledger.as_of:
        return
    noticed = max(ledger.due(waiting[0]), stalled_from)
    has_events = until.year > date.min.year
    reach = f"is complete only through {until - timedelta(days=1)}" if has_events else "has no events"
    message = f"The outcome feed {reach}, so outcomes from {ledger.calendar.name(waiting[0])} on stay pending."
    yield Alert(
        model=ledger.settings.name,
        kind="data",
        topic="outcomes_stalled",
        message=message,
        opened_period=ledger.calendar.latest_complete(noticed),
        evidence_from=waiting[0],
        evidence_to=waiting[-1],
    )


def still_watched(ledger: PeriodLedger) -> Iterator[Alert]:
    """Cases that are scored for ever would keep their periods pending in silence."""
    source = ledger.settings.outcomes
    allowed = timedelta(days=source.stalled_after_days + 1 if source else 0)
    overdue = [period for period in ledger.complete if ledger.due(period) + allowed <= ledger.as_of]
    held = [period for period in overdue if ledger.is_still_watched(period)]
    if not held:
        return
    yield Alert(
        model=ledger.settings.name,
        kind="data",
        topic=STILL_WATCHED,
        message=(
            f"Outcomes of {ledger.calendar.listed(held)} stay pending, because later scores can still make their cases "
            'positive. If scoring never ends, give each episode its own id, or set `repeats.keep` to "first" or "all".'
        ),
        opened_period=ledger.calendar.latest_complete(ledger.due(held[0]) + allowed),
        evidence_from=held[0],
        evidence_to=held[-1],
    )


def earlier_repeat_rule(ledger: PeriodLedger) -> Iterator[Alert]:
    """While periods that were counted under another rule are set against those of the present one."""
    earlier = ledger.under_earlier_rule
    later = [period for period in ledger.complete if period not in earlier]
    if not (earlier and later):
        return
    first, last = ledger.settings.periods.baseline or (date.max, date.min)
    in_baseline = any(ledger.calendar.floor(first) <= period <= last for period in earlier)
    if not in_baseline and sum(period > earlier[-1] for period in later) >= _RECENT_PERIODS:
        return
    message = (
        f"The counts of {ledger.calendar.listed(earlier)} were retained by an earlier release, which took a case's "
        "outcome and subgroups from the one score that it kept. Other periods can have more events and other subgroups "
        "for that reason alone, so a change between them need not be drift. Put their rows back for one run, or "
        + ("move `periods.baseline` to later periods." if in_baseline else "acknowledge this.")
    )
    yield Alert(
        model=ledger.settings.name,
        kind="data",
        topic="earlier_repeat_rule",
        message=message,
        opened_period=later[0],
        evidence_from=earlier[0],
        evidence_to=earlier[-1],
    )


FEED_RULES: list[Callable[[PeriodLedger], Iterator[Alert]]] = [
    invalid_rows,
    undated_rows,
    lost_rows,
    volume,
    outcomes_stalled,
    still_watched,
    earlier_repeat_rule,
]
