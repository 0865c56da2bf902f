"""The summary's tables of the rates at each tier, of overrides, of warnings and of care."""

from collections.abc import Iterable, Iterator

import polars as pl

from ...schemas.metrics import ALERT_RATE, LEAD_TIME, METRICS, NEEDED_TO_EVALUATE, TREATED_RATE, UNTOUCHED_RATIO
from ...schemas.periods import Calendar
from ..cube.slices import Slice
from .passage import Passage, of_version, shown, signed
from .version_facts import VersionFacts, slice_of
from .what_matters import cut_short

_AT_TIERS = {"selection_rate": "Flagged", "tpr": "TPR", "fpr": "FPR", "ppv": "PPV"}
_OVERRIDES = {"overridden_to_flag": "To flag", "overridden_to_clear": "To clear"}
_WARNINGS = {LEAD_TIME: "Lead time, hours", ALERT_RATE: "Alerts per 100 days", NEEDED_TO_EVALUATE: "Needed to evaluate"}
# Of the subgroups whose warning is surely shorter or longer than their reference's, so many are put in words.
_MOST_TOLD = 3
# Where every warning is at least this long, they are easier to read in days.
_MOST_HOURS = 240
_CARE = {TREATED_RATE: "Treated", UNTOUCHED_RATIO: "O/E"}


def tier_passages(facts: VersionFacts, calendar: Calendar, most_rows: int) -> Iterator[Passage]:
    leading = facts.leading[0]
    for (tier,), rates in facts.tier_rates.partition_by("tier", as_dict=True).items():
        known = rates.filter(~pl.col("status").is_in(["not_applicable", "not_observable"]))["metric"]
        headings = {name: heading for name, heading in _AT_TIERS.items() if name in known}
        cells = _cells(rates, headings)
        if leading in headings and (gaps := facts.tier_gaps.filter(tier=tier)).height:
            headings["gap"] = f"{headings[leading]} gap"
            differences = {slice_of(gap): signed(leading, gap["difference"]) for gap in gaps.iter_rows(named=True)}
            differences |= {Slice(*pair): "ref." for pair in gaps.select("attribute", "reference").rows()}
            cells = {one: [*row, differences.get(one, "")] for one, row in cells.items()}
        title = f"At the tier {tier} ({rates['threshold'].max():g}), {_when(facts, rates, calendar)}"
        yield _table(facts, title, [], headings.values(), cells, most_rows)


def override_passages(facts: VersionFacts, calendar: Calendar, most_rows: int) -> Iterator[Passage]:
    if facts.overrides.height:
        lines = [f"{heading}: {METRICS[name].meaning.lower()}." for name, heading in _OVERRIDES.items()]
        title = f"Overrides, {_when(facts, facts.overrides, calendar)}"
        yield _table(facts, title, lines, _OVERRIDES.values(), _cells(facts.overrides, _OVERRIDES), most_rows)


def warning_passages(facts: VersionFacts, calendar: Calendar, most_rows: int) -> Iterator[Passage]:
    given = set(facts.warnings.drop_nulls("value")["metric"])
    if not given & {LEAD_TIME, ALERT_RATE}:
        return
    headings = {name: heading for name, heading in _WARNINGS.items() if name in given}
    figures, unit, value = facts.warnings, "hours", pl.col("value")
    if min(figures.filter(metric=LEAD_TIME)["value"].drop_nulls(), default=0) >= _MOST_HOURS:
        figures, unit = figures.with_columns(pl.when(metric=LEAD_TIME).then(value / 24).otherwise(value)), "days"
        headings[LEAD_TIME] = "Lead time, days"
    leads = _cells(figures, {LEAD_TIME: ""})
    sure = facts.lead_gaps.filter(pl.col("lower") * pl.col("upper") > 0).sort("difference", maintain_order=True)
    lines = []
    for gap in sure.head(_MOST_TOLD).iter_rows(named=True):
        one, reference = slice_of(gap), Slice(gap["attribute"], gap["reference"])
        lines.append(
            f"The median warning is {leads[one][0]} {unit} for {one}, and {leads[reference][0]} for {reference}."
        )
    title = f"Warning and workload, {_when(facts, facts.warnings, calendar)}"
    yield _table(facts, title, lines, headings.values(), _cells(figures, headings), most_rows)


def care_passages(facts: VersionFacts, calendar: Calendar, most_rows: int) -> Iterator[Passage]:
    """The treated rate waits for no outcomes, so it is of later periods than the ratio."""
    for name, title, rates in zip(_CARE, ("Care", "The untouched cases"), facts.care, strict=True):
        if rates.height:
            cells = _cells(rates, {name: _CARE[name]})
            lines = [f"{METRICS[name].meaning}."]
            yield _table(facts, f"{title}, {_when(facts, rates, calendar)}", lines, [_CARE[name]], cells, most_rows)


def _table(
    facts: VersionFacts, title: str, lines: list[str], header: Iterable[str], cells: dict[Slice, list[str]], most: int
) -> Passage:
    rows = [[str(one), *cells[one]] for one in facts.most_telling(cells, most)]
    return Passage(title, [*lines, *cut_short(len(rows), len(cells), "slices")], ["", *header], rows)


def _cells(rates: pl.DataFrame, metrics: dict[str, str]) -> dict[Slice, list[str]]:
    values = {(slice_of(row), row["metric"]): row["value"] for row in rates.iter_rows(named=True)}
    return {one: [shown(name, values[one, name]) for name in metrics] for one, _ in values}


def _when(facts: VersionFacts, rates: pl.DataFrame, calendar: Calendar) -> str:
    return calendar.stretch(rates["first_period"][0], rates["period"][0]) + of_version(facts.version)
