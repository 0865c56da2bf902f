"""What is usual, for the tests behind `fairness` and `population` alerts, and the budget that they share."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

import numpy as np
from scipy.special import expit, logit

from ..cube.cube import Cube
from ..cube.slices import Slices
from ..cube.timeline import Window
from ..stats.arrays import Array
from ..stats.levels import Level
from ..system.caching import cached_property
from .excess import Excess, Panel, Variation, about_the_mean, estimate_excess, from_one_to_the_next
from .seasons import Seasons
from .watch import (
    IN_LOG_ODDS,
    IN_LOGS,
    NEEDS_OUTCOMES,
    Levels,
    Movement,
    budget_shares,
    log_odds_per_step,
    movement_from,
    tolerances,
    units_per_step,
)

# A change is looked for in the last so many periods.
LENGTHS = (1, 2, 3, 6, 12)
# Those windows overlap, with each other and with the last step's, so together they err about as often as this many
# separate tests would. The alerts study measures the result.
_SEPARATE_WINDOWS = 3
# The share of the budget that goes to the totals. The gaps, which are many more, have the rest.
_POPULATION_BUDGET = 0.2
# With segments, the share that goes to the whole. It does not shrink as they grow in number.
WHOLES_BUDGET = 0.5
# What is usual is learned anew after so many periods beyond the baseline, and then after every six, from at most
# the last few dozen.
_LEARNED_AFTER, MOST_LEARNED_FROM = (0, 2, 3, 4, 6, 9), 36
# Until so many periods have been seen, everyone's figures and a subgroup's are taken to vary by this much in log-odds.
_ENOUGH_TO_LEARN_FROM, ASSUMED_OF_TOTALS, ASSUMED_OF_SUBGROUPS = 3, 0.15, 0.05
# A separate baseline is taken to be drawn from this many periods.
_PERIODS_IN_A_LUMP = 12
# A figure with a larger sampling variance, in log-odds, is too far from normal to learn from.
ROUGHEST = 0.25


@dataclass(frozen=True)
class Alphas:
    """By metric: the two-sided level of each single test."""

    of_total: Array
    of_gap: Array


def split_budget(budget: Array, totals: int, family_sizes: Sequence[int]) -> Alphas:
    """Each metric's, over slices and windows. The two subgroups of a family of two make one test."""
    gaps = sum(size if size > 2 else size - 1 for size in family_sizes if size)
    for_totals = _POPULATION_BUDGET if gaps else 1
    each = budget / _SEPARATE_WINDOWS
    return Alphas(of_total=each * for_totals / totals, of_gap=each * (1 - _POPULATION_BUDGET) / max(gaps, 1))


def budget_parts(slices: Slices) -> list[tuple[Array, float]]:
    """The whole's slices and any segments', each with their share of the budget."""
    in_segments = slices.is_segment | slices.is_within_segment
    if not in_segments.any():
        return [(~in_segments, 1)]
    return [(~in_segments, WHOLES_BUDGET), (in_segments, 1 - WHOLES_BUDGET)]


def level_of_each(budget: float, slices: Slices, tested: Array) -> Array:
    """By slice, for one test of each that is `tested`: Bonferroni's share of its part of the budget."""
    return np.sum([rows * budget * part / max((rows & tested).sum(), 1) for rows, part in budget_parts(slices)], 0)


def _by_slice(budget: Array, slices: Slices, in_baseline: Array) -> Array:
    """By [slice, metric]."""
    alpha = np.zeros((len(slices), budget.size))
    is_everyone = slices.is_total | slices.is_segment
    for rows, part in budget_parts(slices):
        tested = rows & in_baseline
        family_sizes = [int((tested & ~is_everyone)[family.rows].sum()) for family in slices.families]
        own = split_budget(budget * part, max(int((tested & is_everyone).sum()), 1), family_sizes)
        alpha[rows] = np.where(is_everyone[rows, None], own.of_total, own.of_gap)
    return alpha


class Detector:
    """At one threshold. `trusted` marks the periods whose outcomes may be learned from."""

    def __init__(self, cube: Cube, cut: int, trusted: Array | None = None) -> None:
        timeline = cube.timeline
        self.cube = cube
        self.cut = cut
        self.levels = Levels(cube, cut)
        self._has_outcomes = timeline.baseline_final & (timeline.final if trusted is None else trusted)
        self._has_outcomes[list(timeline.baseline)] = timeline.baseline_final
        # By [slice, 1, metric].
        self.base = self.levels.of([timeline.baseline], timeline.baseline_final)
        self.tolerance = tolerances(cube, self.base)
        self.units_per_step = units_per_step(cube)
        self.log_odds_per_step = log_odds_per_step(cube)
        self.seasons = Seasons(timeline, self._panel(timeline.baseline), cube.slices.parent)
        self._cases = cube.periods.cases[cube.slices.whole]
        # One step asks for the same few windows many times.
        self.shared_in = lru_cache(3 * len(LENGTHS))(cube.shared)
        self._excess: dict[Window, Excess] = {}

        in_baseline = cube.periods.cases[:, list(timeline.baseline)].sum(1) > 0
        budget = cube.settings.alerts.budget * budget_shares(cube)
        # By [slice, 1, metric]: the two-sided level of each single test.
        self.alpha = _by_slice(budget, cube.slices, in_baseline)[:, None]

    def _panel(self, periods: Sequence[int]) -> Panel:
        level = self.levels.of([(position,) for position in periods], outcomes=True)
        expected_variance = self.base.variance * self.base.n / level.n * self.log_odds_per_step**2
        seen = np.isfinite(level.test_scale) & (expected_variance < ROUGHEST)
        seen &= self._has_outcomes[list(periods), None] | ~NEEDS_OUTCOMES
        return Panel(np.where(seen, level.test_scale, 0), np.where(seen, level.variance, np.inf))

    def beyond_seasons(self, periods: Sequence[int]) -> Panel:
        panel = self._panel(periods)
        return replace(panel, figure=panel.figure - self.seasons.at(self.seasons.waves[list(periods)]))

    @cached_property
    def _in_baseline(self) -> Variation:
        baseline = self.cube.timeline.baseline
        panel = self.beyond_seasons(baseline)
        steady = replace(panel, figure=panel.figure - self.seasons.drifted)
        return about_the_mean(steady, self._cases[list(baseline)], self.seasons.terms)

    def excess_before(self, position: int, changes: Collection[int] = ()) -> Excess:
        """From the baseline and the periods since, but for the steps into those at which something changed."""
        timeline = self.cube.timeline
        since = timeline.window(timeline.after & (np.arange(len(timeline.starts)) < position))
        count = max(len(since) // 6 * 6, *(count for count in _LEARNED_AFTER if count <= len(since)))
        learned = tuple(period for period in since[:count][-MOST_LEARNED_FROM:] if period not in changes)
        if learned not in self._excess:
            self._excess[learned] = self._learn(learned)
        return self._excess[learned]

    def whole_variance(self, windows: Sequence[Window]) -> Array:
        """By [slice, window, metric]: that of sampling, with what the baseline's periods show beyond it."""
        variance = self.levels.of(windows, outcomes=True).variance
        return variance + self._excess_in_baseline.beyond_sampling(variance, self.periods_in(windows))

    @cached_property
    def _excess_in_baseline(self) -> Excess:
        return estimate_excess(self._in_baseline, self.cube.slices)

    def _learn(self, later: Window) -> Excess:
        timeline, slices = self.cube.timeline, self.cube.slices
        in_order = timeline.window(timeline.after | (timeline.in_baseline & ~timeline.external))
        pairs = [pair for pair in pairwise(in_order) if pair[1] in later]
        excess = self._excess_in_baseline
        if pairs:
            earlier, following = zip(*pairs, strict=True)
            cases = self._cases[np.array(pairs)].min(1)
            steps = from_one_to_the_next(self.beyond_seasons(earlier), self.beyond_seasons(following), cases)
            excess = estimate_excess(self._in_baseline + steps, slices)
        if len(timeline.baseline) + len(pairs) >= _ENOUGH_TO_LEARN_FROM + timeline.external.any():
            return excess
        assumed = np.where(slices.is_total, ASSUMED_OF_TOTALS, ASSUMED_OF_SUBGROUPS)[:, None, None]
        least = (assumed / self.log_odds_per_step) ** 2
        return Excess(
            excess.factor, np.maximum(excess.added, least), np.where(excess.added > least, excess.freedom, np.inf)
        )

    def _shares(self, windows: Sequence[Window]) -> Array:
        """By [window, period]: each period's share of the window's cases."""
        cases = self.cube.timeline.weights(windows) * self._cases
        return cases / cases.sum(1, keepdims=True)

    def periods_in(self, windows: Sequence[Window]) -> Array:
        """By [window, 1]: as many equal periods as would average out as much."""
        shares = self._shares(windows)
        is_lump = shares @ self.cube.timeline.external > 0
        return np.where(is_lump, _PERIODS_IN_A_LUMP, 1 / (shares**2).sum(1))[:, None]

    def waves(self, windows: Sequence[Window], against: Sequence[Window]) -> Array:
        """By [window, term]: how far each window lies from its counterpart in the year."""
        return (self._shares(windows) - self._shares(against)) @ self.seasons.waves

    def season_in(self, windows: Sequence[Window]) -> Array | float:
        """By [slice, window, metric]: what the seasons add to a figure, which pools its periods by its own cases."""
        if not self.seasons.has_wave.any():
            return 0
        periods = sorted({position for window in windows for position in window})
        cases = np.nan_to_num(self.levels.of([(position,) for position in periods], outcomes=True).n, posinf=0)
        season, usual = self.seasons.at(self.seasons.waves[periods]), np.nan_to_num(self.base.test_scale)
        weights = self.cube.timeline.weights(windows)[:, periods]
        mean, rate = (weights @ (cases * one) / (weights @ cases) for one in (season, expit(usual + season)))
        return np.nan_to_num(np.where(IN_LOG_ODDS, logit(rate) - usual, mean), posinf=0, neginf=0)

    def movement(self, windows: Sequence[Window], outcomes: bool) -> Movement:
        """From the baseline, with no allowance for seasons."""
        return movement_from(self.base, self.levels.of(windows, outcomes))

    def size(self, now: Level, shift: Array) -> Array:
        """How far a figure is, in its own units, from where it would be without a shift on the test's scale."""
        of_fraction = expit(now.test_scale) - expit(now.test_scale - shift)
        of_ratio = now.value * np.expm1(-shift)
        return np.abs(np.select([IN_LOG_ODDS, IN_LOGS], [of_fraction, of_ratio], shift * self.units_per_step))
