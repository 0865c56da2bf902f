"""The latest scores and flags beside the baseline's. They wait for no outcomes, so a break shows here first."""

import polars as pl

from ...schemas.names import ALL
from ...schemas.periods import Calendar
from ...schemas.scoring import Scoring
from ..cube.slices import Slice
from .passage import NOTHING, Passage, of_version, shown
from .version_facts import VersionFacts, slice_of, slices_in
from .what_matters import cut_short, what_matters

# As many as fit on the first screen, beside the alerts.
_MOST_ROWS = 8
_HEADINGS = {"selection_rate": "Flagged", "mean_score": "Mean score"}
_WIDTH = pl.col("upper") - pl.col("lower")


def latest_flags(facts: VersionFacts, calendar: Calendar, scoring: Scoring) -> Passage:
    metrics = [name for name in _HEADINGS if facts.inputs.score or name != "mean_score"]
    key = ["attribute", "subgroup", "metric"]
    now = facts.latest_rates.filter(pl.col("metric").is_in(metrics), span=facts.span_of_flags)
    before = facts.baseline_rates.select(*key, before="value", width_before=_WIDTH)
    both = now.join(before, on=key, maintain_order="left")
    flags = both.filter(metric="selection_rate")
    is_after = flags["period"][0] > facts.baseline_end

    change = (pl.col("value") - pl.col("before")).abs()
    in_widths = change / (_WIDTH**2 + pl.col("width_before") ** 2).sqrt()
    slices = slices_in(flags)
    clarity = dict(zip(slices, flags.select(in_widths.fill_nan(0).fill_null(-1)).to_series(), strict=True))
    kept = what_matters(slices, [Slice(ALL, ALL), *facts.alerted], clarity, _MOST_ROWS)

    figures = {(slice_of(row), row["metric"]): row for row in both.iter_rows(named=True)}
    columns = ("value", "before") if is_after else ("value",)
    rows = [[str(one), *(shown(name, figures[one, name][end]) for name in metrics for end in columns)] for one in kept]
    header = [heading for name in metrics for heading in (_HEADINGS[name], "Baseline")[: len(columns)]]

    lines = cut_short(len(kept), len(slices), "slices", "changes")
    baseline_start, end = facts.baseline_rates["first_period"][0], calendar.end(flags["period"][0])
    if is_after and any(baseline_start < since < end for since, _ in scoring.rule):
        lines.append("The threshold has changed. Each share flagged is at the threshold of its time.")
    if any(NOTHING in row for row in rows):
        lines.append("A dash is a figure with no cases, or one that is withheld.")
    what = "scores and flags" if facts.inputs.score else "flags"
    version = of_version(facts.version)
    stretch = calendar.stretch(flags["first_period"][0], flags["period"][0])
    return Passage(f"Latest {what}: {stretch}{version}", lines, ["", *header], rows)
