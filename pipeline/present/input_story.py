"""One input in one slice and span, for `explain --input`. The figures are the tables' own."""

from collections.abc import Iterator
from itertools import takewhile

import numpy as np
import polars as pl

from ...schemas.errors import InputError
from ...schemas.names import suggestion
from ..cube.cube import Cube
from ..cube.timeline import Span
from ..read.values import fold
from ..tables.blocks import table_of
from ..tables.inputs import input_bins_table
from .input_findings import FINDINGS
from .input_ranking import FIGURES, Row, as_seen_in, decimals, figures_of, of_slice, percent, published_inputs
from .input_sentences import happening, latest_showing, number
from .narrative import refusal
from .passage import NOTHING, Passage, first_few, signed
from .sentences import capital, periods_named

_MOST_SLICES = 5
_DRIFTS = {
    "small": "It does not look broken here, and has not clearly drifted.",
    "harmless": "It has drifted, but harmlessly: that can do little to the score.",
    "material": "It has drifted, but does not look broken here.",
}


def find_input(cube: Cube, wanted: str) -> str:
    names = cube.inputs.names
    if not names:
        raise InputError("`--input` needs `columns.inputs`, and the last run had none. List them, and run again.")
    # The ranking lists them as they are called, so that is what a reader will type.
    alike = [
        name for spelled in (str, cube.settings.about.called) for name in names if fold(spelled(name)) == fold(wanted)
    ]
    if alike:
        return wanted if wanted in names else alike[0]
    raise InputError(f"There is no input `{wanted}`.{suggestion(wanted, names) or f' There are: {first_few(names)}.'}")


def explain_input(cube: Cube, row: int, span: Span, name: str) -> Iterator[Passage]:
    timeline = cube.timeline
    stretch = timeline.calendar.stretch(span.first_period, span.period)
    called = cube.settings.about.called(name)
    title = f"{cube.settings.name}: {called} for {cube.slices[row]} in {stretch}, against the baseline's average"
    earlier = [
        one for one in timeline.compared_spans if one.span in ("period", span.span) and one.period <= span.period
    ]
    published = published_inputs(cube, earlier).filter(input=name)
    history = of_slice(published, cube, row).sort("period")
    own = history.filter(span=span.span, period=span.period).row(0, named=True)
    if own["rank"] is None:
        yield Passage(title, [refusal(own["status"]), *_breaks(cube, name)])
        return

    lines = [_verdict(own), *_breaks(cube, name), *_drifted_since(cube, own, history)]
    psi = "" if own["psi"] is None else f", and its PSI {own['psi']:.3f}"
    lines.append(f"Its importance is {decimals(own['importance'], 2)}{psi}.")
    if own["new_categories"]:
        lines.append(f"New categories: {own['new_categories']}.")
    lines += _link(cube, history.filter(span=span.span))
    yield Passage(title, lines, ["", "Baseline", "Now"], list(_figures(own)))
    yield _bins(cube, row, span, name)
    yield _slices(cube, span, name, published.filter(span=span.span, period=span.period))


def _verdict(own: Row) -> str:
    if not own["problem"]:
        return _DRIFTS.get(own["drift"], "It does not look broken here.")
    return f"It {'is the suspect' if own['is_suspect'] else 'looks broken'} here ({FINDINGS[own['problem']]})."


def _breaks(cube: Cube, name: str) -> Iterator[str]:
    """Each of them, whenever and wherever."""
    timeline = cube.timeline
    for one in cube.breaks:
        if cube.inputs.names.index(name) in one.inputs:
            found = happening(cube, as_seen_in(cube, one, name), latest_showing(one))
            if one.resolved:
                yield f"It was broken{found.where} in {periods_named(timeline, tuple(one.periods))}: {found.what}."
            else:
                start = timeline.calendar.name(timeline.starts[one.first])
                yield f"It has been broken{found.where} since {start}: {found.what}."


def _drifted_since(cube: Cube, own: Row, history: pl.DataFrame) -> Iterator[str]:
    judged = history.filter(span="period").drop_nulls("drift").reverse().to_dicts()
    drifted = list(takewhile(lambda one: one["drift"] != "small", judged))
    if drifted and not own["problem"]:
        yield f"The drift has been clear since {cube.timeline.calendar.name(drifted[-1]['period'])}."


def _link(cube: Cube, history: pl.DataFrame) -> Iterator[str]:
    """In the latest span that shows it, since outcomes come later than inputs."""
    if known := history.drop_nulls(["outcome_link", "baseline_outcome_link"]).to_dicts():
        latest = known[-1]
        stretch = cube.timeline.calendar.stretch(latest["first_period"], latest["period"])
        yield (
            f"Its link with the outcome, as its AUC alone, was {latest['outcome_link']:.2f} in {stretch}, "
            f"against {latest['baseline_outcome_link']:.2f} in the baseline."
        )
    elif cube.timeline.has_outcomes:
        yield "Its link with the outcome cannot be given: it needs enough final outcomes, and values."


def _figures(own: Row) -> Iterator[list[str]]:
    yield ["Missing", percent(own["baseline_missing_share"]), percent(own["missing_share"])]
    for figure in ("mean", "median"):
        pair = own[f"baseline_{figure}"], own[figure]
        if pair != (None, None):
            yield [capital(figure), *(NOTHING if value is None else number(value, 5) for value in pair)]


def _bins(cube: Cube, row: int, span: Span, name: str) -> Passage:
    bins = of_slice(table_of("input_bins", list(input_bins_table(cube, [span], [name]))), cube, row)
    if bins["baseline_share"].is_null().all():
        return Passage(lines=["Its distribution is withheld."])
    rows = [
        [label, percent(before), percent(after), signed("prevalence", None if after is None else after - before)]
        for label, before, after in bins.select("bin", "baseline_share", "share").rows()
        if before or after
    ]
    return Passage("Shares of the cases", [], ["", "Baseline", "Now", "Change"], rows)


def _slices(cube: Cube, span: Span, name: str, published: pl.DataFrame) -> Passage:
    """Chosen by the least PSI that each is sure of, so that chance does not bring in the smallest."""
    surely = cube.inputs.change(cube.inputs.names.index(name), [span.scores]).psi.lower[:, 0]
    # The table's rows are in the order of the slices.
    rows = published.to_dicts()
    moved = [
        row for row in np.argsort(-surely).tolist() if rows[row]["drift"] not in (None, "small") or rows[row]["problem"]
    ]
    if not moved:
        return Passage(lines=["It has not clearly drifted in any slice that can be shown."])
    listed = sorted(moved[:_MOST_SLICES], key=lambda row: -(rows[row]["psi"] or 0))
    table = [[str(cube.slices[row]), *figures_of(rows[row])] for row in listed]
    return Passage("Where it moved most", [], ["", *FIGURES], table)
