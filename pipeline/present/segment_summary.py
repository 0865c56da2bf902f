"""The segments' part of the summary: each one's rates, and the whole's gaps that come from who is seen where."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from ...schemas.metrics import METRICS
from ...schemas.periods import Calendar
from .passage import NOTHING, Passage, of_version, shown, signed
from .segment_sentences import gap_within
from .version_facts import VersionFacts, slice_of
from .what_matters import CLARITY, cut_short, what_matters

# The spans from which such a gap is told, by preference the one with the most cases.
_SPANS = ("all", "baseline", "last_12")
# So that the summary stays about a screen long.
_MOST_TOLD = 3


def segment_passages(
    facts: VersionFacts, calendar: Calendar, labels: Mapping[str, str], most_rows: int
) -> Iterator[Passage]:
    """`labels` are for the metrics whose own are too long for a column."""
    if facts.segment_rates.is_empty():
        return
    given = set(facts.segment_rates.filter(~pl.col("status").is_in(["not_applicable", "not_observable"]))["metric"])
    metrics = [name for name in facts.shown_metrics if name in given]
    segments = facts.segment_rates["segment"].unique(maintain_order=True).to_list()
    clarity = dict(facts.segment_gaps.group_by("segment").agg(CLARITY.max()).rows())
    table = []
    for segment in what_matters(segments, facts.alerted_segments, clarity, most_rows):
        rates = facts.segment_rates.filter(segment=segment)
        values = dict(rates.select("metric", "value").rows())
        cases = rates.filter(metric="selection_rate")["denominator"].item()
        figures = [shown(name, values[name]) for name in metrics]
        gap = _clearest_gap(facts.segment_gaps.filter(segment=segment))
        table.append([segment, f"{cases:,}" if cases else NOTHING, *figures, gap])

    leading = METRICS[facts.leading[0]].label_for(facts.flag_is)
    lines = [f"The gap is the segment's clearest in {leading}, in points. Each is its own test at 95%."]
    lines += cut_short(len(table), len(segments), "segments")
    title = f"Segments in {calendar.stretch(facts.rates['first_period'][0], facts.period)}"
    header = ["", "Cases", *(labels.get(name, METRICS[name].label) for name in metrics), "Gap"]
    yield Passage(title + of_version(facts.version), lines, header, table)


def _clearest_gap(gaps: pl.DataFrame) -> str:
    """Of those whose interval leaves out 0."""
    clear = gaps.filter(pl.col("lower") * pl.col("upper") > 0)
    if clear.is_empty():
        return ""
    gap = clear.sort(CLARITY).row(-1, named=True)
    return f"{signed(gap['metric'], gap['difference'])} {gap['subgroup']} to {gap['reference']}"


def best_known(gaps: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """Of the rows of `segment_gaps` with a verdict, the first of each subgroup and these keys, by span."""
    by_span = [gaps.drop_nulls("verdict").filter(span=span) for span in _SPANS]
    return pl.concat(by_span).unique(["attribute", "subgroup", *keys], keep="first", maintain_order=True)


def from_segments(facts: VersionFacts, calendar: Calendar) -> list[str]:
    """One sentence for each subgroup, by preference on a leading rate."""
    gaps = facts.gaps_from_segments.filter(pl.col("metric") != "prevalence")
    in_order = pl.concat([*(gaps.filter(metric=name) for name in facts.leading), gaps])
    return [gap_sentence(gap, calendar, facts.flag_is) for gap in best_known(in_order).head(_MOST_TOLD).to_dicts()]


def gap_sentence(gap: Mapping[str, Any], calendar: Calendar, flag_is: str | None) -> str:
    when = "the baseline" if gap["span"] == "baseline" else calendar.stretch(gap["first_period"], gap["period"])
    return f"For {slice_of(gap)} against {gap['reference']} in {when}, the {gap_within(gap, flag_is)}"
