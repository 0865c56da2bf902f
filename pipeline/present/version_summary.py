"""One version's part of the summary: its rates, its standing gaps, and what could not be assessed."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from typing import Any

import polars as pl

from ...schemas.metrics import METRICS, TO_BEST
from ...schemas.names import ALL
from ...schemas.periods import Calendar
from ...schemas.settings import Settings
from ..cube.slices import Slice
from .column_names import ColumnNames
from .four_fifths import four_fifths
from .further_rates import care_passages, override_passages, tier_passages, warning_passages
from .harms import harms_told
from .latest_flags import latest_flags
from .missing_outcomes import missing_outcomes
from .passage import NOTHING, Passage, first_few, of_version, shown, signed
from .segment_summary import from_segments, segment_passages
from .version_facts import VersionFacts, slice_of, slices_in
from .what_matters import cut_short

# Where a metric's label is too long for a column.
_SHORT_LABELS = {"prevalence": "Prev.", "selection_rate": "Flagged", "observed_expected": "O/E", TO_BEST: "Impact"}
# So that the summary stays about a screen long.
_MOST_ROWS = 40
# More stretches of empty periods than this are counted, and not listed.
_MOST_STRETCHES = 4

Row = dict[str, Any]


@dataclass
class VersionSummary:
    version: str
    # The span that the rates are of: the shortest, up to the latest final period, that shows most slices well.
    span: str
    period: date
    rates: Passage
    # The rates of each segment, those at each tier, and those of overrides.
    further: list[Passage]
    # What comes before the alerts.
    lead: list[str]
    standing: list[str]
    harmless: list[str]
    unassessed: list[str]
    # The rest is for the report. The latest scores and flags:
    latest: Passage
    latest_period: date
    # Those that `rates` has a column for.
    metrics: list[str]
    # Whether there are outcomes on both sides of the threshold.
    knows_errors: bool
    # Whether `rates` reaches back to before the change behind an open alert.
    pools_a_change: bool
    # The statuses of the figures that `rates` lacks.
    dashes: list[str]


def summarise_version(facts: VersionFacts, settings: Settings) -> VersionSummary:
    calendar, names = Calendar(settings.periods.length), ColumnNames(settings)
    lead, standing = harms_told(facts)
    # Where errors cannot be counted, who is favoured is all that can be told of the harm.
    (standing if facts.knows_errors else lead).extend(four_fifths(facts, calendar, names))
    further = [
        *warning_passages(facts, calendar, _MOST_ROWS),
        *segment_passages(facts, calendar, _SHORT_LABELS, _MOST_ROWS),
        *tier_passages(facts, calendar, _MOST_ROWS),
        *override_passages(facts, calendar, _MOST_ROWS),
        *care_passages(facts, calendar, _MOST_ROWS),
    ]
    return VersionSummary(
        version=facts.version,
        span=facts.span,
        period=facts.period,
        rates=names.in_passage(_rates(facts, calendar)),
        further=names.in_passages(further),
        lead=names.in_lines(line if facts.version == ALL else f"Version {facts.version}: {line}" for line in lead),
        standing=names.in_lines([*from_segments(facts, calendar), *standing]),
        harmless=_harmless(facts, calendar, names),
        unassessed=names.in_lines(
            [*_caveats(facts, calendar), *missing_outcomes(facts, calendar), *_blind_spots(facts)]
        ),
        latest=names.in_passage(latest_flags(facts, calendar, settings.scoring(facts.version))),
        latest_period=facts.latest_rates["period"][0],
        metrics=facts.given_metrics,
        knows_errors=facts.knows_errors,
        pools_a_change=facts.pools_a_change,
        dashes=_dashes(facts),
    )


def _dashes(facts: VersionFacts) -> list[str]:
    rates = facts.rates.filter(pl.col("metric").is_in(facts.given_metrics), pl.col("value").is_null())
    statuses = rates["status"].to_list()
    if facts.has_model_parts:
        statuses += facts.gaps.filter(pl.col("from_model").is_null())["adjustment_status"].to_list()
    return [status for status in dict.fromkeys(statuses) if status != "not_applicable"]


def _rates(facts: VersionFacts, calendar: Calendar) -> Passage:
    gaps = {slice_of(gap): gap for gap in facts.gaps.iter_rows(named=True)}
    references = {Slice(gap["attribute"], gap["reference"]) for gap in gaps.values()}
    figures: dict[Slice, dict[str, Row]] = defaultdict(dict)
    columns = "attribute", "subgroup", "metric", "value", "denominator", "status"
    for row in facts.rates.select(columns).iter_rows(named=True):
        figures[slice_of(row)][row["metric"]] = row

    metrics = facts.given_metrics
    gap_header, gap_note = _gap_heading(facts)

    table = []
    for one in facts.most_telling(figures, _MOST_ROWS):
        cases = figures[one]["selection_rate"]["denominator"]
        values = [_cell(figures[one][name]) for name in metrics]
        gap = ["ref.", ""] if one in references else _gap_cells(gaps.get(one), facts)
        table.append([str(one), f"{cases:,}" if cases else NOTHING, *values, *gap[: len(gap_header)]])

    title = f"Rates for {calendar.stretch(facts.rates['first_period'][0], facts.period)}{of_version(facts.version)}"
    lines = []
    if "observed_expected" in metrics:
        lines.append("O/E is the positives observed over those that the scores predict: 1 is calibrated.")
    if TO_BEST in metrics:
        share = "unflagged" if facts.flag_is == "adverse" else "flagged"
        lines.append(f"Impact is the share {share} over that of the most favoured subgroup that is not rare.")
    if gaps:
        lines.append(f"{gap_note} * Beyond chance (95%).")
    lines += _no_acquittals(facts)
    if facts.inputs.care and facts.knows_errors:
        lines.append(
            "Care changes the outcomes behind these rates. The model is judged on the cases that were neither "
            "flagged nor treated."
        )
    lines += cut_short(len(table), len(figures), "slices")
    labels = [_SHORT_LABELS.get(name, METRICS[name].label) for name in metrics]
    return Passage(title, lines, ["", "Cases", *labels, *gap_header], table)


def _cell(figure: Row) -> str:
    """Blank where there can be no figure, as with everyone's impact ratio. A dash is one that is missing."""
    return "" if figure["status"] == "not_applicable" else shown(figure["metric"], figure["value"])


def _gap_heading(facts: VersionFacts) -> tuple[list[str], str]:
    """The gaps' columns, and what they mean."""
    if facts.gaps.is_empty():
        return [], ""
    if not facts.knows_errors and facts.flag_is:
        return ["Gap"], "The gap is in points from the reference's share flagged."
    if not facts.knows_errors:
        return ["Gap", "Ratio"], "The gap is in points from the reference's share flagged, and the ratio is to it."
    heading = f"{METRICS[facts.leading[0]].label} gap"
    note = f"The {heading} is in points from the reference."
    if not facts.has_model_parts:
        return [heading], note
    return [heading, "Model part"], f"{note} Its model part is what remains at equal risk."


def _no_acquittals(facts: VersionFacts) -> list[str]:
    """The split knows risk only through the score, so a score that has lost information passes it."""
    reasons = ("whose scores have moved from the baseline", "whose AUC is lower than the reference's")
    return [
        f"A small model part does not clear the model for {first_few([str(one) for one in slices])}, {reason}."
        for slices, reason in zip(facts.not_cleared(), reasons, strict=True)
        if slices
    ]


def _gap_cells(gap: Row | None, facts: VersionFacts) -> list[str]:
    if gap is None:
        return ["", ""]
    difference = _starred(gap["difference"], gap["lower"], gap["upper"])
    if not facts.knows_errors:
        return [difference, NOTHING if gap["ratio"] is None else f"{gap['ratio']:.2f}"]
    return [difference, _starred(gap["from_model"], gap["from_model_lower"], gap["from_model_upper"])]


def _starred(value: float | None, lower: float, upper: float) -> str:
    leaves_out_zero = value is not None and lower * upper > 0
    return signed("tpr", value) + ("*" if leaves_out_zero else " ")


def _harmless(facts: VersionFacts, calendar: Calendar, names: ColumnNames) -> list[str]:
    if (drifted := facts.harmless_drift()).is_empty():
        return []
    listed = first_few([f"{names.of(name)} (PSI {psi:.2f})" for name, psi in drifted.select("input", "psi").rows()])
    version = "" if facts.version == ALL else f" of version {facts.version}"
    return [f"Harmless drift in the inputs{version} in {calendar.name(drifted['period'][0])}: {listed}."]


def _caveats(facts: VersionFacts, calendar: Calendar) -> list[str]:
    """What the rates leave out."""
    lines = []
    if facts.waiting:
        stretch = calendar.listed(sorted(facts.waiting))
        watched = "scores" if facts.inputs.score else "decisions"
        lines.append(f"Outcomes are pending for {stretch}: only the {watched} are watched there.")
    lines += _empty_periods(facts, calendar)
    if facts.invalid:
        lines.append(f"Too many rows are invalid in {calendar.listed(facts.invalid)}, so no figure uses them.")
    if (facts.rates.filter(metric="gini", attribute=ALL)["upper"] < 0).any():
        lines.append(
            "AUC is below 0.5, so the score seems to run the other way. "
            "Check `model.flag_when` and the outcome's labels."
        )
    if facts.is_one_sided and not facts.inputs.score:
        lines.append(
            "Outcomes are seen after one decision only, so TPR and FPR "
            "cannot be known, and prevalence covers observed cases only."
        )
    elif facts.is_one_sided:
        lines.append(
            "Outcomes are not seen on one side of the decision, so TPR, FPR and AUC "
            "cannot be known, and prevalence covers observed cases only."
        )
        lines.append(
            "Gini and KS are of those cases too. They lack the scores beyond the threshold, "
            "so both usually understate how well the score ranks everyone."
        )
    if small := _names(
        facts.rates.filter(metric="prevalence" if facts.inputs.outcomes else "selection_rate", status="too_few")
    ):
        figures = "Outcome figures" if facts.inputs.outcomes else "Figures"
        lines.append(
            f"{figures} are withheld for {small}: they rest on too few cases, or would give away others that do."
        )
    return lines


def _empty_periods(facts: VersionFacts, calendar: Calendar) -> list[str]:
    """From the calendar, since the tables have no rows for a long silence."""
    first = min(facts.with_rows, default=facts.last_expected)
    expected = map(calendar.start, range(calendar.index(first), calendar.index(facts.last_expected) + 1))
    if not (empty := [period for period in expected if period not in facts.with_rows]):
        return []
    if len(calendar.runs(empty)) <= _MOST_STRETCHES:
        return [f"There is no data for {calendar.listed(empty)}."]
    return [f"There is no data for {len(empty):,} of the periods from {calendar.stretch(empty[0], empty[-1])}."]


def _blind_spots(facts: VersionFacts) -> list[str]:
    """What the alerts would miss."""
    metric, way, harms = facts.detectable_harms()
    if harms.is_empty():
        return ["There is nothing to compare with: the baseline is not complete, is too small or has no rows."]
    change = f"{way} in {METRICS[metric].label_for(facts.flag_is)}"
    lines = []
    if detectable := harms.drop_nulls("smallest").sort("smallest", "attribute", "subgroup").to_dicts():
        extremes = [detectable[0], detectable[-1]] if len(detectable) > 1 else detectable
        sizes = " and ".join(f"{100 * row['smallest']:.0f} points for {slice_of(row)}" for row in extremes)
        lines.append(f"Silence is not safety: over three periods, the smallest detectable {change} is {sizes}.")
    if blind := _names(harms.filter(pl.col("smallest").is_null())):
        lines.append(f"No {change} could be detected in three periods for {blind}.")
    return lines


def _names(rows: pl.DataFrame) -> str:
    return first_few([str(one) for one in slices_in(rows)])
