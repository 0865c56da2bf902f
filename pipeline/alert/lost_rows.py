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
    sentences = []
    if cases:
        sentences.append(f"The source has lost {_size(cases, 'cases', calendar)}.")
    if outcomes:
        sentences.append(f"The source has lost {_size(outcomes, 'outcomes', calendar)}.")
    if cases or outcomes:
        sentences.append("The earlier counts are still published, so no change to those periods is taken up.")
    if not_counted:
        sentences.append(
            f"The figures lack {_size(not_counted, 'rows', calendar)}, since the source never held them "
            "together with the rest."
        )
    if again:
        sentences.append(
            f"The cases of {calendar.listed(again)} may include ids that were counted before, "
            "since their first scores have left the source."
        )
    separate = bool(outcomes and ledger.settings.outcomes)
    sections = " and ".join([*(["[source]"] if cases or not separate else []), *(["[outcomes]"] if separate else [])])
    if cases or outcomes:
        sentences.append(f"If old rows are dropped on purpose, set `keeps_days` under {sections} to the days kept.")
    else:
        sentences.append("If the source drops old rows, it must keep them for longer (`keeps_days`).")
    first, last = calendar.runs(periods)[0]
    more = "" if last == periods[-1] else ", and likewise for the others"
    sentences.append(
        f"If the export is broken, mend it. If the source is right, use "
        f"`fairdrift restate CONFIG --from {calendar.option(first)} --to {calendar.option(last)}`{more}."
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


def _size(losses: dict[date, Lost], noun: str, calendar: Calendar) -> str:
    number = sum(lost.number for lost in losses.values())
    of = sum(lost.of for lost in losses.values())
    return f"{number:,} of the {of:,} {noun} ({number / of:.0%}) of {calendar.listed(sorted(losses))}"
