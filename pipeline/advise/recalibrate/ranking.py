"""Faults that no recalibration mends: a ranking that is worse, and an input that is broken."""

from collections.abc import Iterator
from datetime import date

import numpy as np

from ....schemas.metrics import METRICS
from ...cube.cube import Cube
from ...cube.measures import Measures
from ...present.passage import first_few, shown
from ...stats.arrays import Array
from ...stats.chance import CLEAR, beyond_chance
from ...stats.intervals import Z
from ..reopened import window_of

# In AUC, as for a gap that stands from the baseline.
_LEAST_LOSS = 0.03
_GINI = METRICS["gini"]


def beyond_recalibration(cube: Cube, judged: list[date]) -> Iterator[str]:
    if worse := [text for part in cube.parts for text in _ranked_worse(part, judged)]:
        yield (
            f"Recalibration cannot help where the ranking is worse, since it keeps the cases' order: "
            f"{first_few(worse)}. That takes a mended input or a retrained model."
        )
    names = [cube.settings.about.called(name) for name in cube.settings.columns.inputs]
    if broken := dict.fromkeys(names[one.inputs[0]] for part in cube.parts for one in part.breaks if not one.resolved):
        yield (
            f"Mend {first_few(list(broken))} first, which an alert names as broken. A correction would only hide that, "
            "and would be wrong once it is mended."
        )


def _ranked_worse(cube: Cube, judged: list[date]) -> Iterator[str]:
    """By Gini, which is also given where one side's outcomes are never seen."""
    timeline, slices, seen = cube.timeline, cube.slices, cube.untouched
    windows = [timeline.baseline if timeline.baseline_final else (), window_of(cube, judged)]
    gini = Measures(seen, windows, slices.rows).figure(_GINI)
    before, now = np.where(seen.withholds(_GINI, windows), np.nan, (gini.value + 1) / 2).T
    variance_before, variance = ((gini.upper - gini.lower) / (4 * Z)).T ** 2

    def is_lower_than(other: Array, its_variance: Array) -> Array:
        return (other - now >= _LEAST_LOSS) & beyond_chance(other - now, variance + its_variance, CLEAR)

    fell = is_lower_than(before, variance_before)
    lags = is_lower_than(now[slices.reference], variance[slices.reference])
    for row in sorted(np.flatnonzero(fell | lags), key=lambda row: now[row]):
        reference = slices.reference[row]
        other, whose = (
            (before[row], "in the baseline") if fell[row] else (now[reference], f"for {slices[reference].who}")
        )
        yield f"{slices[row]} (AUC {shown('auc', now[row])}, against {shown('auc', other)} {whose})"
