"""What the baseline fixes for the tests behind `fairness` and `population` alerts, and the budget that they share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from ...schemas.metrics import WATCHED
from ...schemas.names import SPAN_LENGTHS
from ..cube.cube import Cube
from ..cube.timeline import Window
from ..stats.arrays import Array
from .excess import Excess, baseline_excess
from .watch import (
    IN_LOG_ODDS,
    IS_SCORE,
    LOG_ODDS_PER_UNIT,
    Levels,
    Movement,
    all_cases,
    movement_from,
    tolerances,
    units_per_step,
)

# The share of the budget that goes to the totals. The gaps, which are many more, have the rest.
_POPULATION_BUDGET = 0.2
# Subgroups answer one common change unequally, the more so the more their baselines differ. A difference within
# a share of the common change is not a moved gap. That share starts at the least, and grows with the distance
# between the baselines in log-odds, up to the most. All three were set by judgement.
_LEAST_COMMON_SLACK = 0.1
_COMMON_SLACK_PER_LOG_ODDS = 0.5
_MOST_COMMON_SLACK = 0.5
# The standard deviation of log-odds in that study's worlds. Distances between scores are rescaled to it.
_STUDY_SPREAD = 1.2


@dataclass(frozen=True)
class Alphas:
    """The two-sided level of each single test."""

    of_total: float
    of_gap: float


def split_budget(budget: float, totals: int, family_sizes: Sequence[int]) -> Alphas:
    """Bonferroni's split over slices, metrics and spans. The two subgroups of a family of two make one test."""
    gaps = sum(size if size > 2 else size - 1 for size in family_sizes if size)
    tests_per_slice = len(WATCHED) * len(SPAN_LENGTHS)
    for_totals = budget * _POPULATION_BUDGET if gaps else budget
    for_gaps = budget * (1 - _POPULATION_BUDGET)
    return Alphas(of_total=for_totals / (tests_per_slice * totals), of_gap=for_gaps / (tests_per_slice * max(gaps, 1)))


class Detector:
    """Everything that the baseline fixes, at one threshold."""

    def __init__(self, cube: Cube, cut: int) -> None:
        timeline = cube.timeline
        self.cube = cube
        self.cut = cut
        self.levels = Levels(cube, cut)
        self.excess_of_totals, self.excess_of_subgroups = baseline_excess(self.levels)
        # By [slice, 1, metric].
        self.base = self.levels.of([timeline.baseline], timeline.baseline_final)
        self.tolerance = tolerances(cube, self.base)
        self.units_per_step = units_per_step(cube)

        in_baseline = cube.periods.cases[:, list(timeline.baseline)].sum(1) > 0
        family_sizes = [int(in_baseline[family.rows].sum()) for family in cube.slices.families]
        self.alpha = split_budget(cube.settings.alerts.budget, int(cube.slices.is_total.sum()), family_sizes)

    @cached_property
    def shared(self) -> Array:
        """By [slice, other]: the share of the slice's baseline cases that are also in the other."""
        return self.cube.shared(self.cube.timeline.baseline)

    @cached_property
    def common_slack(self) -> Array:
        """By [slice, 1, 1], from the metric in which the slice's baseline is furthest from its siblings'."""
        figure = self.base.test_scale
        cases = np.where(np.isfinite(figure), np.nan_to_num(all_cases(self.base)), 0)
        weighted = cases * np.nan_to_num(figure)
        distance = np.zeros(figure.shape)
        for family in self.cube.slices.families:
            rows = family.rows
            siblings_mean = (weighted[rows].sum(0) - weighted[rows]) / (cases[rows].sum(0) - cases[rows])
            distance[rows] = np.abs(figure[rows] - siblings_mean)
        to_log_odds = np.where(IS_SCORE, _STUDY_SPREAD / self.cube.axis.spread, LOG_ODDS_PER_UNIT)
        furthest = (np.nan_to_num(distance, posinf=0) * to_log_odds).max(-1, keepdims=True)
        return np.minimum(_LEAST_COMMON_SLACK + _COMMON_SLACK_PER_LOG_ODDS * furthest, _MOST_COMMON_SLACK)

    def movement(self, windows: Sequence[Window], outcomes: bool) -> Movement:
        return movement_from(self.base, self.levels.of(windows, outcomes))

    def excess_variance(self, excess: Excess, lengths: Sequence[int]) -> Array:
        """By [window, metric]: what the excess adds to the variance of a window's mean less the baseline's."""
        periods = np.array(lengths)[:, None]
        return excess.variance * (1 / periods + 1 / len(self.cube.timeline.baseline))

    def size(self, movement: Movement, shift: Array) -> Array:
        """How far a figure is, in its own units, from where it would be without a shift on the test's scale."""
        without_shift = expit(movement.base.test_scale + movement.delta - shift)
        return np.abs(np.where(IN_LOG_ODDS, movement.now.value - without_shift, shift * self.units_per_step))
