"""Figures that need only the confusion counts and the sums of the scores."""

from dataclasses import replace

import numpy as np

from ...schemas.metrics import KNOWN, METRICS
from ...schemas.scoring import Scoring
from .arrays import NEGATIVE, POSITIVE, UNKNOWN, Array, sum_last_axis
from .intervals import Figure, normal, wilson
from .sample import Confusion, Sample, total


def rate_of(name: str, confusion: Confusion) -> Array:
    metric = METRICS[name]
    return total(confusion, metric.numerator) / total(confusion, metric.denominator)


def rate(name: str, confusion: Confusion) -> Figure:
    """A rate from the catalogue, with Wilson's interval; NaN where its denominator is 0."""
    metric = METRICS[name]
    return proportion(total(confusion, metric.numerator), total(confusion, metric.denominator))


def proportion(part: Array, whole: Array) -> Figure:
    return replace(wilson(part / whole, whole), numerator=part, denominator=whole)


def cost_per_case(miss_cost: float, confusion: Confusion) -> Array:
    """(miss_cost * FN + FP) / cases, in false alarms per case."""
    return (miss_cost * confusion["fn"] + confusion["fp"]) / total(confusion, KNOWN)


def _with_interval(value: Array, confusion: Confusion, payoffs: dict[str, float | Array], low: float) -> Figure:
    """For a mean payoff per case. Half a case in each cell keeps the interval open when a cell is empty."""
    n = total(confusion, KNOWN)
    first, second = (np.add(*((confusion[c] + 0.5) * pay**k for c, pay in payoffs.items())) / (n + 2) for k in (1, 2))
    return normal(value, (second - first**2) / n, low).resting_on(n)


def expected_cost(confusion: Confusion, miss_cost: float) -> Figure:
    return _with_interval(cost_per_case(miss_cost, confusion), confusion, {"fn": miss_cost, "fp": 1.0}, 0)


def net_benefit(confusion: Confusion, miss_cost: float | Array) -> Figure:
    """(TP - FP / miss_cost) / cases: the net benefit of decision curve analysis."""
    value = (confusion["tp"] - confusion["fp"] / miss_cost) / total(confusion, KNOWN)
    return _with_interval(value, confusion, {"tp": 1.0, "fp": -1 / miss_cost}, -np.inf)


def mean_score(sample: Sample, scoring: Scoring) -> Figure:
    n = sample.cases
    mean = sum_last_axis(sample.sums) / n
    variance = (sum_last_axis(sample.squares) / n - mean**2) / np.maximum(n - 1, 1)
    return normal(mean, variance, scoring.low, scoring.high).resting_on(n)


def brier(sample: Sample, bin_score: Array) -> Figure:
    """The mean of (outcome - score)^2, exactly from the sums; its variance from the bins."""
    n = sum_last_axis(sample.known)
    errors = sample.classes[..., POSITIVE] - 2 * sample.sums[..., POSITIVE] + sample.squares[..., :UNKNOWN].sum(-1)
    second, fourth = ((sample.negatives @ bin_score**k + sample.positives @ (1 - bin_score) ** k) / n for k in (2, 4))
    return normal(np.maximum(errors / n, 0), (fourth - second**2) / n, 0, 1).resting_on(n)


def observed_expected(sample: Sample) -> Figure:
    """Positives over the sum of the scores. Wilson's interval, on as many cases as give the ratio's variance."""
    n, observed = sum_last_axis(sample.known), sample.classes[..., POSITIVE]
    expected = sample.sums[..., NEGATIVE] + sample.sums[..., POSITIVE]
    value = np.where(expected > 0, observed / expected, np.nan)
    residual = observed - 2 * value * sample.sums[..., POSITIVE] + value**2 * sample.squares[..., :UNKNOWN].sum(-1)
    binomial = observed * (1 - observed / n)
    prevalence = wilson(observed / n, np.where((binomial > 0) & (residual > 1e-6), n * binomial / residual, n))
    return Figure(
        value,
        np.minimum(prevalence.lower * n / expected, value),
        np.maximum(prevalence.upper * n / expected, value),
        None,
        n,
    )
