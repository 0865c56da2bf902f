"""`search`: subgroups that nobody declared, and that the model serves badly."""

from dataclasses import asdict
from datetime import date

import polars as pl

from ....schemas.config import SettingsLike
from ....schemas.errors import InputError
from ....schemas.names import ALL, SPANS
from ...cube.cube import Cube
from ...cube.timeline import Window
from ...present.sentences import periods_named
from ...state.cubes import segment_of, version_of
from ...stats.arrays import Array, allow_nan
from ...tables.curves import recent_span
from ..reopened import Advice, Progress, periods_in, reopen, silently, window_of
from ..rows import Rows, read_rows
from .conditions import columns_of, read_as_inputs
from .findings import finding_of
from .hunt import Hunt, without_near_copies
from .questions import Questions
from .telling import passages


@allow_nan()
def search(
    config: SettingsLike,
    span: str = "last_12",
    segment: str | None = None,
    model_version: str | None = None,
    any_gap: bool = False,
    progress: Progress = silently,
) -> Advice:
    """Its `data` is a list of findings, with the most people affected first."""
    if span not in SPANS:
        raise InputError(f"`span` must be one of {', '.join(SPANS)}.")
    monitor = reopen(config, progress)
    settings = monitor.settings
    if not (settings.columns.labelled or settings.columns.inputs):
        raise InputError("There is nothing to search by. Set `columns.groups`, `columns.case_mix` or `columns.inputs`.")
    cube = segment_of(version_of(monitor.assembled.cubes, model_version), segment or ALL)
    timeline = cube.timeline
    window = _window(cube, span)
    baseline = timeline.baseline if timeline.baseline_final else ()
    rows = read_rows(monitor, {cube.version: periods_in(cube, (*window, *baseline))}, progress, read_as_inputs(monitor))
    if cube.slices.segment != ALL:
        rows = rows.where((rows.shown(settings.columns.segment or "") == cube.slices.segment).to_numpy())
    if not (searched := {*rows.periods} & {*periods_in(cube, window)}):
        raise InputError(f"The source no longer holds the rows of {periods_named(timeline, window)}.")

    in_span = _within(rows, periods_in(cube, window))
    is_later = _within(rows, periods_in(cube, timeline.window(timeline.after)))
    questions = list(Questions(rows, cube, in_span, _within(rows, periods_in(cube, baseline)), is_later).asked(any_gap))
    columns = list(columns_of(monitor, rows))
    is_whole_risk = cube.scoring.probability and not settings.has_follow_up
    predicted = rows["score"] / cube.scoring.certainty if is_whole_risk else None
    hunt, confirmed = Hunt(rows, columns, questions, predicted), []
    for number, question in enumerate(questions if columns else ()):
        progress(f"{settings.name}: search", number / len(questions))
        confirmed += hunt.answers(question)

    told = [finding_of(one, columns, rows, cube, in_span, predicted) for one in without_near_copies(confirmed)]
    findings = [finding for _, finding in sorted(filter(None, told), key=lambda pair: -pair[0])]
    when = periods_named(timeline, window_of(cube, searched))
    names = [settings.about.called(column.name) for column in columns]
    return Advice(list(map(asdict, findings)), list(passages(findings, cube, rows, when, names)))


def _window(cube: Cube, span: str) -> Window:
    timeline = cube.timeline
    if not cube.settings.baseline_has_outcomes:
        raise InputError("`search` needs outcomes, from `columns.outcome` or an `[outcomes]` source.")
    if span == "baseline":
        window = timeline.baseline if timeline.baseline_final else ()
    else:
        recent = recent_span(timeline, span)
        window = tuple(position for position in recent.outcomes if timeline.final[position]) if recent else ()
    if not window:
        raise InputError("The outcomes needed are not final yet, so there is nothing to search.")
    return window


def _within(rows: Rows, periods: list[date]) -> Array:
    return rows.frame.select(pl.col("period").is_in(periods)).to_series().to_numpy()
