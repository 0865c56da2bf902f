"""Which columns the settings ask of a file, under standard names and with standard types."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from ...schemas.names import MET, NOT_MET
from ...schemas.periods import BASELINE_PERIOD
from ...schemas.rows import COUNT, WEIGHT, is_dated
from ...schemas.settings import Settings
from ...schemas.sources import BaselineSource, Outcomes, Source
from . import values
from .faults import Unchecked
from .field import Field, Reading
from .follow_up import FOLLOW_UP, days_between
from .inputs import absence_column, input_column, read_categorical_input, read_numeric_input
from .numbers import read_days, read_score, read_size
from .selection import Selection, find_field
from .times import read_time, zone_of
from .wanted import weight_column

Bands = Mapping[str, Sequence[float]]


def label_column(settings: Settings, name: str) -> str:
    """The standard name of a group or case-mix column, which no user's name can clash with."""
    return f"label {settings.columns.labelled.index(name)}"


def clock_of(rows: pl.LazyFrame, settings: Settings) -> str | None:
    """The zone that was set, or else that of these rows' times."""
    if settings.periods.timezone:
        return settings.periods.timezone
    field = find_field(rows.collect_schema(), settings.columns.time)
    return zone_of(field, settings.source) if field else None


def scored_rows(
    rows: pl.LazyFrame, source: Source, origin: str, settings: Settings, bands: Bands, numeric: Collection[str]
) -> Unchecked:
    """Columns `time`, `score`, the labels, the inputs, and any `outcome`, `version`, `decision`, `id`, `eligible`.

    `numeric` names the inputs that hold numbers.
    """
    columns = settings.columns
    outcomes = settings.outcomes
    selection = Selection(rows, source, origin)
    if columns.score:
        selection.take("score", columns.score, "columns.score", _score_reader(settings, source))
    if isinstance(source, BaselineSource):
        selection.add("time", pl.lit(BASELINE_PERIOD))
        outcome = source.outcome or columns.outcome
    else:
        joined = bool(outcomes and outcomes.event_time)
        zone = clock_of(rows, settings)
        time = partial(read_time, source=source, zone=zone, joined=joined, length=settings.periods.length)
        selection.take("time", columns.time, "columns.time", time)
        if columns.follow_up_end:
            selection.take(FOLLOW_UP, columns.follow_up_end, "columns.follow_up_end", partial(time, joined=True))
        if columns.id:
            selection.take("id", columns.id, "columns.id", values.read_id)
        if outcomes and outcomes.eligible:
            selection.add("eligible", selection.condition(outcomes.eligible, "outcomes.eligible"))
        outcome = columns.outcome
    if outcome:
        selection.take("outcome", outcome, "columns.outcome", _outcome_reader(settings))
    elif not outcomes:
        selection.add("outcome", pl.lit(None, pl.Int8))
    if columns.version:
        selection.take("version", columns.version, "columns.version", values.read_name)
    if columns.decision:
        selection.take("decision", columns.decision, "columns.decision", _decision_reader(settings))
    # A separate baseline can be from before there was any care to record.
    if columns.treated and (selection.has(columns.treated) or not isinstance(source, BaselineSource)):
        selection.take("treated", columns.treated, "columns.treated", _read_treated)
    as_number = partial(read_size, source=source)
    if weight := weight_column(settings, source):
        selection.take(WEIGHT, weight, "columns.weight", as_number)
    elif settings.has_weights:
        selection.add(WEIGHT, pl.lit(1.0, pl.Float64))
    if columns.follow_up_days:
        selection.take(FOLLOW_UP, columns.follow_up_days, "columns.follow_up_days", partial(read_days, source=source))
    if columns.count:
        selection.take(COUNT, columns.count, "columns.count", as_number)
    for name in columns.labelled:
        if condition := settings.conditions.get(name):
            is_met = selection.condition(condition, f"conditions.{name}")
            selection.add(label_column(settings, name), pl.when(is_met).then(pl.lit(MET)).otherwise(pl.lit(NOT_MET)))
            continue
        edges = bands.get(name)
        read = partial(values.read_band, source=source, edges=edges) if edges else values.read_label
        setting = "columns.groups" if name in columns.grouping else "columns.case_mix"
        setting = "columns.segment" if name == columns.segment else setting
        selection.take(label_column(settings, name), name, setting, read)
    for name in columns.inputs:
        _take_input(selection, name, name in numeric, settings)
    taken = selection.unchecked()
    if columns.follow_up_end and not isinstance(source, BaselineSource):
        end = pl.col(FOLLOW_UP)
        days = pl.when(is_dated(end.cast(pl.Date))).then(days_between(pl.col("time"), end))
        taken = replace(taken, rows=taken.rows.with_columns(days.alias(FOLLOW_UP)))
    if columns.score:
        return taken
    # See `Scoring.has_score`. A missing decision is a fault of its own, and not also one of the score.
    stand_in = pl.col("decision").fill_null(0).cast(pl.Float64)
    return replace(taken, rows=taken.rows.with_columns(score=stand_in))


def _take_input(selection: Selection, name: str, is_numeric: bool, settings: Settings) -> None:
    column = input_column(settings, name)
    if selection.has(name):
        read = partial(read_numeric_input, source=selection.source) if is_numeric else read_categorical_input
        selection.take(column, name, "columns.inputs", read)
    else:
        selection.add(column, pl.lit(None, pl.Float64 if is_numeric else pl.String))
        selection.add(absence_column(settings, name), pl.lit(True))


def outcome_rows(rows: pl.LazyFrame, source: Outcomes, origin: str, settings: Settings, zone: str | None) -> Unchecked:
    """Columns `id` and, where set, `outcome` or `event`."""
    selection = Selection(rows, source, origin)
    selection.take("id", source.id or settings.columns.id or "", "outcomes.id", values.read_id)
    if source.label:
        selection.take("outcome", source.label, "outcomes.label", _outcome_reader(settings))
    if source.event_time:
        time = partial(read_time, source=source, zone=zone, joined=True)
        selection.take("event", source.event_time, "outcomes.event_time", time)
    return selection.unchecked()


def _score_reader(settings: Settings, source: Source) -> Callable[[Field], Reading]:
    scorings = settings.scorings
    compared_with = sorted(set(settings.model.no_score).union(*(scoring.compared_with for scoring in scorings)))
    ranges = [(scoring.low, scoring.high) for scoring in scorings]
    return partial(read_score, source=source, exact=compared_with, ranges=ranges)


def _outcome_reader(settings: Settings) -> Callable[[Field], Reading]:
    labels = settings.labels
    keys = "`labels.positive`, `labels.negative` and `labels.unknown`"
    return partial(values.read_yes_no, yes=labels.positive, no=labels.negative, unknown=labels.unknown, keys=keys)


def _read_treated(field: Field) -> Reading:
    remedy = "values other than 0/1, true/false or yes/no. Recode them, and leave blank what is not known"
    return replace(values.read_yes_no(field), remedy=remedy)


def _decision_reader(settings: Settings) -> Callable[[Field], Reading]:
    labels = settings.labels
    keys = "`labels.flagged` and `labels.unflagged`"
    return partial(values.read_yes_no, yes=labels.flagged, no=labels.unflagged, keys=keys)
