"""Figures on the scale on which their changes are tested."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit

from .arrays import Array, sum_last_axis
from .intervals import Figure, Z
from .ranking import binned_auc, placement_variances

# With fewer cases, a mean or an AUC is too far from normal for the tails that alerts use.
_FEWEST = 10
# Floors under a variance, so that a sample whose scores are all equal or wholly apart is not taken as certain.
# The first is a share of the baseline's variance. No study of these three values is recorded.
_LEAST_SCORE_VARIANCE = 1e-4
_LEAST_PLACEMENT_VARIANCE = 1e-3


@dataclass(frozen=True)
class Level:
    # The figure as it is published.
    value: Array
    # The same on the scale of the test, where its variance is given. NaN where it cannot be tested.
    test_scale: Array
    variance: Array
    # The cases that the figure rests on; for AUC, the harmonic sum of the classes; for a ratio, those expected.
    n: Array

    def __getitem__(self, index: Any) -> "Level":
        return Level(self.value[index], self.test_scale[index], self.variance[index], self.n[index])


def rate_level(part: Array, whole: Array) -> Level:
    """The empirical logit, which adds half a case to each side."""
    log_odds = np.where(whole > 0, logit((part + 0.5) / (whole + 1)), np.nan)
    variance = 1 / (part + 0.5) + 1 / (whole - part + 0.5)
    return Level(part / whole, log_odds, variance, whole)


def interval_level(figure: Figure, n: Array, in_log_odds: bool) -> Level:
    """Any figure, with the variance that the width of its interval implies."""
    scaled = logit if in_log_odds else np.asarray
    centre = scaled(figure.value)
    width = scaled(figure.upper) - scaled(figure.lower)
    variance = (width / (2 * Z)) ** 2
    testable = np.isfinite(centre) & (variance > 0) & (n >= _FEWEST)
    return Level(figure.value, np.where(testable, centre, np.nan), variance, n)


def score_level(value: Array, scores: Array, z: Array, spread: float) -> Level:
    """The mean of z, from cases by [..., bin]. `spread` is the baseline's standard deviation of z."""
    n = sum_last_axis(scores)
    mean = scores @ z / n
    variance = np.maximum(scores @ z**2 / n - mean**2, _LEAST_SCORE_VARIANCE * spread**2)
    return Level(value, np.where(n >= _FEWEST, mean, np.nan), variance / n, n)


def ratio_level(positives: Array, known: Array, risk: Array) -> Level:
    """Positives over those expected, from cases by [..., bin] and each bin's risk. Both gain half a case."""
    observed, expected = sum_last_axis(positives), known @ risk
    # Fewer positives than expected mean lower risks, whose count varies more for its size.
    dispersion = 1 - np.minimum(observed / expected, 1) * (known @ risk**2) / expected
    test_scale = np.where(expected > 0, np.log((observed + 0.5) / (expected + 0.5)), np.nan)
    return Level(observed / expected, test_scale, dispersion / (observed + 0.5), expected)


def auc_level(positives: Array, negatives: Array) -> Level:
    """AUC on the bins given, with DeLong's variance."""
    all_positives = sum_last_axis(positives)
    all_negatives = sum_last_axis(negatives)
    auc = binned_auc(positives, negatives)
    of_positives, of_negatives = np.maximum(placement_variances(positives, negatives), _LEAST_PLACEMENT_VARIANCE)
    variance = of_positives / all_positives + of_negatives / all_negatives
    testable = np.minimum(all_positives, all_negatives) >= _FEWEST
    harmonic_sum = 1 / (1 / all_positives + 1 / all_negatives)
    return Level(auc, np.where(testable, auc, np.nan), variance, harmonic_sum)
