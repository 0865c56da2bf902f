"""The cases that a correction is fitted on, and the later ones that it is judged on."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl

from ....schemas.errors import InputError
from ....schemas.rows import DAYS_SEEN
from ...count.follow_up import INTERVALS
from ...cube.cube import Cube
from ...cube.dense import accumulate
from ...read.columns import label_column
from ...stats.arrays import CLASSES, UNKNOWN, share
from ...stats.last_change import start_of_last_level
from ...stats.life_table import life_tables
from ..reopened import Progress, Reopened, periods_in
from ..rows import Rows, read_rows

_MOST_PERIODS = 12
_SHARE_FITTED = 2 / 3
_SCORE_BANDS = 5


@dataclass(frozen=True)
class Evidence:
    """Rows have `risk`, the score from 0 to 1, and `counts`: whether their outcome tells of its calibration."""

    earlier: Rows
    later: Rows
    # The period from which calibration differs from that before it, if that cut the evidence short.
    changed: date | None


def gather(monitor: Reopened, cube: Cube, since: date | None, progress: Progress) -> Evidence:
    timeline = cube.timeline
    final = periods_in(cube, timeline.window(timeline.final & ~timeline.external))
    periods = [period for period in final if timeline.calendar.end(period) > since] if since else final[-_MOST_PERIODS:]
    if not periods:
        raise InputError("The outcomes needed are not final yet, so there is nothing to fit a correction on.")
    rows = read_rows(monitor, {cube.version: periods}, progress)
    if cube.settings.has_follow_up and len(rows):
        rows = _with_the_lost(rows)
    counts = pl.col("outcome").is_not_null() & pl.Series(rows.untouched)
    rows = replace(rows, frame=rows.frame.with_columns(risk=pl.col("score") / cube.scoring.certainty, counts=counts))
    known = rows.where(pl.col("counts"))
    if not len(known):
        raise InputError("The source holds no case with an outcome in those periods.")
    changed = None if since else _last_change(known)
    if changed:
        rows, known = (one.where(pl.col("period") >= changed) for one in (rows, known))
    is_fitted = _is_fitted(known)
    if not 0 < len(known.where(is_fitted)) < len(known):
        raise InputError("There are too few cases with an outcome to fit a correction on some and judge it on others.")
    return Evidence(rows.where(is_fitted), rows.where(~is_fitted), changed)


def _last_change(rows: Rows) -> date | None:
    periods, risk = rows.periods, rows["risk"]
    place = rows.frame["period"].rank("dense").to_numpy().astype(np.intp) - 1
    cases = rows.as_equal_cases
    by_row = cases * (rows["outcome"] - risk), cases * risk * (1 - risk)
    slices = [own for _, _, own in rows.slices()]
    sums = (np.array([np.bincount(place[own], values[own], len(periods)) for own in slices]) for values in by_row)
    start = start_of_last_level(*sums)
    return periods[start] if start else None


def _is_fitted(rows: Rows) -> pl.Expr:
    """The earlier periods. Of one period, its earlier days; and of one day, a random part."""
    unit = "period" if len(rows.periods) > 1 else "day"
    sizes = rows.frame.group_by(unit).agg(pl.col("cases").sum()).sort(unit)
    if sizes.height < 2:
        return pl.col("unit") % 3 > 0
    before = sizes["cases"].to_numpy().cumsum()[:-1] / sizes["cases"].sum()
    return pl.col("day") < sizes[unit][int(np.abs(before - _SHARE_FITTED).argmin()) + 1]


def _with_the_lost(rows: Rows) -> Rows:
    """A lost case's outcome is the risk that it still had, by a life table for its subgroups and its score."""
    settings, outcome = rows.settings, rows["outcome"]
    along = np.nan_to_num(rows[DAYS_SEEN]) / settings.horizon_days
    is_lost = np.isnan(outcome) & (along > 0) & (along < 1)
    labels = [pl.col(label_column(settings, name)).to_physical() for name in settings.columns.slicing]
    band = (pl.col("score").rank("min") - 1) * _SCORE_BANDS // pl.len()
    keys = rows.frame.select(
        table=pl.struct(pl.lit(0), *labels, pl.col("version").to_physical()).rank("dense") - 1, band=band
    )
    table, band = (keys[name].to_numpy().astype(np.intp) for name in ("table", "band"))

    interval = np.clip(along * INTERVALS, 0, INTERVALS - 1).astype(np.intp)
    kind = np.nan_to_num(outcome, nan=UNKNOWN).astype(np.intp)
    cases = rows.as_equal_cases * (is_lost | (kind != UNKNOWN))
    counts = accumulate((table.max() + 1, _SCORE_BANDS, CLASSES, INTERVALS), (table, band, kind, interval), cases)
    found = life_tables(counts, counts.sum(0))
    risk = share(found.positives, counts[..., UNKNOWN, :].sum(-1))[table, band]
    filled = pl.Series(np.where(is_lost, risk, outcome), nan_to_null=True)
    return replace(rows, frame=rows.frame.with_columns(outcome=filled, inflation=found.inflation[table, band]))
