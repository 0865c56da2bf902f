"""The subgroups whose impact ratio is under four fifths, in the latest complete periods."""

import polars as pl

from ...schemas.metrics import TO_BEST
from ...schemas.names import MISSING, SPAN_LENGTHS
from ...schemas.periods import Calendar
from ..cube.slices import Slice
from .column_names import ColumnNames
from .passage import first_few, shown
from .version_facts import VersionFacts, slice_of

FOUR_FIFTHS = 0.8
_FAVOURED = {"benefit": "was flagged", "adverse": "went unflagged"}


def four_fifths(facts: VersionFacts, calendar: Calendar, names: ColumnNames) -> list[str]:
    return [*_in_the_whole(facts, calendar, names), *_in_segments(facts, calendar)]


def _ratios(rates: pl.DataFrame, shortest: str) -> tuple[str, pl.DataFrame]:
    """The span of the summary's table, or a longer one that shows more ratios, and its ratios."""
    is_missing = pl.col("subgroup").cast(pl.String).str.contains(MISSING, literal=True)
    ratios = rates.filter(~is_missing, metric=TO_BEST, status="ok")
    spans = [span for span, length in SPAN_LENGTHS.items() if length >= SPAN_LENGTHS[shortest]]
    span = max(spans, key=lambda span: ratios.filter(span=span).height)
    return span, ratios.filter(span=span)


def _in_segments(facts: VersionFacts, calendar: Calendar) -> list[str]:
    """The whole can pass while a segment does not. Among so many ratios, only those beyond chance are told."""
    _, ratios = _ratios(facts.latest_segment_ratios, facts.latest_span)
    under = ratios.filter(pl.col("upper") < FOUR_FIFTHS).sort("upper", maintain_order=True).to_dicts()
    if not under:
        return []
    when = calendar.stretch(under[0]["first_period"], under[0]["period"])
    listed = [f"{Slice.of(row)} ({shown(TO_BEST, row['value'])})" for row in under]
    return [f"Within segments in {when}, the impact ratio was clearly under four fifths for {first_few(listed)}."]


def _in_the_whole(facts: VersionFacts, calendar: Calendar, names: ColumnNames) -> list[str]:
    """The clearest is told in full."""
    latest = facts.latest_rates.filter(status="ok")
    span, ratios = _ratios(latest, facts.latest_span)
    under = ratios.filter(pl.col("value") < FOUR_FIFTHS).sort("upper", maintain_order=True, nulls_last=True).to_dicts()
    if not under or not facts.flag_is:
        return []

    clearest, *others = under
    best = ratios.filter(attribute=clearest["attribute"], value=1, upper=1).row(0, named=True)
    flagged = latest.filter(span=span, metric="selection_rate", attribute=clearest["attribute"])
    rates = [flagged.filter(subgroup=row["subgroup"])["value"].item() for row in (clearest, best)]
    own, of_best = (shown("selection_rate", 1 - rate if facts.flag_is == "adverse" else rate) for rate in rates)
    ratio, lower, upper = (shown(TO_BEST, clearest[end]) for end in ("value", "lower", "upper"))
    is_sure = clearest["upper"] is not None and clearest["upper"] < FOUR_FIFTHS
    text = (
        f"In {calendar.stretch(clearest['first_period'], clearest['period'])}, {slice_of(clearest)} "
        f"{_FAVOURED[facts.flag_is]} less often than {best['subgroup']}, the most favoured ({own} against {of_best}). "
        f"That is an impact ratio of {ratio} (95% interval {lower} to {upper}), "
        f"under four fifths{'' if is_sure else ' though that could be chance'}."
    )
    if others:
        listed = first_few([f"{slice_of(row)} ({shown(TO_BEST, row['value'])})" for row in others])
        text += f" Also under four fifths: {listed}."
    # Or the list would read as clearing them.
    withheld = facts.latest_rates.filter(span=span, metric=TO_BEST, status="too_few")["attribute"]
    if unknown := [names.of(name) for name in dict.fromkeys(withheld) if name not in set(ratios["attribute"])]:
        text += f" The impact ratios by {first_few(unknown)} are withheld."
    return [text]
