"""The watched figures on the scale on which they are tested, and their change from the baseline.

Arrays are by [slice, window, metric], with the metrics in the order of WATCHED.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...schemas.metrics import METRICS, WATCHED
from ...schemas.names import Status
from ..cube.cube import EVERYONE, Cube
from ..cube.figures import in_chunks, threshold_z
from ..cube.timeline import Window
from ..stats.arrays import Array, sum_last_axis
from ..stats.calibration import Calibration
from ..stats.ranking import binned_auc, placement_variances
from ..stats.sample import Sample, total
from ..stats.special import expit, logit

IS_RATE = np.array([bool(METRICS[name].numerator) for name in WATCHED])
IN_LOG_ODDS = IS_RATE | (np.array(WATCHED) == "risk_at_threshold")
NEEDS_OUTCOMES = np.array([METRICS[name].outcomes for name in WATCHED])
# Below this, a mean or an AUC is too far from normal for the tails that alerts use.
_FEWEST = 10


@dataclass(frozen=True)
class Level:
    value: Array
    # Log-odds for rates and risks, mean z for the score, and AUC as it is; NaN if it cannot be tested.
    x: Array
    variance: Array
    # The cases that the figure rests on; for AUC, the harmonic sum of the classes.
    n: Array

    def __getitem__(self, index: Any) -> "Level":
        return Level(self.value[index], self.x[index], self.variance[index], self.n[index])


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
    sample = cube.comparable(windows, np.array([cut]), rows)
    found = []
    for name in WATCHED:
        metric = METRICS[name]
        if cube.cannot_see(metric) or (name == "risk_at_threshold" and not cube.scoring.schedule):
            found.append([np.full(sample.cases.shape, np.nan)] * 4)
        elif metric.numerator:
            part, whole = (
                total(sample.confusion, metric.numerator),
                total(sample.confusion, metric.denominator),
            )
            x = np.where(whole > 0, logit((part + 0.5) / (whole + 1)), np.nan)
            found.append([part / whole, x, 1 / (part + 0.5) + 1 / (whole - part + 0.5), whole])
        else:
            found.append(_other(name, cube, sample, cut))
    return np.stack(found, -1)


def _other(name: str, cube: Cube, sample: Sample, cut: int) -> list[Array]:
    if name == "mean_score":
        n, z = sample.cases, cube.axis.coarse.z
        mean = sample.scores @ z / n
        spread = np.maximum(sample.scores @ z**2 / n - mean**2, 1e-4 * cube.axis.spread**2)
        return [sum_last_axis(sample.sums) / n, np.where(n >= _FEWEST, mean, np.nan), spread / n, n]
    n1, n0 = sum_last_axis(sample.positives), sum_last_axis(sample.negatives)
    if name == "auc":
        auc = binned_auc(sample.positives, sample.negatives)
        first, second = placement_variances(sample.positives, sample.negatives)
        variance = np.maximum(first, 1e-3) / n1 + np.maximum(second, 1e-3) / n0
        return [auc, np.where(np.minimum(n1, n0) >= _FEWEST, auc, np.nan), variance, 1 / (1 / n1 + 1 / n0)]
    risk = Calibration(sample.positives, sample.known, cube.axis).risk_at(threshold_z(cube, np.array([cut])))
    log_odds = np.where(risk.status == Status.ok, risk.log_odds, np.nan)
    return [expit(log_odds), log_odds, risk.variance, n1 + n0]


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
    delta = np.where(IS_RATE, of_rate, now.x - base.x)
    # A small sample that looks unusually sure is not believed over the baseline.
    variance = np.where(
        IS_RATE, rate_variance, base.variance + np.maximum(now.variance, base.variance * base.n / now.n)
    )
    tested = np.isfinite(delta) & np.isfinite(variance) & np.isfinite(base.x) & np.isfinite(now.x)
    return Change(base, now, np.where(tested, delta, 0), np.where(tested, variance, np.inf))


def score_per_z(cube: Cube) -> Array:
    """By [slice, 1, metric]: what one unit of the test's scale is worth, for figures that are not in log-odds."""
    bins, scores = cube.axis.coarse, cube.sample([cube.timeline.baseline]).scores
    centred = scores * (bins.z - (scores @ bins.z / sum_last_axis(scores))[..., None])
    slope = np.nan_to_num(np.abs(centred @ bins.score / (centred @ bins.z)), posinf=0)
    return np.where(np.array(WATCHED) == "mean_score", slope[..., None], 1)


def tolerances(cube: Cube, base: Level) -> Array:
    """The smallest change that matters, in each figure's own units."""
    scoring, chosen = cube.scoring, cube.settings.alerts.tolerance
    is_score = np.array(WATCHED) == "mean_score"
    rate = base.value - is_score * scoring.low
    # A subgroup that is almost never flagged would otherwise alert on a handful of cases.
    rate = np.maximum(rate, rate[EVERYONE] / 10)
    default = np.minimum(0.02 * np.where(is_score, scoring.high - scoring.low, 1), rate / 4)
    given = np.array([chosen.get(name, np.nan) for name in WATCHED])
    return np.where(np.isnan(given), default, given)
