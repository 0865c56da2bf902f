"""How much more the baseline's periods vary than sampling explains, by metric."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...schemas.metrics import WATCHED
from ..stats.arrays import Array, share
from .watch import Levels

# Two or three periods say little, but with so few degrees of freedom no change could ever be shown.
# Set by judgement; the alerts study measures the result.
_LEAST_FREEDOM = 6
# Newton's method stops after so many steps, or at a step of this share of the estimate: far inside its error.
_MOST_STEPS = 30
_PRECISION = 1e-3
# Rounds of taking out slices' means and periods' in turn. One is exact where the weights are balanced.
_SWEEPS = 3
# The axes of a panel.
_SLICE, _PERIOD = 0, 1


@dataclass(frozen=True)
class Excess:
    """By metric: the variance that each period adds on the test's scale, and its estimate's degrees of freedom."""

    variance: Array
    freedom: Array


@dataclass(frozen=True)
class Panel:
    """Figures and their sampling variances, by [slice, period, metric]. A missing one has an infinite variance."""

    figure: Array
    variance: Array


def baseline_excess(levels: Levels) -> tuple[Excess, Excess]:
    """That of the totals' figures, and that of the subgroups' about what they share, each pooled over slices."""
    slices = levels.cube.slices
    timeline = levels.cube.timeline
    by_period = levels.of([(position,) for position in timeline.baseline], timeline.baseline_final)
    tested = np.isfinite(by_period.test_scale)
    figure = np.where(tested, by_period.test_scale, 0)
    variance = np.where(tested, by_period.variance, np.inf)

    totals = Panel(figure[slices.is_total], variance[slices.is_total])
    families = [family for family in slices.families if family.is_plain] or slices.families
    subgroups = [Panel(figure[family.rows], variance[family.rows]) for family in families]
    return estimate_excess([totals], period_means=False), estimate_excess(subgroups, period_means=True)


def estimate_excess(panels: Sequence[Panel], period_means: bool) -> Excess:
    """Paule and Mandel's estimate, raised by one standard error.

    It is the excess at which Q = sum(residual^2 / (variance + excess)) equals its degrees of freedom, or 0 if Q
    is less without any. Residuals are from each slice's mean and, with `period_means`, each period's in its panel.
    """
    freedom = np.zeros(len(WATCHED))
    for panel in panels:
        freedom += _freedom(panel, period_means)

    excess = np.zeros(len(WATCHED))
    for _ in range(_MOST_STEPS):
        misfit = np.zeros(len(WATCHED))
        # How fast the misfit falls as the excess grows.
        slope = np.zeros(len(WATCHED))
        for panel in panels:
            weight = 1 / (panel.variance + excess)
            residual = _residuals(panel.figure, weight, period_means)
            misfit += (weight * residual**2).sum((_SLICE, _PERIOD))
            slope += ((weight * residual) ** 2).sum((_SLICE, _PERIOD))
        # Newton's step on 1 / misfit, which is nearly straight.
        step = np.where(freedom > 0, share((misfit - freedom) * misfit, slope * freedom), 0)
        step = np.maximum(step, -excess)
        excess += step
        if (np.abs(step) <= _PRECISION * excess).all():
            break

    freedom = np.maximum(freedom, _LEAST_FREEDOM)
    # An excess that came out low by chance would stay so for years.
    relative_error = np.sqrt(2 / freedom)
    return Excess(excess * (1 + relative_error), freedom)


def _freedom(panel: Panel, period_means: bool) -> Array:
    """By metric: the figures seen, less the means fitted to them."""
    seen = np.isfinite(panel.variance)
    figures = seen.sum((_SLICE, _PERIOD))
    slices = seen.any(_PERIOD).sum(0)
    periods = seen.any(_SLICE).sum(0)
    means = slices + periods - 1 if period_means else slices
    return np.where(figures > 0, np.maximum(figures - means, 0), 0)


def _residuals(figure: Array, weight: Array, period_means: bool) -> Array:
    def centred(values: Array, axis: int) -> Array:
        mean = share((weight * values).sum(axis, keepdims=True), weight.sum(axis, keepdims=True))
        return values - mean

    if not period_means:
        return centred(figure, _PERIOD)
    residual = figure
    for _ in range(_SWEEPS):
        residual = centred(residual, _PERIOD)
        residual = centred(residual, _SLICE)
    return residual
