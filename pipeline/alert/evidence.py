"""The tests behind `fairness` and `population` alerts.

A subgroup is tested against the rest of its family, so the one that moved stands out even if it is the
reference. A total is tested within the subgroups of each of its families, so that neither one subgroup's
change nor a change in the subgroups' shares passes for a change in all of them.

Arrays are by [slice, window, metric], on the test's scale.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ..cube.slices import Slices
from ..cube.timeline import Window
from ..stats.arrays import Array
from ..stats.tails import student_bound
from .detect import Detector
from .echoes import ECHO_SLACK, echo_of_shares, echo_of_shift
from .excess import Excess
from .watch import Movement

# A slice with this share of its cases inside an incident's slice is set aside with it.
# Set by judgement; the alerts study measures the result.
_NESTED = 0.9
# The rest's change counts as common only beyond so many standard errors: about its 95% interval.
_COMMON_ERRORS = 2
# Degrees of freedom at which Student's t is the normal, for all purposes.
_NORMAL_FREEDOM = 1e6
# Siblings with under this share of a slice's weight are what rounding leaves of none.
_NO_WEIGHT = 1e-9


@dataclass(frozen=True)
class Contrasts:
    """Every slice's test. A total's contrast is the change that its subgroups have in common."""

    # The slice's change, less the echoes of known incidents.
    own: Array
    own_variance: Array
    # That change less the rest's.
    contrast: Array
    variance: Array
    z: Array
    critical: Array
    # Whether the contrast reaches the tolerance.
    matters: Array

    @property
    def signal(self) -> Array:
        return (self.z >= self.critical) & self.matters


class Rest(NamedTuple):
    """The mean change of each slice's siblings, weighted by inverse variance. NaN where it has none."""

    mean: Array
    variance: Array
    # The sum of the squared shares of the weight: the part of one sibling's excess variance that the mean has.
    concentration: Array


def rest_of(slices: Slices, change: Array, variance: Array) -> Rest:
    weight = 1 / variance
    terms = np.stack([weight, weight * change, weight**2], axis=1)
    over_siblings = np.zeros(terms.shape)
    for family in slices.families:
        members = terms[family.rows]
        over_siblings[family.rows] = members.sum(0) - members
    weights, weighted_changes, squared_weights = over_siblings.swapaxes(0, 1)
    weights = np.where(weights > _NO_WEIGHT * weight, weights, 0)
    return Rest(
        mean=np.where(weights > 0, weighted_changes / weights, np.nan),
        variance=1 / weights,
        concentration=np.nan_to_num(squared_weights / weights**2, posinf=0),
    )


@dataclass(frozen=True)
class Evidence:
    """Some windows, set against the baseline."""

    detector: Detector
    movement: Movement
    # The periods in each window.
    lengths: Sequence[int]
    # Empty for an imagined movement, which has no cases to share.
    windows: Sequence[Window] = ()

    @classmethod
    def of(cls, detector: Detector, windows: Sequence[Window], outcomes: bool) -> Self:
        return cls(detector, detector.movement(windows, outcomes), [len(window) for window in windows], windows)

    @property
    def slices(self) -> Slices:
        return self.detector.cube.slices

    @cached_property
    def shared(self) -> Array:
        """By [slice, other, window]: the share of the slice's cases that are also in the other."""
        return np.stack([self.detector.cube.shared(window) for window in self.windows], axis=-1)

    @cached_property
    def _subgroup_excess(self) -> Array:
        return self.detector.excess_variance(self.detector.excess_of_subgroups, self.lengths)

    @cached_property
    def _total_excess(self) -> Array:
        return self.detector.excess_variance(self.detector.excess_of_totals, self.lengths)

    @cached_property
    def _beyond_shares(self) -> Array:
        """Each slice's change, less as much of it as the other attributes' shares can account for."""
        delta = self.movement.delta
        echo = echo_of_shares(self.slices, self.movement.base, self.detector.shared, self.shared)
        return delta - _within(delta, (1 + ECHO_SLACK) * echo)

    def contrasts(self, known: Sequence[int] = (), shares: bool = True) -> Contrasts:
        """z = (|own change - the rest's| - slack) / its standard error, from sampling and from the excess.

        The slices of the `known` incidents are set aside, and their echoes taken out of the others. With `shares`,
        so is what the other attributes' shares account for. The slack allows for those echoes being predictions,
        and for subgroups answering a common change unequally.
        """
        detector = self.detector
        change = self._beyond_shares if shares else self.movement.delta
        change_variance = self.movement.variance + self._subgroup_excess
        own, echo_slack, aside = self._without_incidents(change, change_variance, known)
        own_variance = np.where(aside, np.inf, change_variance)
        rest = rest_of(self.slices, own, own_variance)
        if aside.any():
            rest = self._or_those_set_aside(rest, own, change_variance)

        contrast = np.nan_to_num(own - rest.mean)
        variance = own_variance + rest.variance
        slack = echo_slack + detector.common_slack * _common_change(own, rest)
        z = np.nan_to_num((np.abs(contrast) - slack) / np.sqrt(variance))
        from_excess = self._subgroup_excess * (1 + rest.concentration)
        critical = _critical(detector.alpha.of_gap, detector.excess_of_subgroups, from_excess, variance)

        for total in np.flatnonzero(self.slices.is_total).tolist():
            contrast[total], variance[total], z[total] = self._test_total(total, own, own_variance, echo_slack)
            critical[total] = _critical(
                detector.alpha.of_total, detector.excess_of_totals, self._total_excess, variance[total]
            )

        size = detector.size(self.movement, contrast)
        matters = (size >= detector.tolerance) & (size > 0)
        return Contrasts(own, own_variance, contrast, variance, z, critical, matters)

    def _without_incidents(self, change: Array, variance: Array, known: Sequence[int]) -> tuple[Array, Array, Array]:
        """The changes less the incidents' echoes, the slack of those, and by [slice, window, 1] who is set aside."""
        slack = np.zeros(change.shape)
        aside = np.zeros((len(self.slices), len(self.lengths), 1), bool)
        for row in known:
            if self.slices.is_total[row]:
                continue
            rest = rest_of(self.slices, change, np.where(aside, np.inf, variance))
            tested = np.isfinite(variance[row]) & ~aside[row]
            shift = np.where(tested, change[row] - np.nan_to_num(rest.mean[row]), 0)
            echo = echo_of_shift(self.slices, self.movement, self.shared, row, shift)
            change = change - echo
            slack += ECHO_SLACK * np.abs(echo)
            aside |= self.shared[:, row, :, None] >= _NESTED
            aside[row] = True
        return change, slack, aside

    def _or_those_set_aside(self, rest: Rest, own: Array, variance: Array) -> Rest:
        """A subgroup whose siblings are all set aside has moved alone, as far as they did not move with it."""
        alone = np.isinf(rest.variance)
        siblings = rest_of(self.slices, own, variance)
        return Rest(
            mean=np.where(alone, _within(siblings.mean, own), rest.mean),
            variance=np.where(alone, siblings.variance + self._total_excess, rest.variance),
            concentration=rest.concentration,
        )

    def _test_total(self, total: int, own: Array, own_variance: Array, slack: Array) -> tuple[Array, Array, Array]:
        """By [window, metric]: the contrast, its variance and its z.

        The total's change is taken as it stands, and as the mean change within each family's subgroups. The least
        significant of these is the contrast, or 0 if their signs differ.
        """
        families = [family.rows for family in self.slices.families_of(total)]
        views = [self._mean_change(rows, own, own_variance, slack) for rows in [np.array([total]), *families]]
        # By [view, window, metric].
        means = np.array([mean for mean, _ in views])
        variances = np.array([variance for _, variance in views])
        z = means / np.sqrt(variances)
        weakest = np.nan_to_num(np.abs(z), nan=np.inf).argmin(0, keepdims=True)

        def of_weakest(values: Array) -> Array:
            return np.take_along_axis(values, weakest, axis=0).squeeze(0)

        signs_differ = (z > 0).any(0) & (z < 0).any(0)
        stands = ~signs_differ
        for rows in families:
            # Where every subgroup of a family has its own incident, those account for the total.
            all_aside = np.isinf(own_variance[rows]).all(0)
            any_testable = np.isfinite(self.movement.variance[rows]).any(0)
            stands &= ~(all_aside & any_testable)
        contrast = np.where(stands, np.nan_to_num(of_weakest(means)), 0)
        least_z = np.where(stands, np.nan_to_num(np.abs(of_weakest(z))), 0)
        return contrast, of_weakest(variances), least_z

    def _mean_change(self, rows: Array, own: Array, own_variance: Array, slack: Array) -> tuple[Array, Array]:
        """By [window, metric]: some slices' weighted mean change, taken toward 0 by its slack, and its variance."""
        weight = np.where(np.isfinite(own_variance[rows]), 1 / self.movement.variance[rows], 0)
        weights = weight.sum(0)
        mean = (weight * own[rows]).sum(0) / weights
        mean_slack = (weight * slack[rows]).sum(0) / weights
        beyond_slack = np.sign(mean) * np.maximum(np.abs(mean) - mean_slack, 0)
        # The totals' excess already holds what the subgroups' adds to their mean, so the larger is taken.
        from_subgroups = self._subgroup_excess * (weight**2).sum(0) / weights**2
        variance = 1 / weights + np.fmax(self._total_excess, from_subgroups)
        return np.where(weights > 0, beyond_slack, np.nan), variance


def _common_change(own: Array, rest: Rest) -> Array:
    """How far a slice and its rest have both surely moved, in the same direction."""
    rest_at_least = np.abs(rest.mean) - _COMMON_ERRORS * np.sqrt(rest.variance)
    both = np.minimum(np.abs(own), rest_at_least)
    same_direction = own * rest.mean > 0
    return np.where(same_direction & (both > 0), both, 0)


def _within(value: Array, limit: Array) -> Array:
    """The value, held between 0 and the limit."""
    return np.clip(value, np.minimum(limit, 0), np.maximum(limit, 0))


def _critical(alpha: float, excess: Excess, from_excess: Array, variance: Array) -> Array:
    """Student's t with Satterthwaite's degrees of freedom: of the variance, the part `from_excess` is an estimate."""
    freedom = excess.freedom * (variance / from_excess) ** 2
    # Where there is no excess or no test, the ratio is infinite or NaN.
    freedom = np.fmin(freedom, _NORMAL_FREEDOM)
    return -student_bound(alpha / 2, freedom)
