"""`explain` and `whatif`, from their options to their passages, for the commands and the notebook alike."""

from collections.abc import Sequence
from datetime import date

from ...schemas.errors import InputError
from ...schemas.names import SPAN_LENGTHS
from ...schemas.periods import day_of
from ..cube.cube import Cube
from ..present import narrative
from ..present.column_names import ColumnNames
from ..present.input_story import explain_input, find_input
from ..present.passage import Passage
from ..stats.arrays import allow_nan
from .whatif import WhatIf, default_attribute


@allow_nan()
def explain(
    cube: Cube,
    period: date | str | None,
    span: str,
    attribute: str | None,
    subgroup: str | None,
    metric: str | None,
    input: str | None,
) -> list[Passage]:
    if metric and input is not None:
        raise InputError("Give either `--metric` or `--input`.")
    if span not in SPAN_LENGTHS:
        raise InputError(f"`--span` must be one of {', '.join(SPAN_LENGTHS)}.")
    name = None if input is None else find_input(cube, input)
    day = period if isinstance(period, date) else day_of(str(period), "--period") if period else None
    chosen = narrative.find_span(cube, day, span, outcomes=name is None)
    row = narrative.find_slice(cube, attribute, subgroup)
    told = narrative.explain(cube, row, chosen, metric) if name is None else explain_input(cube, row, chosen, name)
    return ColumnNames(cube.settings).in_passages(told)


@allow_nan()
def whatif(
    cube: Cube, attribute: str | None, thresholds: Sequence[float], prevalence: float | None, baseline: bool
) -> list[Passage]:
    study = WhatIf(cube.split_at_cut_off, attribute or default_attribute(cube), baseline)
    told = [*study.policies(thresholds), *([] if prevalence is None else [study.at_prevalence(prevalence)])]
    return ColumnNames(cube.settings).in_passages(told)
