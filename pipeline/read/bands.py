"""Bands for numeric case-mix columns, from the baseline's quintiles."""

from collections.abc import Callable, Iterable
from functools import partial

import polars as pl

from ...schemas.periods import Calendar
from ...schemas.settings import BaselineSource, Settings, Source
from . import values
from .columns import Selection

# A column with no more distinct numbers than this is taken as codes.
_MOST_CODES = 20
Origins = Callable[[], Iterable[tuple[pl.LazyFrame, Source, str]]]


def unbanded(settings: Settings) -> list[str]:
    columns = settings.columns
    return [name for name in columns.case_mix if name not in settings.bands and name not in columns.grouping]


def baseline_edges(name: str, origins: Origins, settings: Settings) -> list[float] | None:
    """The column's band edges: empty if it is categorical, and None if the baseline has no rows yet."""
    tallies = []
    for rows, source, origin in origins():
        if settings.baseline_source and not isinstance(source, BaselineSource):
            continue
        selection = Selection(rows, source, origin)
        field = selection.find(name, "columns.case_mix")
        if field is None or not (field.is_text or field.dtype.is_numeric()):
            return []
        selection.take("number", name, "columns.case_mix", partial(values.read_number, source=source))
        if field.is_text:
            first = selection.frame().select(pl.col("number").drop_nulls().head(100)).collect()
            if first["number"].is_nan().any():
                return []
        tallies.append(_baseline_numbers(selection, settings, field.is_text))
    if not tallies or (tally := pl.concat(tallies).group_by("number").sum().sort("number")).is_empty():
        return None
    if tally.height <= _MOST_CODES or tally["number"].is_nan().any():
        return []
    reached = tally["len"].cum_sum() / tally["len"].sum()
    edges = {tally["number"][int((reached <= fifth / 5).sum())] for fifth in range(1, 5)}
    return sorted(edges - {tally["number"][0]}) or [tally["number"][1]]


def _baseline_numbers(selection: Selection, settings: Settings, from_text: bool) -> pl.DataFrame:
    days = settings.periods.baseline or next((v.baseline for v in settings.versions.values() if v.baseline), None)
    if days and not isinstance(selection.source, BaselineSource):
        time = partial(values.read_time, source=selection.source, zone=settings.periods.timezone)
        selection.take("time", settings.columns.time, "columns.time", time)
        calendar = Calendar(settings.periods.length)
        inside = pl.col("time").cast(pl.Date).is_between(calendar.floor(days[0]), calendar.last_day(days[1]))
    else:
        inside = pl.lit(True)
    number = pl.col("number") if from_text else pl.col("number").fill_nan(None)
    numbers = selection.frame().filter(inside).select(number.round_sig_figs(4)).drop_nulls()
    return numbers.group_by("number").agg(pl.len().cast(pl.Int64)).collect()
