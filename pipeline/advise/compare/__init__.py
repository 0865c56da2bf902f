"""`compare`: two versions of the model against each other."""

import math
from typing import Any

from ....schemas.config import SettingsLike
from ....schemas.errors import InputError
from ...present.column_names import ColumnNames
from ...state.cubes import version_of
from ...stats.arrays import allow_nan
from ..reopened import Advice, Progress, reopen, silently
from .differences import Difference, Differences
from .sides import read_sides
from .telling import passages
from .verdicts import verdicts


@allow_nan()
def compare(config: SettingsLike, new: str, old: str, progress: Progress = silently) -> Advice:
    """Its `data` has a difference, new less old, for each slice and metric."""
    monitor = reopen(config, progress)
    if not monitor.settings.columns.version:
        raise InputError("`compare` needs `columns.version`, with a row from each version for each case.")
    if new == old:
        raise InputError("Name two different versions.")
    cubes = monitor.assembled.cubes
    sides = read_sides(monitor, version_of(cubes, new), version_of(cubes, old), progress)
    progress(f"{monitor.settings.name}: compare")
    differences = list(Differences(sides))
    judged = verdicts(differences, monitor.settings.model.flag_is)
    data = [_record(found) | {"paired": sides.are_paired, "verdict": judged.get(found)} for found in differences]
    return Advice(data, ColumnNames(monitor.settings).in_passages(passages(sides, differences, judged)))


def _record(found: Difference) -> dict[str, Any]:
    lower, upper = found.interval
    figures = {"old": found.old, "new": found.new, "difference": found.difference, "lower": lower, "upper": upper}
    return {
        **found.slice.key,
        "metric": found.metric,
        **{name: None if math.isnan(value) else value for name, value in figures.items()},
        "gained": found.gained,
        "lost": found.lost,
        "status": found.status.word,
    }
