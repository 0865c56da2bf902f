"""AUC and its variance, from positives and negatives by [..., bin]."""

import numpy as np

from .arrays import Array, below, dot, normalised, sum_last_axis
from .intervals import Figure, wilson


def binned_auc(positives: Array, negatives: Array) -> Array:
    """P(a positive is in a higher bin than a negative), with a shared bin counting half. NaN with one class."""
    pairs_won = dot(positives, below(negatives))
    return pairs_won / (sum_last_axis(positives) * sum_last_axis(negatives))


def placement_variances(positives: Array, negatives: Array) -> tuple[Array, Array]:
    """DeLong's parts: AUC's variance is the first over the positives plus the second over the negatives.

    A case's placement is the share of the other class that it is ranked rightly against. AUC is its mean.
    """
    positive_shares = normalised(positives)
    negative_shares = normalised(negatives)
    positive_placement = below(negative_shares)
    negative_placement = 1 - below(positive_shares)
    auc = dot(positive_shares, positive_placement)
    of_positives = dot(positive_shares, positive_placement**2) - auc**2
    of_negatives = dot(negative_shares, negative_placement**2) - auc**2
    return np.maximum(of_positives, 0), np.maximum(of_negatives, 0)


def auc_figure(auc: Array, positives: Array, negatives: Array) -> Figure:
    """Wilson's interval, on as many cases as give DeLong's variance. Where that is 0, on the rarer class."""
    all_positives = sum_last_axis(positives)
    all_negatives = sum_last_axis(negatives)
    of_positives, of_negatives = placement_variances(positives, negatives)
    variance = of_positives / np.maximum(all_positives - 1, 1) + of_negatives / np.maximum(all_negatives - 1, 1)
    variance_of_one_case = auc * (1 - auc)
    varies = (variance > 1e-12) & (variance_of_one_case > 0)
    effective_cases = np.where(varies, variance_of_one_case / variance, np.minimum(all_positives, all_negatives))
    return wilson(auc, effective_cases).resting_on(all_positives + all_negatives)
