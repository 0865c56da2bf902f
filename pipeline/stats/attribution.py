"""Splitting a change from the baseline into parts that sum to it, with delta-method intervals.

There are three lenses: by class, by risk and by strata. A side is the baseline or the span set against it.
"""

from collections.abc import Callable
from itertools import product

import numpy as np

from ...schemas.metrics import KNOWN, METRICS, Metric
from .arrays import UNKNOWN, Array, below, dot, normalised, share, sum_last_axis
from .intervals import Figure, normal
from .ranking import binned_auc
from .sample import Confusion, Sample, confusion_of, expected_confusion, total

Parts = dict[str, Figure]
_BASE, _NOW = _SIDES = (0, 1)

# Each factor of the class lens, and the rate that it stands for.
_RATE_OF_FACTOR = {"prevalence": "prevalence", "positives": "tpr", "negatives": "fpr"}
CLASS_FACTORS = tuple(_RATE_OF_FACTOR)
# The step of the numerical derivatives.
_NUDGE = 1e-6
# Rates are kept this far from 0 and 1, where a corner's PPV or NPV would be undefined though both sides have one.
_MARGIN = 1e-13
# By [corner, factor]: the side from which the factor takes its value.
_CORNERS = np.array(list(product(_SIDES, repeat=3)))


def _shapley_weights() -> Array:
    """By [factor, corner]: what the figure at each corner adds to each factor's Shapley value.

    That value is the factor's mean effect over the six orders in which three can move. In two of them it moves
    first, in two last, and in one after each of the others alone.
    """
    others_moved = _CORNERS.sum(1, keepdims=True) - _CORNERS
    share_of_orders = np.where(others_moved == 1, 1 / 6, 2 / 6)
    sign = np.where(_CORNERS == _NOW, 1, -1)
    return (share_of_orders * sign).T


_SHAPLEY_WEIGHTS = _shapley_weights()


class ClassLens:
    """Shapley values over prevalence, the positives' flag rate and the negatives'.

    The six rates are taken as independent binomials. A class that one side lacks takes the other side's flag
    rate, so its part is 0.
    """

    def __init__(self, base: Confusion, now: Confusion) -> None:
        self.shape = np.broadcast_shapes(base["tp"].shape, now["tp"].shape)
        # By [factor, side, ...].
        rates = np.empty((3, 2, *self.shape))
        self.variances = np.empty_like(rates)
        for factor, name in enumerate(_RATE_OF_FACTOR.values()):
            for side, confusion in enumerate((base, now)):
                part, whole = _part_and_whole(METRICS[name], confusion)
                rates[factor, side] = part / whole
                self.variances[factor, side] = _rate_variance(part, whole)
        of_other_side = np.nan_to_num(rates[:, ::-1])
        rates = np.where(np.isnan(rates), of_other_side, rates)

        # Each factor's two sides lie along an axis of its own, so that together they broadcast to the corners.
        prevalence = rates[0][:, None, None]
        tpr = rates[1][None, :, None]
        fpr = rates[2][None, None, :]
        self.corners = _confusion_from(prevalence, tpr, fpr)
        self.nudged_corners = [
            _confusion_from(prevalence + _NUDGE, tpr, fpr),
            _confusion_from(prevalence, tpr + _NUDGE, fpr),
            _confusion_from(prevalence, tpr, fpr + _NUDGE),
        ]

    def split(self, figure: Callable[[Confusion], Array], moved_by: tuple[str, ...] = CLASS_FACTORS) -> Parts:
        """The parts of a figure's change. Those of factors outside `moved_by` are exactly 0, free of rounding."""

        def by_corner(confusion: Confusion) -> Array:
            return np.broadcast_to(figure(confusion), (2, 2, 2, *self.shape)).reshape(len(_CORNERS), -1)

        at_corners = by_corner(self.corners)
        # By [factor, row].
        values = _SHAPLEY_WEIGHTS @ at_corners
        variances = np.zeros_like(values)
        for factor, nudged in enumerate(self.nudged_corners):
            move = by_corner(nudged) - at_corners
            for side in _SIDES:
                uses_this_rate = _CORNERS[:, factor] == side
                slope = (_SHAPLEY_WEIGHTS * uses_this_rate) @ move / _NUDGE
                variances += slope**2 * self.variances[factor, side].ravel()

        parts = {}
        for factor, name in enumerate(CLASS_FACTORS):
            value = values[factor].reshape(self.shape)
            variance = variances[factor].reshape(self.shape)
            parts[name] = normal(value, variance) if name in moved_by else normal(_zero(value), _zero(variance))
        return parts


def _confusion_from(prevalence: Array, tpr: Array, fpr: Array) -> Confusion:
    """The shares of the cases in each cell, with every outcome known."""

    def inside(rate: Array) -> Array:
        return rate * (1 - 2 * _MARGIN) + _MARGIN

    positives = inside(prevalence)
    negatives = 1 - positives
    confusion = expected_confusion(positives, negatives, positives * inside(tpr), negatives * inside(fpr))
    return confusion | dict.fromkeys(("fu", "uu"), np.zeros(()))


def auc_parts(base: Sample, now: Sample, change: Array) -> Parts:
    """Shapley values over the two classes' scores. `change` is AUC's, from finer bins than the samples have.

    The positives' part less the negatives' is AUC(positives now, negatives before) - AUC(positives before,
    negatives now), and the two sum to the change.
    """
    lean = binned_auc(now.positives, base.negatives) - binned_auc(base.positives, now.negatives)
    positives = (base.positives, now.positives)
    negatives = (base.negatives, now.negatives)
    return {
        "prevalence": normal(_zero(change), _zero(change)),
        "positives": normal((change + lean) / 2, _placement_change_variance(positives, negatives)),
        "negatives": normal((change - lean) / 2, _placement_change_variance(negatives, positives)),
    }


def _placement_change_variance(own: tuple[Array, Array], other: tuple[Array, Array]) -> Array:
    """Of the change in one class's mean placement among the other class. Each is by side, then [..., bin]."""
    placement = (below(normalised(other[_BASE])) + below(normalised(other[_NOW]))) / 2
    before = _variance_over(normalised(own[_BASE]), placement) / sum_last_axis(own[_BASE])
    after = _variance_over(normalised(own[_NOW]), placement) / sum_last_axis(own[_NOW])
    return before + after


class RiskLens:
    """Shapley values over the share of cases in each score bin, and the outcomes within each bin.

    A corner takes its shares from one side and its outcomes from one side. A bin that one side lacks takes the
    other side's outcomes, so its part is all risk profile. Each list is by side, and its arrays by [..., bin].
    """

    def __init__(self, base: Sample, now: Sample, starts: Array) -> None:
        """`starts` gives the first coarse bin of each of the lens's bins."""
        counts = [_confusion_by_bin(base, starts), _confusion_by_bin(now, starts)]
        self.cases = [total(confusion, KNOWN) for confusion in counts]
        self.shares = [normalised(cases) for cases in self.cases]
        # 1 / cases, and 0 for an empty bin.
        self.per_case = [share(np.minimum(cases, 1), cases) for cases in self.cases]
        # The share of a bin's cases in each confusion cell.
        seen = [{cell: count * self.per_case[side] for cell, count in counts[side].items()} for side in _SIDES]
        self.within: list[Confusion] = []
        for side in _SIDES:
            occupied = self.cases[side] > 0
            self.within.append(
                {cell: np.where(occupied, own, seen[1 - side][cell]) for cell, own in seen[side].items()}
            )

    def split(self, name: str) -> Parts:
        """The parts of a rate's change. At a corner, the rate is sum(share * part) / sum(share * whole)."""
        metric = METRICS[name]
        part = [total(within, metric.numerator) for within in self.within]
        whole = [total(within, metric.denominator) for within in self.within]
        # By corner: the side of the shares, and the side of the outcomes.
        denominator = {}
        rate = {}
        for mix, risk in product(_SIDES, _SIDES):
            denominator[mix, risk] = dot(self.shares[mix], whole[risk])
            rate[mix, risk] = dot(self.shares[mix], part[risk]) / denominator[mix, risk]

        parts = {}
        for position, factor in enumerate(("risk_profile", "calibration")):
            weight = {corner: 0.5 if corner[position] == _NOW else -0.5 for corner in rate}
            value = np.sum([weight[corner] * rate[corner] for corner in rate], 0)
            # The value rises by `up` per unit of a corner's numerator, and falls by `down` per unit of its denominator.
            up = {corner: (weight[corner] / denominator[corner])[..., None] for corner in rate}
            down = {corner: up[corner] * rate[corner][..., None] for corner in rate}
            variance = np.zeros(value.shape)
            for side in _SIDES:
                variance += self._variance_from_shares(side, part, whole, up, down)
                variance += self._variance_from_outcomes(side, part[side], whole[side], up, down)
            parts[factor] = normal(value, variance)
        return parts

    def _variance_from_shares(
        self, side: int, part: list[Array], whole: list[Array], up: dict[tuple, Array], down: dict[tuple, Array]
    ) -> Array:
        """From the bins into which one side's cases fell: a multinomial, over which the slopes average 0."""
        with_base_outcomes = up[side, _BASE] * part[_BASE] - down[side, _BASE] * whole[_BASE]
        with_new_outcomes = up[side, _NOW] * part[_NOW] - down[side, _NOW] * whole[_NOW]
        slope = with_base_outcomes + with_new_outcomes
        return dot(self.shares[side], slope**2) / sum_last_axis(self.cases[side])

    def _variance_from_outcomes(
        self, side: int, part: Array, whole: Array, up: dict[tuple, Array], down: dict[tuple, Array]
    ) -> Array:
        """From the cells into which each bin's cases fell: the numerator's, the denominator's others, or neither."""
        gain = up[_BASE, side] * self.shares[_BASE] + up[_NOW, side] * self.shares[_NOW]
        loss = down[_BASE, side] * self.shares[_BASE] + down[_NOW, side] * self.shares[_NOW]
        mean = gain * part - loss * whole
        mean_square = part * (gain - loss) ** 2 + (whole - part) * loss**2
        return dot(mean_square - mean**2, self.per_case[side])


def _confusion_by_bin(sample: Sample, starts: Array) -> Confusion:
    """Of the cases with an outcome, by [..., merged bin]."""
    cases = np.add.reduceat(sample.hist, starts, -1).swapaxes(-1, -2)
    flagged = np.add.reduceat(sample.flagged, starts, -1).swapaxes(-1, -2)
    cases[..., UNKNOWN] = 0
    flagged[..., UNKNOWN] = 0
    return confusion_of(cases, flagged)


def kitagawa(name: str, base: Confusion, now: Confusion) -> Parts:
    """Kitagawa's split of a rate's change, from counts by [..., stratum]. Shares are of the rate's denominator.

        mix = sum(change in share * mean rate),   within = sum(mean share * change in rate)

    A new or vanished stratum keeps the one rate that it has, so its part is all mix.
    """
    base_part, base_whole = _part_and_whole(METRICS[name], base)
    now_part, now_whole = _part_and_whole(METRICS[name], now)
    base_shares = base_whole / base_whole.sum(-1, keepdims=True)
    now_shares = now_whole / now_whole.sum(-1, keepdims=True)
    base_seen = share(base_part, base_whole)
    now_seen = share(now_part, now_whole)
    base_rate = np.where(base_whole > 0, base_seen, now_seen)
    now_rate = np.where(now_whole > 0, now_seen, base_seen)

    mean_rate = (base_rate + now_rate) / 2
    mean_share = (base_shares + now_shares) / 2
    rate_change = now_rate - base_rate
    share_change = now_shares - base_shares

    # First from the rates within the strata, then from each side's shares.
    rate_variance = _rate_variance(base_part, base_whole) + _rate_variance(now_part, now_whole)
    in_both = (base_whole > 0) & (now_whole > 0)
    weight_in_mean_rate = np.where(in_both, 0.5, 1)
    mix_variance = dot((share_change * weight_in_mean_rate) ** 2, rate_variance)
    within_variance = dot(mean_share**2 * in_both, rate_variance)
    for shares, whole in ((base_shares, base_whole), (now_shares, now_whole)):
        cases = sum_last_axis(whole)
        mix_variance = mix_variance + _variance_over(shares, mean_rate) / cases
        within_variance = within_variance + _variance_over(shares, rate_change / 2) / cases
    return {
        "mix": normal(dot(share_change, mean_rate), mix_variance),
        "within": normal(dot(mean_share, rate_change), within_variance),
    }


def _part_and_whole(metric: Metric, confusion: Confusion) -> tuple[Array, Array]:
    return total(confusion, metric.numerator), total(confusion, metric.denominator)


def _rate_variance(part: Array, whole: Array) -> Array:
    """The binomial's, with half a case added on each side so that it is 0 only without cases."""
    rate = (part + 0.5) / (whole + 1)
    return share(rate * (1 - rate) * (whole > 0), whole)


def _variance_over(shares: Array, values: Array) -> Array:
    return dot(shares, values**2) - dot(shares, values) ** 2


def _zero(values: Array) -> Array:
    """0 where the values are defined, and NaN where they are not."""
    return np.where(np.isfinite(values), 0.0, np.nan)
