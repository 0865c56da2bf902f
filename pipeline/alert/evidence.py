"""The tests behind `fairness` and `population` alerts.

A subgroup is tested against the rest of its family, so the one that moved stands out even if it is the
reference. A total is tested within the subgroups of each of its families, so that neither one subgroup's
change nor a change in the subgroups' shares passes for a change in all of them. The segments are one such family
of the whole, and a segment's subgroups are tested against each other.

Arrays are by [slice, window, metric], on the test's scale.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ..cube.slices import Slices
from ..cube.timeline import Window
from ..stats.arrays import Array
from ..stats.chance import CLEAR, beyond_chance
from ..stats.tails import critical_value
from ..system.caching import cached_property
from .detect import Detector
from .echoes import ECHO_SLACK, echo_of_segments, echo_of_shares, echo_of_shift
from .excess import LEAST_FREEDOM, Excess
from .watch import NEEDS_OUTCOMES, Movement, movement_from

# A slice with this share of its cases inside an incident's slice is set aside with it.
# Set by judgement; the alerts study measures the result.
_NESTED = 0.9
# A subgroup has itself moved only beyond so many standard errors: about its 95% interval.
_MOVED_ERRORS = 2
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
    # Whether the slice is the one that moved.
    stands_out: Array

    @property
    def signal(self) -> Array:
        return (self.z >= self.critical) & self.matters & self.stands_out


class Rest(NamedTuple):
    """The mean change of each slice's siblings, weighted by inverse variance. NaN where it has none."""

    mean: Array
    variance: Array


def rest_of(slices: Slices, change: Array, variance: Array) -> Rest:
    weight = 1 / variance
    terms = np.stack([weight, weight * change], axis=1)
    over_siblings = np.zeros(terms.shape)
    for family in slices.families:
        members = terms[family.rows]
        over_siblings[family.rows] = members.sum(0) - members
    weights, weighted_changes = over_siblings.swapaxes(0, 1)
    weights = np.where(weights > _NO_WEIGHT * weight, weights, 0)
    return Rest(
        mean=np.where(weights > 0, weighted_changes / weights, np.nan),
        variance=1 / weights,
    )


@dataclass(frozen=True)
class Evidence:
    """Some windows, each set against the baseline or against other periods."""

    detector: Detector
    excess: Excess
    # With the seasons taken out.
    movement: Movement
    # By [slice or 1, window, metric or 1]: as many periods as vary as much as the difference between the two does.
    periods: Array
    # Empty for an imagined movement, which has no cases to share.
    windows: Sequence[Window] = ()
    against: Sequence[Window] = ()
    # The totals that are tested although they have an incident.
    moved_totals: Sequence[int] = ()

    @classmethod
    def of(
        cls,
        detector: Detector,
        excess: Excess,
        windows: Sequence[Window],
        outcomes: bool,
        against: Sequence[Window] = (),
    ) -> Self:
        baseline = detector.cube.timeline.baseline
        against = against or [baseline]
        movement = movement_from(detector.levels.of(against, outcomes), detector.levels.of(windows, outcomes))
        waves = detector.waves(windows, against)
        season = np.where(np.isfinite(movement.variance), detector.season_in(windows) - detector.season_in(against), 0)
        # A wave that is fitted to n periods errs by 2 / n of one period's variance, in each of its terms.
        of_wave = (
            detector.seasons.has_wave[:, None] * 2 * (waves**2).sum(1, keepdims=True) / detector.periods_in([baseline])
        )
        inverse = 1 / detector.periods_in(windows) + 1 / detector.periods_in(against)
        variance = movement.variance * (1 + of_wave / inverse)
        movement = replace(movement, delta=movement.delta - season, variance=variance)
        return cls(detector, excess, movement, 1 / (inverse + of_wave), windows, against)

    @property
    def slices(self) -> Slices:
        return self.detector.cube.slices

    @cached_property
    def shared(self) -> Array:
        """By [slice, other, window]: the share of the slice's cases that are also in the other."""
        return np.stack([self.detector.shared_in(window) for window in self.windows], axis=-1)

    @cached_property
    def _beyond_sampling(self) -> Array:
        return self.excess.beyond_sampling(self.movement.variance, self.periods)

    @cached_property
    def _beyond_shares(self) -> Array:
        """Each slice's change, less as much of it as the segments' and the other attributes' shares can account for."""
        delta, detector = self.movement.delta, self.detector
        delta = delta - _within(delta, (1 + ECHO_SLACK) * echo_of_segments(self.slices, self.movement))
        before = np.stack([detector.shared_in(window) for window in self.against], axis=-1)
        echo = echo_of_shares(self.slices, detector.base, before, self.shared)
        return delta - _within(delta, (1 + ECHO_SLACK) * echo)

    def contrasts(self, known: Sequence[int] = (), shares: bool = True) -> Contrasts:
        """z = (|own change - the rest's| - slack) / its standard error, from sampling and from the excess.

        The slices of the `known` incidents are set aside, and their echoes taken out of the others. With `shares`,
        so is what the other attributes' shares account for. The slack allows for those echoes being predictions,
        and for subgroups answering a common change unequally.
        """
        detector, slices = self.detector, self.slices
        change = self._beyond_shares if shares else self.movement.delta
        change_variance = self.movement.variance + self._beyond_sampling
        own, echo_slack, aside = self._without_incidents(change, change_variance, known)
        own_variance = np.where(aside, np.inf, change_variance)
        rest = rest_of(slices, own, own_variance)

        contrast = np.nan_to_num(own - rest.mean)
        variance = own_variance + rest.variance
        z = np.nan_to_num((np.abs(contrast) - echo_slack - self._common_change(rest, known)) / np.sqrt(variance))
        from_excess = self._beyond_sampling * variance / change_variance
        # The subgroup itself has moved, and the other way or at least twice as far as the rest.
        stands_out = (own * contrast > 0) & (own**2 >= _MOVED_ERRORS**2 * own_variance)
        stands_out &= (own * rest.mean <= 0) | (np.abs(contrast) >= np.abs(rest.mean))

        for total in np.flatnonzero(slices.is_total).tolist():
            contrast[total], variance[total], z[total] = self._test_total(total, own, own_variance, echo_slack)
            from_excess[total], stands_out[total] = self._beyond_sampling[total], True

        # Few clusters have long tails. A rate near a half rests on 4 / variance independent cases.
        freedom = np.minimum(
            self.excess.freedom, np.maximum(4 / (variance * detector.log_odds_per_step**2), LEAST_FREEDOM)
        )
        critical = critical_value(detector.alpha, freedom, from_excess, variance)
        size = detector.size(self.movement.now, contrast)
        matters = (size >= detector.tolerance) & (size > 0)
        return Contrasts(own, own_variance, contrast, variance, z, critical, matters, stands_out)

    def _common_change(self, rest: Rest, known: Sequence[int]) -> Array:
        """How far the rest has moved, in whichever figure that is furthest, of those in which it clearly has.

        One change shows in some figures of one subgroup and in other figures of another. Until everyone has an
        alert, their usual variation is no such change, and a move in outcomes excuses none in scores.
        """
        has_alert = self._is_under([*known, *self.moved_totals])
        doubt = rest.variance + self._beyond_sampling[self.slices.parent] * ~has_alert
        moved = np.where(beyond_chance(rest.mean, doubt, CLEAR), np.abs(rest.mean), 0)
        # A large subgroup's rest may be too small to show what everyone is known to have done.
        of_total = (np.abs(self.movement.delta) * self.movement.is_clear)[self.slices.parent]
        moved = np.maximum(moved, of_total * self._is_under(known))
        in_log_odds = moved * self.detector.log_odds_per_step
        of_scores = in_log_odds[..., ~NEEDS_OUTCOMES].max(-1, keepdims=True)
        furthest = np.where(NEEDS_OUTCOMES | has_alert, in_log_odds.max(-1, keepdims=True), of_scores)
        return furthest / self.detector.log_odds_per_step

    def _is_under(self, totals: Sequence[int]) -> Array:
        """By [slice, 1, 1]: whether its parent, or its segment's, is one of them."""
        parent = self.slices.parent
        return (np.isin(parent, totals) | np.isin(parent[parent], totals))[:, None, None]

    def _without_incidents(self, change: Array, variance: Array, known: Sequence[int]) -> tuple[Array, Array, Array]:
        """The changes less the incidents' echoes, the slack of those, and by [slice, window, 1] who is set aside."""
        slack = np.zeros(change.shape)
        aside = np.zeros((len(self.slices), change.shape[1], 1), bool)
        for row in known:
            if self.slices.is_total[row]:
                continue
            rest = rest_of(self.slices, change, np.where(aside, np.inf, variance))
            tested = np.isfinite(variance[row]) & ~aside[row]
            shift = np.where(tested, change[row] - np.nan_to_num(rest.mean[row]), 0)
            echo = echo_of_shift(self.slices, self.movement, self.shared, row, shift)
            # A segment's subgroups can still be tested against each other, as the whole's can once everyone has moved.
            is_other = (self.slices.parent != row)[:, None, None]
            echo *= is_other
            change = change - echo
            slack += ECHO_SLACK * np.abs(echo)
            aside |= (self.shared[:, row, :, None] >= _NESTED) & is_other
            aside[row] = True
        return change, slack, aside

    def _test_total(self, total: int, own: Array, own_variance: Array, slack: Array) -> tuple[Array, Array, Array]:
        """By [window, metric]: the contrast, its variance and its z.

        The total's change is taken as it stands, and as the mean change within each family's subgroups. The least
        significant of these is the contrast, or 0 if their signs differ.
        """
        families = [family.rows for family in self.slices.families_of(total)]
        views = [self._mean_change(total, rows, own, own_variance, slack) for rows in [np.array([total]), *families]]
        # By [view, window, metric].
        means = np.array([mean for mean, _ in views])
        variances = np.array([variance for _, variance in views])
        z = means / np.sqrt(variances)
        weakest = np.nan_to_num(np.abs(z), nan=np.inf).argmin(0, keepdims=True)

        def of_weakest(values: Array) -> Array:
            return np.take_along_axis(values, weakest, axis=0).squeeze(0)

        signs_differ = (z > 0).any(0) & (z < 0).any(0)
        testable = np.isfinite(self.movement.variance[total])
        for rows in families:
            # Where every subgroup of a family has its own incident, those account for the total.
            all_aside = np.isinf(own_variance[rows]).all(0)
            any_testable = np.isfinite(self.movement.variance[rows]).any(0)
            testable &= ~(all_aside & any_testable)
        stands = testable & ~signs_differ
        contrast = np.where(stands, np.nan_to_num(of_weakest(means)), 0)
        least_z = np.where(stands, np.nan_to_num(np.abs(of_weakest(z))), 0)
        return contrast, np.where(testable, of_weakest(variances), np.inf), least_z

    def _mean_change(
        self, total: int, rows: Array, own: Array, own_variance: Array, slack: Array
    ) -> tuple[Array, Array]:
        """By [window, metric]: some slices' weighted mean change, taken toward 0 by its slack, and its variance."""
        weight = np.where(np.isfinite(own_variance[rows]), 1 / self.movement.variance[rows], 0)
        weights = weight.sum(0)
        mean = (weight * own[rows]).sum(0) / weights
        mean_slack = (weight * slack[rows]).sum(0) / weights
        beyond_slack = np.sign(mean) * np.maximum(np.abs(mean) - mean_slack, 0)
        # The totals' excess already holds what the subgroups' adds to their mean, so the larger is taken.
        from_subgroups = (self._beyond_sampling[rows] * weight**2).sum(0) / weights**2
        variance = 1 / weights + np.fmax(self._beyond_sampling[total], from_subgroups)
        return np.where(weights > 0, beyond_slack, np.nan), variance


def _within(value: Array, limit: Array) -> Array:
    """The value, held between 0 and the limit."""
    return np.clip(value, np.minimum(limit, 0), np.maximum(limit, 0))
