"""The tests behind `fairness` and `population` alerts, under one budget.

A subgroup is tested against the rest of its attribute, so the one that moved stands out even if it
is the reference. Everyone is tested within the subgroups of every attribute, so that neither one
subgroup's change nor a change in the subgroups' shares passes for a change in everyone.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from ...schemas.metrics import WATCHED
from ...schemas.names import SPAN_LENGTHS
from ..cube.cube import EVERYONE, Cube
from ..cube.timeline import Window
from ..stats.arrays import Array
from ..stats.tails import student_bound
from .excess import Excess, baseline_excess
from .watch import IN_LOG_ODDS, IS_RATE, Change, Levels, change_from, score_per_z, tolerances

_POPULATION_BUDGET = 0.2
# Subgroups answer one common change unequally, the more so the more their baselines differ. A
# difference within this share of the common change is not a moved gap.
_COMMON_SLACK = (0.1, 0.5)
# An echo is predicted from shares of cases, which is right to within about this share of it.
_ECHO_SLACK = 0.4
_NESTED = 0.9


@dataclass(frozen=True)
class Tests:
    """By [slice, window, metric]. Everyone's row holds the test of everyone moving together."""

    # The slice's change, less the echoes of known incidents, and that change less the rest's.
    own: Array
    own_variance: Array
    contrast: Array
    variance: Array
    z: Array
    critical: Array
    matters: Array

    @property
    def signal(self) -> Array:
        return (self.z >= self.critical) & self.matters


class Detector:
    """Everything that the baseline fixes, at one threshold."""

    def __init__(self, cube: Cube, cut: int) -> None:
        line, self.cube, self.cut = cube.timeline, cube, cut
        self.levels = Levels(cube, cut)
        self.base = self.levels.of([line.baseline], line.baseline_final)
        self.of_everyone, self.of_subgroups = baseline_excess(self.levels)
        self.tolerance, self.unit = tolerances(cube, self.base), score_per_z(cube)
        present = cube.periods.cases[:, list(line.baseline)].sum(1) > 0
        sizes = [int(present[rows].sum()) for rows in cube.slices.attributes.values()]
        # The two subgroups of a two-valued attribute make one test.
        gaps = sum(size if size > 2 else size - 1 for size in sizes if size)
        budget, each = cube.settings.alerts.budget, len(WATCHED) * len(SPAN_LENGTHS)
        self.alpha_everyone = budget * (_POPULATION_BUDGET if gaps else 1) / each
        self.alpha_gap = budget * (1 - _POPULATION_BUDGET) / (each * max(gaps, 1))

    @cached_property
    def shared(self) -> Array:
        return self.cube.shared(self.cube.timeline.baseline)

    @cached_property
    def common_slack(self) -> Array:
        """By [slice, 1, 1], from how far the slice's baseline is from the rest of its attribute's."""
        x, n = (
            self.base.test_scale[:, 0],
            np.nan_to_num(self.base.n[:, 0, :1]) * np.isfinite(self.base.test_scale[:, 0]),
        )
        units = {"mean_score": 1.2 / self.cube.axis.spread, "auc": 8}
        distance = np.zeros(x.shape)
        for rows in self.cube.slices.attributes.values():
            weighted = n[rows] * np.nan_to_num(x[rows])
            distance[rows] = np.abs(x[rows] - (weighted.sum(0) - weighted) / (n[rows].sum(0) - n[rows]))
        furthest = (np.nan_to_num(distance, posinf=0) * [units.get(name, 1) for name in WATCHED]).max(1)
        return np.minimum(_COMMON_SLACK[0] + furthest / 2, _COMMON_SLACK[1])[:, None, None]

    def evidence(self, windows: Sequence[Window], outcomes: bool) -> "Evidence":
        change = change_from(self.base, self.levels.of(windows, outcomes))
        return Evidence(self, change, [len(window) for window in windows], windows)

    def added(self, excess: Excess, lengths: Sequence[int]) -> Array:
        """By [window, metric]: the excess variance of a window's mean less the baseline's."""
        return excess.variance * (1 / np.array(lengths)[:, None] + 1 / len(self.cube.timeline.baseline))

    def size(self, change: Change, shift: Array) -> Array:
        """How far a figure is, in its own units, from where it would be without a shift on the test's scale."""
        without = expit(change.base.test_scale + change.delta - shift)
        return np.abs(np.where(IN_LOG_ODDS, change.now.value - without, shift * self.unit))


def _within(value: Array, limit: Array) -> Array:
    """The value, held between 0 and the limit."""
    return np.clip(value, np.minimum(limit, 0), np.maximum(limit, 0))


def _critical(alpha: float, excess: Excess, added: Array, variance: Array) -> Array:
    """Student's t with Satterthwaite's degrees of freedom, which allows for the excess being an estimate."""
    freedom = np.nan_to_num(excess.freedom * (variance / added) ** 2, nan=1e6, posinf=1e6)
    return -student_bound(alpha / 2, np.minimum(freedom, 1e6))


@dataclass(frozen=True)
class Evidence:
    detector: Detector
    change: Change
    lengths: Sequence[int]
    windows: Sequence[Window]

    @cached_property
    def shared(self) -> Array:
        """By [slice, other, window]."""
        return np.stack([self.detector.cube.shared(window) for window in self.windows], -1)

    def tests(self, known: Sequence[int] = (), shares: bool = True) -> Tests:
        """With the slices of the `known` incidents set aside, and their echoes taken out of the others.

        With `shares`, so is whatever part of a change the other attributes' shares account for.
        """
        detector, change = self.detector, self.change
        added = detector.added(detector.of_subgroups, self.lengths)
        delta, variance, slack = change.delta, change.variance + added, np.zeros(change.delta.shape)
        if shares:
            delta = delta - _within(delta, (1 + _ECHO_SLACK) * self._from_shares)
        aside = np.zeros((*delta.shape[:2], 1), bool)
        for row in known:
            if row != EVERYONE:
                rest = self._rest(delta, np.where(aside, np.inf, variance))[0][row]
                echo = self._echo(row, (delta[row] - np.nan_to_num(rest)) * np.isfinite(variance[row]) * ~aside[row])
                echo[row] = 0
                delta, slack = delta - echo, slack + _ECHO_SLACK * np.abs(echo)
                aside |= self.shared[:, row, :, None] >= _NESTED
                aside[row] = True
        everyones = self._rest(delta, variance) if aside.any() else None
        variance = np.where(aside, np.inf, variance)
        rest, rest_variance, rest_added = self._rest(delta, variance)
        if everyones:
            # A subgroup whose siblings are all set aside has moved alone, as far as they did not move with it.
            alone = np.isinf(rest_variance)
            rest = np.where(alone, _within(everyones[0], delta), rest)
            wobble = detector.added(detector.of_everyone, self.lengths)
            rest_variance = np.where(alone, everyones[1] + wobble, rest_variance)
        contrast, total = np.nan_to_num(delta - rest), variance + rest_variance
        common = np.minimum(np.abs(delta), np.abs(rest) - 2 * np.sqrt(rest_variance)) * (delta * rest > 0)
        margin = slack + detector.common_slack * np.maximum(np.nan_to_num(common), 0)
        z = np.nan_to_num((np.abs(contrast) - margin) / np.sqrt(total))
        critical = _critical(detector.alpha_gap, detector.of_subgroups, added * (1 + rest_added), total)
        contrast[EVERYONE], total[EVERYONE], z[EVERYONE], critical[EVERYONE] = self._everyone(delta, variance, slack)
        size = detector.size(change, contrast)
        matters = (size >= detector.tolerance) & (size > 0)
        return Tests(delta, variance, contrast, total, z, critical, matters)

    @cached_property
    def _from_shares(self) -> Array:
        """The change that each slice would show if only its cases' shares of other attributes had moved."""
        detector, base = self.detector, self.change.base
        cube, predicted = detector.cube, np.zeros(self.change.delta.shape)
        density = np.nan_to_num(base.n[:, 0] / base.n[:, 0, :1], posinf=0) * np.isfinite(base.test_scale[:, 0])
        weighted = density * np.nan_to_num(base.test_scale[:, 0])
        for name in cube.settings.columns.groups:
            rows = cube.slices.attributes[name]
            after, before = (
                s @ weighted[rows] / (s @ density[rows])
                for s in (self.shared[:, rows].swapaxes(1, 2), detector.shared[:, None, rows])
            )
            predicted += np.nan_to_num(after - before)
        return predicted

    def _rest(self, delta: Array, variance: Array) -> tuple[Array, Array, Array]:
        """The weighted mean change of each slice's siblings, its variance, and its sum of squared weights."""
        weight = 1 / variance
        others = [np.zeros(delta.shape) for _ in range(3)]
        for rows in self.detector.cube.slices.attributes.values():
            for out, values in zip(others, (weight[rows], weight[rows] * delta[rows], weight[rows] ** 2), strict=True):
                out[rows] = values.sum(0) - values
        whole = np.where(others[0] > 1e-9 * weight, others[0], 0)
        return (
            np.where(whole > 0, others[1] / whole, np.nan),
            1 / whole,
            np.nan_to_num(others[2] / whole**2, posinf=0),
        )

    def _echo(self, row: int, shift: Array) -> Array:
        """What a shift in one slice does to each other slice, through the cases that they share."""
        base, now = self.change.base, self.change.now
        density = now.n / now.n[..., :1]
        weight = np.clip(np.nan_to_num(self.shared[:, row, :, None] * density[row] / density[EVERYONE]), 0, 1)
        in_both = base.test_scale + base.test_scale[row] - base.test_scale[EVERYONE]
        rate = np.clip(
            expit(base.test_scale) + weight * (expit(in_both + shift) - expit(in_both)),
            expit(base.test_scale - np.abs(shift)),
            expit(base.test_scale + np.abs(shift)),
        )
        return np.nan_to_num(np.where(IS_RATE, logit(rate) - base.test_scale, weight * shift), posinf=0, neginf=0)

    def _everyone(self, delta: Array, variance: Array, slack: Array) -> tuple[Array, Array, Array, Array]:
        """The smallest of the attributes' mean changes within subgroups, or 0 if their signs differ."""
        detector = self.detector
        added = detector.added(detector.of_everyone, self.lengths)
        means, errors = [], []
        for rows in detector.cube.slices.attributes.values():
            weight = np.where(np.isfinite(variance[rows]), 1 / self.change.variance[rows], 0)
            whole = weight.sum(0)
            mean, loose = ((weight * values[rows]).sum(0) / whole for values in (delta, slack))
            means.append(np.where(whole > 0, np.sign(mean) * np.maximum(np.abs(mean) - loose, 0), np.nan))
            of_subgroups = detector.added(detector.of_subgroups, self.lengths) * (weight**2).sum(0) / whole**2
            errors.append(1 / whole + np.fmax(added, of_subgroups))
        z = np.array(means) / np.sqrt(errors)
        weakest = np.nan_to_num(np.abs(z), nan=np.inf).argmin(0)[None]
        mean, total, least = (
            np.take_along_axis(np.array(values), weakest, 0)[0] for values in (means, errors, np.abs(z))
        )
        # Where every subgroup of an attribute has its own incident, those account for everyone.
        untested = np.isinf(self.change.variance)
        spent = [
            np.isinf(variance[rows]).all(0) & ~untested[rows].all(0)
            for rows in detector.cube.slices.attributes.values()
        ]
        agreed = ~((z > 0).any(0) & (z < 0).any(0)) & ~np.any(spent[1:], 0)
        critical = _critical(detector.alpha_everyone, detector.of_everyone, added, total)
        return np.nan_to_num(mean) * agreed, total, np.nan_to_num(least) * agreed, critical
