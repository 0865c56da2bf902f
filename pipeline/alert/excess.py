"""How much more the baseline's periods vary than sampling explains, by metric."""

from dataclasses import dataclass

import numpy as np

from ...schemas.metrics import WATCHED
from ...schemas.names import ALL
from ..cube.cube import EVERYONE
from ..stats.arrays import Array, share
from .watch import Levels

# Two or three periods say little, but with so few degrees of freedom no change could ever be shown.
_LEAST_FREEDOM = 6


@dataclass(frozen=True)
class Excess:
    variance: Array
    freedom: Array


def baseline_excess(levels: Levels) -> tuple[Excess, Excess]:
    """That of everyone's figures, and that of the subgroups' about what they share, pooled over slices."""
    cube, line = levels.cube, levels.cube.timeline
    by_period = levels.of([(position,) for position in line.baseline], line.baseline_final)
    columns = cube.settings.columns.attributes
    plain = [name for name in cube.slices.attributes if name != ALL and len(columns[name]) == 1] or list(columns)
    tested = np.isfinite(by_period.test_scale)
    x, variance = np.where(tested, by_period.test_scale, 0), np.where(tested, by_period.variance, np.inf)
    return (
        _paule_mandel([(x[[EVERYONE]], variance[[EVERYONE]])], shared=False),
        _paule_mandel([(x[rows], variance[rows]) for rows in map(cube.slices.attributes.get, plain)], shared=True),
    )


def _paule_mandel(tables: list[tuple[Array, Array]], shared: bool) -> Excess:
    """The added variance at which the weighted residuals are as large as chance makes them.

    Each table is by [slice, period, metric]. Slices' means are taken out and, if `shared`, periods' too.
    """
    freedom = np.zeros(len(WATCHED))
    for _, variance in tables:
        seen = np.isfinite(variance)
        fitted = seen.any(1).sum(0) + (seen.any(0).sum(0) - 1 if shared else 0)
        freedom += np.maximum(seen.sum((0, 1)) - fitted, 0) * seen.any((0, 1))
    excess = np.zeros(len(WATCHED))
    for _ in range(30):
        misfit = slope = np.zeros(len(WATCHED))
        for x, variance in tables:
            weight, residual = 1 / (variance + excess), x
            for axis in (1, 0) * 3 if shared else (1,):
                residual = residual - share(
                    (weight * residual).sum(axis, keepdims=True), weight.sum(axis, keepdims=True)
                )
            misfit = misfit + (weight * residual**2).sum((0, 1))
            slope = slope + ((weight * residual) ** 2).sum((0, 1))
        # Newton's step on 1 / misfit, which is nearly straight.
        step = np.maximum(share((misfit - freedom) * misfit, slope * freedom) * (freedom > 0), -excess)
        excess = excess + step
        if (np.abs(step) <= 1e-3 * excess).all():
            break
    freedom = np.maximum(freedom, _LEAST_FREEDOM)
    # One standard error more: an excess that came out low by chance would stay so for years.
    return Excess(excess * (1 + np.sqrt(2 / freedom)), freedom)
