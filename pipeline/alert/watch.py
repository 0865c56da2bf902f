"""The watched figures on the scale on which they are tested, and their change from the baseline.

Arrays are by [slice, window, metric], with the metrics in the order of WATCHED.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from ...schemas.metrics import METRICS, WATCHED, WATCHES, Scale
from ..cube.cube import EVERYONE, Cube
from ..cube.figures import in_chunks
from ..cube.measures import Measures
from ..cube.timeline import Window
from ..stats.arrays import Array, sum_last_axis
from ..stats.levels import Level

_SCALES = np.array([watch.scale for watch in WATCHES.values()])
IS_RATE, IS_SCORE = _SCALES == Scale.RATE, _SCALES == Scale.SCORE
IN_LOG_ODDS = IS_RATE | (_SCALES == Scale.LOG_ODDS)
NEEDS_OUTCOMES = np.array([METRICS[name].outcomes for name in WATCHED])


@dataclass(frozen=True)
class Change:
    base: Level
    now: Level
    delta: Array
    # From sampling alone; infinite where there is no test.
    variance: Array


class Levels:
    """At one threshold. Each window is measured once, and together with others where they are known ahead."""

    def __init__(self, cube: Cube, cut: int) -> None:
        self.cube, self.cut = cube, cut
        self._known: dict[Window, Array] = {}

    def learn(self, windows: Sequence[Window]) -> None:
        if new := [window for window in dict.fromkeys(windows) if window not in self._known]:
            found = in_chunks(self.cube, len(new), lambda rows: _levels(self.cube, new, self.cut, rows))
            self._known |= zip(new, np.moveaxis(np.concatenate(found, 1), 2, 0), strict=True)

    def of(self, windows: Sequence[Window], outcomes: bool) -> Level:
        self.learn(windows)
        found = np.stack([self._known[window] for window in windows], 2)
        return Level(*np.where(NEEDS_OUTCOMES & (not outcomes), np.nan, found))


def _levels(cube: Cube, windows: Sequence[Window], cut: int, rows: Array) -> Array:
    """The fields of a `Level`, along the first axis."""
    with_references, own = cube.slices.with_references(rows)
    measures, found = Measures(cube, windows, with_references, cut), []
    for name, watch in WATCHES.items():
        metric = METRICS[name]
        if cube.applies(metric) and not cube.cannot_see(metric):
            level = measures.level(metric, watch)[own]
            found.append([level.value, level.test_scale, level.variance, level.n])
        else:
            found.append(np.full((4, rows.size, len(windows)), np.nan))
    return np.stack(found, -1)


def rate_change(base_rate: Array, base_n: Array, rate: Array, n: Array) -> tuple[Array, Array]:
    """The change in log-odds, and the variance at which its z is the likelihood-ratio test's.

    Wald's variance grows with the change, and would miss a rate that falls to 0.
    """
    pooled = (base_rate * base_n + rate * n + 0.5) / (base_n + n + 1)
    sides = [((r * k + pooled) / (k + 1), k + 1) for r, k in ((base_rate, base_n), (rate, n))]
    pooled = (sides[0][0] * sides[0][1] + sides[1][0] * sides[1][1]) / (base_n + n + 2)
    deviance = 2 * np.add(*(k * (r * np.log(r / pooled) + (1 - r) * np.log((1 - r) / (1 - pooled))) for r, k in sides))
    delta = logit(sides[1][0]) - logit(sides[0][0])
    return delta, np.where(deviance > 1e-6, delta**2 / deviance, np.add(*(1 / (k * r * (1 - r)) for r, k in sides)))


def change_from(base: Level, now: Level) -> Change:
    of_rate, rate_variance = rate_change(base.value, base.n, now.value, now.n)
    delta = np.where(IS_RATE, of_rate, now.test_scale - base.test_scale)
    # A small sample that looks unusually sure is not believed over the baseline.
    variance = np.where(
        IS_RATE, rate_variance, base.variance + np.maximum(now.variance, base.variance * base.n / now.n)
    )
    tested = np.isfinite(delta) & np.isfinite(variance) & np.isfinite(base.test_scale) & np.isfinite(now.test_scale)
    return Change(base, now, np.where(tested, delta, 0), np.where(tested, variance, np.inf))


def score_per_z(cube: Cube) -> Array:
    """By [slice, 1, metric]: what one unit of the test's scale is worth, for figures that are not in log-odds."""
    bins, scores = cube.axis.coarse, cube.sample([cube.timeline.baseline]).scores
    centred = scores * (bins.z - (scores @ bins.z / sum_last_axis(scores))[..., None])
    slope = np.nan_to_num(np.abs(centred @ bins.score / (centred @ bins.z)), posinf=0)
    return np.where(IS_SCORE, slope[..., None], 1)


def tolerances(cube: Cube, base: Level) -> Array:
    """The smallest change that matters, in each figure's own units."""
    scoring, chosen = cube.scoring, cube.settings.alerts.tolerance
    is_score = IS_SCORE
    rate = base.value - is_score * scoring.low
    # A subgroup that is almost never flagged would otherwise alert on a handful of cases.
    rate = np.maximum(rate, rate[EVERYONE] / 10)
    default = np.minimum(0.02 * np.where(is_score, scoring.high - scoring.low, 1), rate / 4)
    given = np.array([chosen.get(name, np.nan) for name in WATCHED])
    return np.where(np.isnan(given), default, given)
