"""One version's inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..cube.dense import pool
from ..cube.slices import Slices
from ..cube.timeline import Timeline, Window
from ..stats.arrays import Array, share
from ..stats.effects import total_variation
from ..stats.sample import Sample
from ..stats.weighting import for_all_cases
from ..system.caching import cached_property
from .change import InputChange
from .counts import InputCounts


class Usual(NamedTuple):
    """How far the baseline's own periods lie from it, beyond chance, by [slice, 1]."""

    # In deviance for each case.
    of_distribution: Array
    # As a variance.
    of_link: Array
    # The most that any period had.
    of_oddity: Array


@dataclass(frozen=True, eq=False)
class Inputs:
    slices: Slices
    timeline: Timeline
    # By period, for each input in the order of the settings.
    counts: list[InputCounts]
    # The cases by [slice, period], and their coarse bins' log-odds in the baseline's standard deviations.
    periods: Sample
    z: Array

    @cached_property
    def names(self) -> list[str]:
        return [counts.layout.name for counts in self.counts]

    def change(self, number: int, windows: Sequence[Window], rows: Array | slice = slice(None)) -> InputChange:
        counts, base = self.counts[number], self._baselines[number]
        own_base = base.pooled(np.ones((1, 1)), rows)
        return InputChange(
            own_base, counts.pooled(self.timeline.weights(windows), rows), base.by_bin[self.slices.whole, 0]
        )

    @cached_property
    def _baselines(self) -> list[InputCounts]:
        return [counts.pooled(self.timeline.weights([self.timeline.baseline])) for counts in self.counts]

    @cached_property
    def usual(self) -> list[Usual]:
        periods = [(position,) for position in self.timeline.baseline]
        return [_usual(self.change(number, periods)) for number in range(len(self.counts))]

    def has_outcomes(self, windows: Sequence[Window]) -> Array:
        timeline = self.timeline
        return np.array([timeline.baseline_final and timeline.final[list(window)].all() for window in windows], bool)

    @cached_property
    def _scores(self) -> Array:
        return for_all_cases(self.periods).scores

    def scores_moved(self, windows: Sequence[Window]) -> tuple[Array, Array]:
        """By [slice, window]: the change in the mean, and the share of the cases that changed bins."""
        before, after = (pool(self.timeline.weights(w), self._scores) for w in ([self.timeline.baseline], windows))
        size = 1 / (1 / before.sum(-1) + 1 / after.sum(-1))
        return after @ self.z / after.sum(-1) - before @ self.z / before.sum(-1), total_variation(before, after, size)


def _usual(each_period: InputChange) -> Usual:
    """Each period is part of the baseline that it is set against, which hides one period's worth of the variation."""
    seen = each_period.size > 0
    periods = seen.sum(1, keepdims=True)
    hidden = share(periods, periods - 1)
    own = each_period.now.total * each_period.now.cases_per_weight
    part = share(own, own.sum(1, keepdims=True))
    by_chance = each_period.freedom * (1 - part) / (1 + part)
    of_distribution = share(((each_period.deviance - by_chance) * seen).sum(1), each_period.size.sum(1))[:, None]

    before, after, variance = each_period.links
    precision = np.nan_to_num(1 / variance)
    beyond = np.nan_to_num((after - before) ** 2 * precision - (1 - part) / (1 + part))
    of_link = share(beyond.sum(1), precision.sum(1))[:, None]
    of_oddity = (each_period.oddity * seen).max(1, keepdims=True, initial=0)
    return Usual(np.maximum(of_distribution, 0) * hidden, np.maximum(of_link, 0) * hidden, of_oddity * hidden)
