"""One spelling for each subgroup, and one reference for each group column."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date
from functools import cache

import polars as pl

from ...schemas.errors import InputError, too_many_subgroups
from ...schemas.names import ALL, AND, MAX_SUBGROUPS, MISSING, suggestion
from ..count.counts import PARTS, table, totals
from ..read.values import fold
from .ledger import PeriodLedger


@dataclass
class Labels:
    """What is chosen once and then kept between runs."""

    # By column, the shown spelling of each folded label.
    spellings: dict[str, dict[str, str]] = field(default_factory=dict)
    references: dict[str, str] = field(default_factory=dict)

    def shown(self, columns: tuple[str, ...], counted: str) -> str:
        parts = zip(columns, counted.split(PARTS), strict=True) if columns else ()
        return AND.join(self.spellings[column][fold(part)] for column, part in parts) or ALL


def natural_order(label: str) -> tuple[object, ...]:
    """Numbers by their value, the lowest band first and the missing last."""
    pieces = re.split(r"(\d+)", label.casefold())
    by_value = [int(piece) if number % 2 else piece for number, piece in enumerate(pieces)]
    return MISSING in label, not label.startswith("under "), by_value, label


def choose_labels(counts: pl.DataFrame, ledger: PeriodLedger, kept: Labels) -> tuple[Labels, Labels]:
    """The labels for this run, and those to keep: a reference is only kept once the baseline has ended."""
    settings = ledger.settings
    seen = _seen(counts, ledger)
    spellings = {column: dict(kept.spellings.get(column, {})) for column in settings.columns.labelled}
    sizes: dict[str, Counter[str]] = defaultdict(Counter)
    baseline_sizes: dict[str, Counter[str]] = defaultdict(Counter)
    # The commonest spelling of the first period in which a label appears: later data cannot change it.
    for (column, period, label, in_baseline), n in sorted(seen.items(), key=lambda i: (i[0][1], -i[1], i[0][2])):
        shown = spellings[column].setdefault(fold(label), label)
        sizes[column][shown] += n
        if in_baseline and not ledger.is_invalid(period):
            baseline_sizes[column][shown] += n
    for column, found in sizes.items():
        if len(found) > MAX_SUBGROUPS or (len(found) > 50 and 2 * len(found) > ledger.total):
            raise too_many_subgroups(column)
    days = [settings.scoring(version).baseline for version in (None, *settings.versions)]
    ended = any(span is None or ledger.calendar.end(span[1]) <= ledger.as_of for span in days)
    references, lasting = {}, dict(kept.references)
    for column in settings.columns.grouping:
        ranked = sorted((baseline_sizes[column] or sizes[column]).items(), key=lambda i: (i[0] == MISSING, -i[1], i[0]))
        if column in settings.reference:
            references[column] = _named(column, str(fold(settings.reference[column])), spellings[column], ended)
        elif kept.references.get(column) in sizes[column]:
            references[column] = kept.references[column]
        else:
            references[column] = ranked[0][0] if ranked else MISSING
            if ended and baseline_sizes[column]:
                lasting[column] = references[column]
    return Labels(spellings, references), Labels(kept.spellings | spellings, lasting)


def _named(column: str, wanted: str, spellings: dict[str, str], baseline_ended: bool) -> str:
    if wanted not in spellings and baseline_ended:
        known = sorted(spellings.values(), key=natural_order)
        hint = suggestion(wanted, known) or f" It has: {', '.join(known[:20])}."
        raise InputError(f"`reference.{column}` is `{wanted}`, which is not a subgroup of `{column}`.{hint}")
    return spellings.get(wanted, wanted)


def _seen(counts: pl.DataFrame, ledger: PeriodLedger) -> Counter[tuple[str, date, str, bool]]:
    """Cases by column, period, label as counted, and whether the period is in their version's baseline."""
    settings = ledger.settings
    attributes = settings.columns.attributes
    baseline_of = cache(lambda version: settings.scoring(version).baseline)

    @cache
    def in_baseline(version: str, period: date) -> bool:
        days = baseline_of(version)
        return ledger.calendar.floor(days[0]) <= period <= days[1] if days else period == ledger.external

    seen: Counter[tuple[str, date, str, bool]] = Counter()
    slices = counts.lazy().filter(pl.col("table").is_in(["cells", "unscored"]))
    for version, period, attribute, subgroup, cases in totals(slices, "version", "period", "attribute", "subgroup"):
        for column, label in zip(attributes.get(attribute, ()), subgroup.split(PARTS), strict=False):
            # A column that is also an attribute of its own is not counted again in its intersections.
            seen[column, period, label, in_baseline(version, period)] += cases * (
                column == attribute or column not in attributes
            )
    strata = table(counts, "strata").filter(attribute=ALL)
    for period, column, label, cases in totals(strata, "period", "other", "other_value"):
        if column in settings.columns.case_mix:
            seen[column, period, label, False] += cases * (column not in settings.columns.grouping)
    return seen
