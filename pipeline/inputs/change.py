"""One input in some windows, set against its baseline. Arrays are by [slice, window]."""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from ..stats.arrays import NEGATIVE, POSITIVE, Array, dot, normalised, share, sum_last_axis
from ..stats.effects import psi_figure, total_variation
from ..stats.intervals import Figure
from ..stats.ranking import binned_auc
from ..system.caching import cached_property
from .counts import InputCounts

# One value with this share of the cases has a bin of its own.
_COMMON_VALUE = 0.1


@dataclass(frozen=True, eq=False)
class InputChange:
    # The baseline is one window.
    base: InputCounts
    now: InputCounts
    # Everyone's baseline, by bin.
    whole: Array

    @cached_property
    def _compared(self) -> tuple[Array, Array]:
        """Before and now, by [..., group], in as many equal cases as they are worth."""
        groups = self.base.layout.compared
        before, after = (side.by_bin @ groups * side.cases_per_weight[..., None] for side in (self.base, self.now))
        return before, after

    @cached_property
    def size(self) -> Array:
        """The cases of one sample that would err as much as the difference between these two does."""
        before, after = map(sum_last_axis, self._compared)
        return share(before * after, before + after)

    @property
    def psi(self) -> Figure:
        groups = self.base.layout.deciles(self.whole)
        return psi_figure(self.base.by_bin @ groups, self.now.by_bin @ groups, self.size)

    @cached_property
    def moved(self) -> Array:
        """The share of the cases that would have to change bins to give the baseline back."""
        return total_variation(*self._compared, self.size)

    @cached_property
    def deviance(self) -> Array:
        """G, of the test that both have one distribution."""
        before, after = self._compared
        common = normalised(before + after)
        parts = (xlogy(side, share(normalised(side), common)) for side in (before, after))
        return 2 * sum_last_axis(next(parts) + next(parts))

    @cached_property
    def freedom(self) -> Array:
        before, after = self._compared
        return np.maximum(np.count_nonzero(before + after, axis=-1) - 1, 1)

    @property
    def distance(self) -> Array:
        """Bhattacharyya's, scaled so that it is the shift in standard deviations for a normal input."""
        before, after = map(normalised, self._compared)
        return np.sqrt(np.maximum(-8 * np.log(dot(np.sqrt(before), np.sqrt(after))), 0))

    def rise_in(self, bins: Array) -> Array:
        return self.now.share_of(bins) - self.base.share_of(bins)

    @cached_property
    def importance(self) -> Array:
        """By [slice, 1]: the spread of its direct effect in the baseline, as a share of the score's."""
        shares, direct = normalised(self.base.by_bin), self.base.layout.direct
        return np.sqrt(np.maximum(shares @ direct**2 - (shares @ direct) ** 2, 0))

    @property
    def score_change(self) -> Array:
        """What its move alone does to the mean score, as far as the baseline can show."""
        direct = self.base.layout.direct
        return np.nan_to_num(self.now.share_of(direct) - self.base.share_of(direct))

    @cached_property
    def carried(self) -> tuple[Array, Array]:
        """How far its values moved along the risk, in standard deviations; and how much they tell of the score."""
        marginal = self.base.layout.marginal
        (before, variance), (after, _) = self.base.moments_of(marginal), self.now.moments_of(marginal)
        has_values = self.now.share_of(self.base.layout.is_value) > 0
        return share(after - before, np.sqrt(variance)) * has_values, np.sqrt(variance)

    @cached_property
    def links(self) -> tuple[Array, Array, Array]:
        """The AUC of the input alone for the outcome, before and now, and the variance of their difference."""
        marginal = self.base.layout.marginal
        by_risk = marginal[:, None] == np.unique(marginal)
        links, variance = [], 0
        for side in (self.base, self.now):
            positives, negatives = (side.weight[..., kind, :] @ by_risk for kind in (POSITIVE, NEGATIVE))
            links.append(binned_auc(positives, negatives))
            variance = variance + (1 / sum_last_axis(positives) + 1 / sum_last_axis(negatives)) / side.cases_per_weight
        return links[0], links[1], variance / 12

    @property
    def outcomes_followed(self) -> Array:
        """Whether prevalence clearly moved, by half of what a real change in the input would bring, or twofold."""
        before, after = (side.weight[..., [NEGATIVE, POSITIVE], :] for side in (self.base, self.now))
        known_before, known_after = before.sum(-2), after.sum(-2)
        usual = before[..., POSITIVE, :].sum(-1) / sum_last_axis(known_before)
        risk = (before[..., POSITIVE, :] + usual[..., None]) / (known_before + 1)
        expected = dot(normalised(known_after), risk) - usual
        observed = after[..., POSITIVE, :].sum(-1) / sum_last_axis(known_after) - usual
        is_gross = np.abs(np.log1p(observed / usual)) > np.log(2)
        return ((observed / expected > 0.5) | is_gross) & (observed**2 * self.size > 4 * usual * (1 - usual))

    @cached_property
    def pile(self) -> tuple[Array, Array]:
        """The share of the cases that newly have one value, and its bin. Unless all do, it must have varied there."""
        base, now = self.base, self.now
        before, after = normalised(base.by_bin), normalised(now.by_bin)
        # What the bin would hold if the other cases were still spread as they were.
        ordinary = before * share(1 - after, 1 - before)
        extra = (after - ordinary) * base.layout.is_value
        apart = now.bin_means - base.bin_means
        # The bin's variation if all of the extra cases had one value. The ordinary ones may be more by half.
        if_one_value = ordinary * (base.bin_variances + share(after, extra) * apart**2)
        leeway = 1 + np.minimum(share(extra, ordinary), 1) / 2
        varied = (base.bin_variances > 0) | (before == 0)
        is_one_value = varied & (after * now.bin_variances <= leeway * if_one_value) & ~self._common_values_moved
        is_everyone = (after > 0.99) & (now.bin_variances == 0)
        piled = np.where((is_one_value & base.layout.bins.is_numeric) | is_everyone, extra, 0)
        return piled.max(-1), piled.argmax(-1)

    @property
    def _common_values_moved(self) -> Array:
        """By [slice, window, 1]. A count with an offset or in other units can fill a new bin with one value too."""
        base, now = self.base, self.now
        is_common = base.layout.is_value & (base.bin_variances == 0) & (normalised(base.by_bin) >= _COMMON_VALUE)
        is_held = now.by_bin > 0
        is_same = is_held & (np.abs(now.bin_means - base.bin_means) <= 1e-6 * base.layout.ends[1])
        return np.asarray((is_common & is_held).any(-1, keepdims=True) & (is_common & ~is_same).any(-1, keepdims=True))

    @cached_property
    def oddity(self) -> Array:
        """The greatest rise in a share of odd values: missing, unknown, out of range or, of a measure, all one."""
        layout = self.base.layout
        rises = map(self.rise_in, (layout.is_missing, layout.is_unknown, layout.beyond_range != 0))
        return np.nan_to_num([*rises, self.pile[0] * layout.is_measure]).max(0)

    @property
    def lost_a_category(self) -> Array:
        """Whether a common one has all but gone."""
        before, after = normalised(self.base.by_bin), normalised(self.now.by_bin)
        return (self.base.layout.is_value & (before >= 0.05) & (after < before / 5)).max(-1)
