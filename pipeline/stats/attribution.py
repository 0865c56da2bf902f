"""Splitting a change from the baseline into parts that sum to it, with delta-method intervals."""

from collections.abc import Callable
from itertools import product

import numpy as np

from ...schemas.metrics import KNOWN, METRICS
from .adjusted import expected_confusion
from .arrays import UNKNOWN, Array, below, dot, normalised, share, sum_last_axis
from .intervals import Figure, normal
from .ranking import binned_auc
from .sample import Confusion, Sample, confusion_of, total

Parts = dict[str, Figure]
_CLASS_FACTORS = {"prevalence": "prevalence", "positives": "tpr", "negatives": "fpr"}
_NUDGE = 1e-6


def _binomial(part: Array, whole: Array) -> Array:
    """A rate's variance, with half a case added on each side so that it is never 0."""
    rate = (part + 0.5) / (whole + 1)
    return share(rate * (1 - rate) * (whole > 0), whole)


class ClassLens:
    """Shapley values over prevalence, the positives' flag rate and the negatives'.

    A class that one side lacks takes the other side's flag rate, so its part is 0.
    """

    def __init__(self, base: Confusion, now: Confusion) -> None:
        values, variances = [], []
        for name in _CLASS_FACTORS.values():
            metric = METRICS[name]
            counts = [(total(side, metric.numerator), total(side, metric.denominator)) for side in (base, now)]
            rates = [part / whole for part, whole in counts]
            values += [np.where(np.isnan(own), np.nan_to_num(other), own) for own, other in (rates, rates[::-1])]
            variances += [_binomial(*count) for count in counts]
        values = np.stack(np.broadcast_arrays(*values)).reshape(3, 2, *values[1].shape)
        self.variances = np.stack(np.broadcast_arrays(*variances)).reshape(values.shape)
        # Each factor's two values along an axis of its own, then all of it again a nudge away.
        shaped = [
            value.reshape(*[2 if axis == k else 1 for axis in range(3)], *value.shape[1:])
            for k, value in enumerate(values)
        ]
        self.corners = [
            self._confusion(*(v + _NUDGE * (k == nudged) for k, v in enumerate(shaped))) for nudged in (None, 0, 1, 2)
        ]

    @staticmethod
    def _confusion(prevalence: Array, tpr: Array, fpr: Array) -> Confusion:
        # Kept off 0, where a corner's PPV or NPV would be undefined though both ends have one.
        prevalence, tpr, fpr = (value * (1 - 2e-13) + 1e-13 for value in (prevalence, tpr, fpr))
        confusion = expected_confusion(prevalence, 1 - prevalence, prevalence * tpr, (1 - prevalence) * fpr)
        return confusion | dict.fromkeys(("fu", "uu"), np.zeros(()))

    def split(self, figure: Callable[[Confusion], Array], moved_by: tuple[str, ...] = tuple(_CLASS_FACTORS)) -> Parts:
        shape = (2, 2, 2, *self.variances.shape[2:])
        value, *nudged = (np.broadcast_to(figure(corner), shape).reshape(8, -1) for corner in self.corners)
        corners = np.array(list(product((0, 1), repeat=3)))
        others = corners.sum(1)[:, None] - corners
        weights = (np.where(others == 1, 1 / 6, 1 / 3) * (2 * corners - 1)).T
        variance = np.zeros((3, value.shape[1]))
        for factor, side in product(range(3), (0, 1)):
            slope = (weights * (corners[:, factor] == side)) @ (nudged[factor] - value) / _NUDGE
            variance += slope**2 * self.variances[factor, side].ravel()
        parts = weights @ value
        return {
            name: normal(*((name in moved_by) * part[k].reshape(shape[3:]) + 0.0 for part in (parts, variance)))
            for k, name in enumerate(_CLASS_FACTORS)
        }


def auc_parts(base: Sample, now: Sample, change: Array) -> Parts:
    """The exact change, shared out by setting each side's positives against the other's negatives."""
    lean = binned_auc(now.positives, base.negatives) - binned_auc(base.positives, now.negatives)

    def variance(own: tuple[Array, Array], other: tuple[Array, Array]) -> Array:
        placement = (below(normalised(other[0])) + below(normalised(other[1]))) / 2
        before, after = (_spread(normalised(counts), placement) / sum_last_axis(counts) for counts in own)
        return before + after

    positives, negatives = (base.positives, now.positives), (base.negatives, now.negatives)
    return {
        "prevalence": normal(0 * change + 0.0, 0 * change),
        "positives": normal((change + lean) / 2, variance(positives, negatives)),
        "negatives": normal((change - lean) / 2, variance(negatives, positives)),
    }


class RiskLens:
    """Shapley values over the share of cases in each score bin, and the outcomes within each bin.

    A bin that one side lacks takes the other side's outcomes, so its part is all risk profile.
    """

    def __init__(self, base: Sample, now: Sample, starts: Array) -> None:
        cells = []
        for side in (base, now):
            cases, flagged = (
                np.add.reduceat(counts, starts, -1).swapaxes(-1, -2) for counts in (side.hist, side.flagged)
            )
            cases[..., UNKNOWN] = flagged[..., UNKNOWN] = 0
            cells.append(confusion_of(cases, flagged))
        self.cases = [total(side, KNOWN) for side in cells]
        self.shares = [normalised(cases) for cases in self.cases]
        self.per_case = [share(np.minimum(cases, 1), cases) for cases in self.cases]
        own = [
            {name: count * per_case for name, count in side.items()}
            for side, per_case in zip(cells, self.per_case, strict=True)
        ]
        self.within = [
            {name: np.where(self.cases[side] > 0, own[side][name], own[1 - side][name]) for name in own[side]}
            for side in (0, 1)
        ]

    def split(self, name: str) -> Parts:
        metric = METRICS[name]
        part, whole = ([total(side, cells) for side in self.within] for cells in (metric.numerator, metric.denominator))
        pairs = [(mix, risk) for mix in range(2) for risk in range(2)]
        size = {(mix, risk): dot(self.shares[mix], whole[risk]) for mix, risk in pairs}
        rate = {(mix, risk): dot(self.shares[mix], part[risk]) / size[mix, risk] for mix, risk in pairs}
        signs = {"risk_profile": lambda mix, risk: mix - 0.5, "calibration": lambda mix, risk: risk - 0.5}
        parts = {}
        for factor, sign in signs.items():
            up = {pair: (sign(*pair) / size[pair])[..., None] for pair in pairs}
            down = {pair: up[pair] * rate[pair][..., None] for pair in pairs}
            variance = 0
            for side in (0, 1):
                # A case moves the figure through its bin's share, and through its bin's outcomes.
                by_bin = np.add(*(up[side, r] * part[r] - down[side, r] * whole[r] for r in (0, 1)))
                a, b = (slope[0, side] * self.shares[0] + slope[1, side] * self.shares[1] for slope in (up, down))
                n, d = part[side], whole[side]
                noise = n * (a - b) ** 2 + (d - n) * b**2 - (a * n - b * d) ** 2
                variance = (
                    variance
                    + dot(self.shares[side], by_bin**2) / sum_last_axis(self.cases[side])
                    + dot(noise, self.per_case[side])
                )
            parts[factor] = normal(np.sum([sign(*pair) * rate[pair] for pair in pairs], 0), np.asarray(variance))
        return parts


def kitagawa(name: str, base: Confusion, now: Confusion) -> Parts:
    """Kitagawa's split over strata on the last axis: their shares of the denominator, and the rates within.

    A new or vanished stratum keeps the one rate that it has, so its part is all mix.
    """
    metric = METRICS[name]
    part, whole = ([total(side, cells) for side in (base, now)] for cells in (metric.numerator, metric.denominator))
    shares = [counts / counts.sum(-1, keepdims=True) for counts in whole]
    own = [share(*side) for side in zip(part, whole, strict=True)]
    rates = [np.where(whole[side] > 0, own[side], own[1 - side]) for side in (0, 1)]
    errors = [_binomial(*side) for side in zip(part, whole, strict=True)]
    mean_rate, mean_share, moved = (
        (rates[0] + rates[1]) / 2,
        (shares[0] + shares[1]) / 2,
        shares[1] - shares[0],
    )
    in_both = (whole[0] > 0) & (whole[1] > 0)
    mix_variance = dot((moved * np.where(in_both, 0.5, 1)) ** 2, errors[0] + errors[1])
    within_variance = dot(mean_share**2 * in_both, errors[0] + errors[1])
    for side in (0, 1):
        n = sum_last_axis(whole[side])
        mix_variance = mix_variance + _spread(shares[side], mean_rate) / n
        within_variance = within_variance + _spread(shares[side], (rates[1] - rates[0]) / 2) / n
    return {
        "mix": normal(dot(moved, mean_rate), mix_variance),
        "within": normal(dot(mean_share, rates[1] - rates[0]), within_variance),
    }


def _spread(shares: Array, values: Array) -> Array:
    return dot(shares, values**2) - dot(shares, values) ** 2
