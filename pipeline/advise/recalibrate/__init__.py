"""`recalibrate`: the simplest correction of the scores that the evidence supports."""

from dataclasses import replace
from datetime import date

import polars as pl

from ....schemas.config import SettingsLike
from ....schemas.errors import InputError
from ....schemas.metrics import METRICS
from ....schemas.names import ALL
from ....schemas.periods import day_of
from ...cube.cube import Cube
from ...cube.slices import Slice
from ...present.column_names import ColumnNames
from ...state.cubes import version_of
from ...stats.arrays import allow_nan
from ..reopened import Advice, Progress, reopen, silently, withheld_slices
from ..sql import SourceColumns
from ..thresholds import refuse_unknown_attribute
from . import telling
from .effects import effects
from .evidence import gather
from .proposal import Correction, Writer, fit
from .ranking import beyond_recalibration


@allow_nan()
def recalibrate(
    config: SettingsLike,
    attribute: str | None = None,
    since: date | str | None = None,
    model_version: str | None = None,
    progress: Progress = silently,
) -> Advice:
    """Its `data` has the correction as `sql` and as `coefficients`, and its `figures` on later cases."""
    first = day_of(since, "--since") if isinstance(since, str) else since
    monitor = reopen(config, progress)
    cube = version_of(monitor.assembled.cubes, model_version)
    _refuse_what_cannot_be_done(cube, attribute)
    evidence = gather(monitor, cube, first, progress)
    progress(f"{monitor.settings.name}: fit")
    earlier, later = (rows.where(pl.col("counts")) for rows in (evidence.earlier, evidence.later))
    withheld = withheld_slices(cube, METRICS["calibration_slope"], earlier.periods, untouched=True)

    def may_correct(one: Slice, attributes: set[str]) -> bool:
        return one.attribute in attributes and one not in withheld

    attributes = {ALL, *([attribute] if attribute else cube.settings.columns.attributes)}
    plain = fit(earlier, lambda one: may_correct(one, {ALL}))
    full = fit(earlier, lambda one: may_correct(one, attributes))
    # Of two that do as well on the later cases, the first is the simpler.
    without_groups = min(Correction(), plain, key=lambda correction: correction.loss(later))
    after = min(without_groups, full, key=lambda correction: correction.loss(later))

    options = {"before": Correction(), "after": after} | (
        {"without_groups": without_groups} if after.uses_groups else {}
    )
    figures = list(effects(cube, evidence, options, attribute))
    every_row = replace(earlier, frame=pl.concat([evidence.earlier.frame, evidence.later.frame]))
    banded = [name for name in cube.settings.columns.slicing if monitor.binning.bands.get(name)]
    source = SourceColumns.of(monitor, [cube.settings.columns.score or "", *banded])
    writer = Writer(monitor, every_row, source, cube.scoring.certainty)
    warnings = list(beyond_recalibration(cube, later.periods))
    opening = telling.opening(cube, evidence, after, bool(plain.terms or full.terms), warnings)
    passages = ColumnNames(cube.settings).in_passages([opening, *telling.options(cube, options, figures, writer)])
    data = {
        **writer.record(after),
        "version": cube.version,
        "summary": " ".join(passages[0].lines),
        "fitted_on": [str(day) for day in (earlier.periods[0], earlier.periods[-1])],
        "judged_on": [str(day) for day in (later.periods[0], later.periods[-1])],
        "without_groups": writer.record(without_groups) if after.uses_groups else None,
        "figures": figures,
    }
    return Advice(data, passages)


def _refuse_what_cannot_be_done(cube: Cube, attribute: str | None) -> None:
    if not cube.settings.has_outcomes:
        raise InputError("`recalibrate` needs outcomes, from `columns.outcome` or an `[outcomes]` source.")
    if not cube.scoring.probability:
        raise InputError(
            "`recalibrate` corrects a score that is a probability, and this one is not. For a percentage, set "
            "`model.probability`. Otherwise `fairdrift whatif` shows the thresholds that stand for equal risks."
        )
    if attribute is not None:
        refuse_unknown_attribute(attribute, cube.settings.columns.with_everyone)
