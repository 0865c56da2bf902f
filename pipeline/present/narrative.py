"""One slice's change in one span, told in sentences and small tables."""

from collections.abc import Iterator
from datetime import date

import numpy as np

from ...schemas.errors import InputError
from ...schemas.metrics import ESTIMATED, METRICS, OVERRIDE_CELLS, RATES, rate_of_harm
from ...schemas.names import ALL, Status, suggestion
from ..advise.thresholds import attribute_rows
from ..cube.comparison import Comparison
from ..cube.cube import Cube
from ..cube.timeline import Span
from ..read.values import fold
from .input_ranking import InputRanking
from .overrides import override_changes
from .passage import Passage, shown, signed
from .segment_story import across_segments
from .sentences import account_for, capital, gap_moved, moved
from .slice_change import SliceChange, changed_subgroups

EXPLAINED = (*RATES, "auc", "expected_cost", *OVERRIDE_CELLS)
# The opening tells at most so many rates; the table has all.
_MOST_TOLD = 3
_FACTORS = {"class": ("prevalence", "positives", "negatives"), "risk": ("risk_profile", "calibration")}
_REFUSALS = {
    Status.invalid: "The period has too many invalid rows.",
    Status.no_data: "There is no data.",
    Status.withheld: (
        "The figures are withheld, here or in the baseline: they rest on few cases, or would give away some that do. "
        "A longer `--span`, or another `--period`, may be shown."
    ),
    Status.not_followed: "Too few cases were followed to the horizon, so no figure of outcomes can be given.",
    Status.no_baseline: "The baseline has no cases to compare with.",
}


def refusal(status: str) -> str:
    """Why a row with this published status has no figures."""
    return next(text for one, text in _REFUSALS.items() if one.word == status)


def find_slice(cube: Cube, attribute: str | None, subgroup: str | None) -> int:
    if (attribute is None) != (subgroup is None):
        raise InputError("Give `--attribute` and `--subgroup` together.")
    rows = {fold(cube.slices[row].subgroup): int(row) for row in attribute_rows(cube, attribute or ALL)}
    wanted = fold(subgroup or ALL)
    if wanted not in rows:
        known = [cube.slices[row].subgroup for row in rows.values()]
        raise InputError(
            f"`{attribute}` has no subgroup `{subgroup}`.{suggestion(wanted, known)} It has: {', '.join(known[:20])}."
        )
    return rows[wanted]


def find_span(cube: Cube, day: date | None, name: str, outcomes: bool = True) -> Span:
    """By default, up to the latest complete period, with its `outcomes` final, or else the latest with cases."""
    timeline = cube.timeline
    calendar = timeline.calendar
    ready = timeline.settled if outcomes else timeline.complete
    after = timeline.window(timeline.after & ready) or timeline.window(timeline.after)
    if not after:
        raise InputError("There is no period after the baseline yet, so there is no change to explain.")
    period = calendar.floor(day) if day else timeline.starts[after[-1]]
    if period not in timeline.starts or not timeline.after[timeline.starts.index(period)]:
        stretch = calendar.stretch(timeline.starts[after[0]], timeline.starts[-1])
        raise InputError(f"{capital(calendar.name(period))} is not among the periods after the baseline: {stretch}.")
    return timeline.span(name, timeline.starts.index(period), timeline.after)


def explain(cube: Cube, row: int, span: Span, metric: str | None) -> Iterator[Passage]:
    if metric not in (None, *EXPLAINED):
        raise InputError(f"`--metric` must be one of {', '.join(EXPLAINED)}.{suggestion(metric or '', EXPLAINED)}")
    if metric and (lacking := cube.settings.lacks(METRICS[metric])):
        raise InputError(f"`--metric {metric}` cannot be explained, since this monitor has no {lacking}.")
    stretch = cube.timeline.calendar.stretch(span.first_period, span.period)
    title = f"{cube.settings.name}: {cube.slices[row]} in {stretch}, against the baseline's average"
    own = SliceChange(cube, row, span)
    if own.score_status < Status.partial:
        yield Passage(title, [_REFUSALS[own.score_status]])
        return

    inputs = InputRanking(cube, row, span) if cube.inputs.names else None
    yield Passage(title, _opening(own, metric, bool(inputs and inputs.names_a_suspect)))
    if inputs:
        yield inputs.passage()
    if any(split.metric == metric for split in own.splits) and metric:
        yield _splits(own, metric)
    elif own.values:
        yield _overview(own)
    if own.can_estimate:
        yield _estimates(own.comparison)
    compared = metric or (rate_of_harm(cube.flag_is) if own.final and not cube.unseen else "selection_rate")
    if cube.slices.has_reference[row]:
        reference = SliceChange(cube, int(cube.slices.reference[row]), span)
        if compared in own.values and compared in reference.values:
            yield _gap(own, reference, compared)
    if (
        cube.slices.is_total[row]
        and own.final
        and cube.scoring.has_score
        and (changed := changed_subgroups(cube, row, span))
    ):
        rows = [[one.who, cause, detail] for one, cause, detail in changed]
        yield Passage("Subgroups that changed", [], ["", "Cause", "Detail"], rows)
    if cube.segments:
        yield from across_segments(cube, row, span, compared, own.final)


def _opening(own: SliceChange, metric: str | None, has_suspect: bool) -> list[str]:
    lines = []
    wanted = [metric] if metric else own.clearest()[:_MOST_TOLD]
    if told := [name for name in wanted if name in own.values]:
        lines.append(" ".join(f"{capital(moved(name, *own.values[name], flag_is=own.cube.flag_is))}." for name in told))
    elif metric:
        lines.append(f"{capital(METRICS[metric].label_for(own.cube.flag_is))} cannot be given here.")
    if own.pending:
        lines.append("Outcomes are not final yet.")
    if own.final or own.without_outcomes or override_changes(own.comparison):
        lines.append(account_for(own.cube, own.row, own.span.outcomes, own.final, has_suspect=has_suspect).sentence)
    else:
        lines.append(_REFUSALS[own.outcome_status])
    return lines


def _heading(factor: str) -> str:
    return capital(factor.replace("_", " "))


def _overview(own: SliceChange) -> Passage:
    passage = Passage(header=["", "Baseline", "Now", "Change"])
    columns = []
    if own.parts("prevalence", "class"):
        lenses = list(_FACTORS) if own.cube.scoring.has_score else ["class"]
        columns = [(lens, factor) for lens in lenses for factor in _FACTORS[lens]]
        passage.header += [_heading(factor) for _, factor in columns]
        ways = "two ways: prevalence, positives and negatives; or risk profile and calibration"
        split = ways if "risk" in lenses else "into prevalence, positives and negatives"
        passage.lines.append(
            f"Rates change in points, split {split}. What factors do only together is shared between them."
        )
    for name, (before, after) in own.values.items():
        figures = [shown(name, before), shown(name, after), signed(name, own.change(name))]
        parts = [signed(name, own.parts(name, lens).get(factor)) for lens, factor in columns]
        passage.rows.append([capital(METRICS[name].label_for(own.cube.flag_is)), *figures, *parts])
    return passage


def _splits(own: SliceChange, metric: str) -> Passage:
    rows = []
    for split in own.splits:
        if split.metric != metric:
            continue
        lens = f"strata of {own.cube.settings.about.called(split.strata.column)}" if split.strata else split.lens
        for factor, part in split.parts.items():
            if factor == "unknown_outcomes" and part.value[0, 0] == 0:
                continue
            interval = f"{signed(metric, part.lower[0, 0])} to {signed(metric, part.upper[0, 0])}"
            rows.append([lens, factor, signed(metric, part.value[0, 0]), interval])
    unit = " points" if METRICS[metric].percent else ""
    note = f"Each lens splits the same change of {signed(metric, own.change(metric))}{unit}."
    return Passage("", [note], ["Lens", "Factor", "Part", "95% interval"], rows)


def _estimates(comparison: Comparison) -> Passage:
    same_calibration = comparison.estimates.same_calibration()
    same_classes = comparison.estimates.same_classes()
    rows = [
        [
            capital(METRICS[name].label),
            shown(name, same_calibration[name].value.item()),
            shown(name, same_classes[name].value.item()),
        ]
        for name in ESTIMATED
    ]
    note = "Each column is wrong where the other's assumption holds."
    header = ["", "If calibration holds", "If each class's scores hold"]
    return Passage("Estimates without outcomes", [note], header, rows)


def _gap(own: SliceChange, reference: SliceChange, metric: str) -> Passage:
    """A gap's change is the subgroup's change less its reference's, part by part."""

    def table_row(heading: str, of_own: float, of_reference: float) -> list[str]:
        return [heading, signed(metric, of_own), signed(metric, of_reference), signed(metric, of_own - of_reference)]

    rows = []
    own_parts = own.parts(metric, "class") | own.parts(metric, "risk")
    reference_parts = reference.parts(metric, "class") | reference.parts(metric, "risk")
    for factor, part in own_parts.items():
        if factor in reference_parts and (part or reference_parts[factor]):
            rows.append(table_row(_heading(factor), part, reference_parts[factor]))
    rows.append(table_row("Whole change", own.change(metric), reference.change(metric)))

    before, after = np.subtract(own.values[metric], reference.values[metric])
    sentence = f"{capital(gap_moved(metric, before, after, reference.name, own.cube.flag_is))}."
    return Passage("", [sentence], ["", own.name, reference.name, "Gap"], rows)
