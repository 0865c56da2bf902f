"""A proposed correction in sentences and tables."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ....schemas.metrics import METRICS, rate_of_harm
from ....schemas.names import Status
from ...cube.cube import Cube
from ...cube.slices import Slice
from ...present.passage import MAY_BE_UNLAWFUL, NOTHING, Passage, first_few, of_version, shown, signed
from ..wording import about_the_rows
from .evidence import Evidence
from .proposal import Correction, Term, Writer

_HEADINGS = {
    "observed_expected": "O/E",
    "calibration_slope": "Slope",
    "selection_rate": "Flagged",
    "tpr": "TPR",
    "fpr": "FPR",
    "expected_cost": "Cost",
}
_MOST_ROWS = 40
Figures = Sequence[Mapping[str, Any]]


def opening(cube: Cube, evidence: Evidence, after: Correction, was_turned_down: bool, warnings: list[str]) -> Passage:
    if after.terms:
        whom = first_few([str(term.slice) for term in after.terms])
        lines = [f"The evidence supports a correction for {whom}."]
    elif was_turned_down:
        lines = ["No correction is proposed: the one that was fitted does no better on the cases that judge it."]
    else:
        lines = ["No correction is proposed: no miscalibration is both clear and large enough to matter."]
    lines += warnings
    lines.append(f"{_fitted_and_judged(cube, evidence)} Nothing is changed.")
    if evidence.changed:
        changed = cube.timeline.calendar.name(evidence.changed)
        lines.append(f"Calibration changed in {changed}, so the periods before are left out. `--since` chooses others.")
    if cube.care:
        lines.append("Calibration is that of the cases that were neither flagged nor treated.")
    elif cube.unseen:
        lines.append(f"The outcomes of the {cube.unseen} are not seen, so the correction is extended to them untested.")
    return Passage(
        f"{cube.settings.name}{of_version(cube.version)}: recalibration", [*lines, *about_the_rows(evidence.later)]
    )


def _fitted_and_judged(cube: Cube, evidence: Evidence) -> str:
    earlier, later, listed = evidence.earlier, evidence.later, cube.timeline.calendar.listed
    if earlier.periods != later.periods:
        return f"Fitted on {listed(earlier.periods)}, and judged on {listed(later.periods)}."
    fitted, judged = (f"{rows.frame['day'].min()} to {rows.frame['day'].max()}" for rows in (earlier, later))
    if fitted != judged:
        return f"Fitted on {fitted}, and judged on {judged}."
    return (
        f"The cases of {listed(later.periods)} all have one date, so it is fitted on two thirds and judged on the rest."
    )


def options(cube: Cube, found: Mapping[str, Correction], figures: Figures, writer: Writer) -> Iterator[Passage]:
    after = found["after"]
    if not after.terms:
        yield _table("As the scores are", cube, figures, None)
        return
    yield Passage("The correction", [*_terms(after), "As SQL:"], code=[writer.sql(after)])
    yield _table("Before and after, on the cases that it is judged on", cube, figures, "after")
    if after.uses_groups:
        plain = found["without_groups"]
        title = "The option that uses no group column"
        if plain.terms:
            yield Passage(title, [MAY_BE_UNLAWFUL, *_terms(plain), "As SQL:"], code=[writer.sql(plain)])
            yield _table("Before and after that option", cube, figures, "without_groups")
        else:
            none = "Without the group columns, the evidence supports no correction, so the figures stay as before."
            yield Passage(title, [MAY_BE_UNLAWFUL, none])


def _terms(correction: Correction) -> list[str]:
    lines = [_in_words(term) for term in correction.terms]
    return [*lines, "A case that is in several of these gets their sum."] if len(lines) > 1 else lines


def _in_words(term: Term) -> str:
    tilt = f" {'plus' if term.slope > 0 else 'less'} {abs(term.slope):.2f} times the log-odds" if term.slope else ""
    return f"For {term.slice}, add {term.intercept:+.2f}{tilt} to the score's log-odds."


def _table(title: str, cube: Cube, figures: Figures, option: str | None) -> Passage:
    by_slice: dict[Slice, dict[str, Mapping[str, Any]]] = {}
    for figure in figures:
        by_slice.setdefault(Slice.of(figure), {})[figure["metric"]] = figure
    names = list(dict.fromkeys(figure["metric"] for figure in figures))
    gaps = [name for name in [rate_of_harm(cube.flag_is)] if name in names and len(by_slice) > 1]
    stages = ["before", *filter(None, [option])]

    def cell(values: list[str]) -> str:
        return " to ".join(dict.fromkeys(values))

    rows = []
    for one, own in list(by_slice.items())[:_MOST_ROWS]:
        cells = [cell([shown(name, own[name][stage]) for stage in stages]) for name in names]
        cells += [cell([signed(name, own[name][f"gap_{stage}"]) for stage in stages]) for name in gaps]
        if (status := own[names[0]]["status"]) != Status.ok.word:
            cells = [status, *[NOTHING] * (len(cells) - 1)]
        rows.append([str(one), *cells])
    header = ["", *(_HEADINGS[name] for name in names), *(f"{METRICS[name].label} gap" for name in gaps)]
    lines = ["Flags are those of today's threshold."] * ("selection_rate" in names)
    lines += [f"{len(by_slice) - _MOST_ROWS:,} more slices are in `--json`."] * (len(by_slice) > _MOST_ROWS)
    return Passage(title, lines, header, rows)
