"""The one `data` alert for all periods whose published counts and source have come apart."""

from collections.abc import Iterator
from datetime import date

from ...schemas.periods import Calendar
from ...schemas.shortfall import Lost
from ..cube.ledger import PeriodLedger
from .record import Alert


def lost_rows(ledger: PeriodLedger) -> Iterator[Alert]:
    if not (shortfalls := ledger.shortfalls):
        return
    calendar, periods = ledger.calendar, sorted(shortfalls)
    cases = {period: one.cases for period, one in shortfalls.items() if one.cases}
    outcomes = {period: one.outcomes for period, one in shortfalls.items() if one.outcomes and not one.cases}
    not_counted = {period: one.not_counted for period, one in shortfalls.items() if one.not_counted}
    again = sorted(period for period, one in shortfalls.items() if one.counts_ids_again)
    unseen = sorted(period for period, one in shortfalls.items() if one.has_unseen_days)
    of_events = ledger.settings.outcomes is not None and ledger.settings.outcomes.label is None
    sentences = []
    if cases:
        sentences.append(f"The source has lost {_size(cases, 'cases', calendar)}.")
    if outcomes:
        sentences.append(f"The source has lost {_size(outcomes, 'events' if of_events else 'outcomes', calendar)}.")
    if cases or outcomes:
        sentences.append("The earlier counts are still published, so no change to those periods is taken up.")
    if not_counted:
        sentences.append(
            f"The figures lack {_size(not_counted, 'rows', calendar)}, since the source never held them "
            "together with the rest."
        )
    if unseen:
        sentences.append(f"Some days of {calendar.listed(unseen)} came and went between two runs, so they are missing.")
    if again:
        sentences.append(
            f"The cases of {calendar.listed(again)} may include ids that were counted before, "
            "since their first scores have left the source."
        )
    if cases or outcomes:
        separate = bool(outcomes and ledger.settings.outcomes)
        sections = ["[source]"] * bool(cases or not separate) + ["[outcomes]"] * separate
        sentences += _remedies(sorted({*cases, *outcomes}), " and ".join(sections), calendar)
    else:
        # `restate` would take what little the source has left of them.
        sentences.append(
            "Put all their rows back for one run, or acknowledge this. To prevent it, keep rows for longer "
            "(`keeps_days`) or run more often."
        )
    yield Alert(
        model=ledger.settings.name,
        kind="data",
        topic="lost_rows",
        message=" ".join(sentences),
        opened_period=min(one.noticed for one in shortfalls.values()),
        evidence_from=periods[0],
        evidence_to=periods[-1],
        periods=periods,
    )


def _remedies(periods: list[date], sections: str, calendar: Calendar) -> list[str]:
    first, last = calendar.runs(periods)[0]
    more = "" if last == periods[-1] else ", and likewise for the others"
    return [
        f"If old rows are dropped on purpose, set `keeps_days` under {sections} to the days kept.",
        "If the export is broken, mend it. If the source is right, and what it has lost was false or counted twice, "
        f"use `fairdrift restate CONFIG --from {calendar.option(first)} --to {calendar.option(last)}`{more}.",
    ]


def _size(losses: dict[date, Lost], noun: str, calendar: Calendar) -> str:
    number = sum(lost.number for lost in losses.values())
    of = sum(lost.of for lost in losses.values())
    return f"{number:,} of the {of:,} {noun} ({number / of:.0%}) of {calendar.listed(sorted(losses))}"
