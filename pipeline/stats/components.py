"""Two samples' difference as a few independent score statistics: Neyman's smooth test.

Each statistic is standard normal when nothing changed. They are closed forms in orthogonal
polynomials of the pooled rank, so no fit can fail and no single extreme score dominates.
"""

from dataclasses import dataclass

import numpy as np

from .arrays import Array, below, dot, normalised, share, sum_last_axis
from .tails import chi_square_tail

# With fewer distinct scores than terms, the higher polynomials vanish: all but this much rounding.
_VANISHED = 1e-9


@dataclass(frozen=True)
class Components:
    """`z` and `information` by [..., degree]. z over the root of the information is the effect's size.

    Both are 0 for a degree that the data cannot test.
    """

    z: Array
    information: Array

    def __getitem__(self, degrees: slice) -> "Components":
        return Components(self.z[..., degrees], self.information[..., degrees])

    @property
    def chi_square(self) -> Array:
        return (self.z**2).sum(-1)

    @property
    def freedom(self) -> Array:
        return (self.information > 0).sum(-1)

    @property
    def p_value(self) -> Array:
        """Of no change in any degree."""
        return chi_square_tail(self.chi_square, self.freedom)

    @property
    def largest_effect(self) -> Array:
        return np.sqrt(share(self.z**2, self.information)).max(-1)


def side_by_side(*parts: Components) -> Components:
    z = np.concatenate([part.z for part in parts], -1)
    information = np.concatenate([part.information for part in parts], -1)
    return Components(z, information)


def distribution_change(base: Array, now: Array, degree: int = 3) -> Components:
    """Location, spread and skew of counts by [..., ordered bin]. The first is Wilcoxon's rank-sum statistic."""
    pooled = base + now
    share_now = share(sum_last_axis(now), sum_last_axis(pooled))[..., None]
    expected = pooled * share_now
    variance = expected * (1 - share_now)
    # The residuals sum to 0, so degree 0 says nothing.
    return _project(now - expected, variance, pooled, degree)[1:]


def risk_change(base_positives: Array, base: Array, positives: Array, now: Array) -> Components:
    """Level, slope and two bends of the risk at a given score, from counts by [..., ordered bin].

    Each bin is a two-by-two table with a hypergeometric variance. The level is Mantel and Haenszel's statistic.
    """
    pooled = base + now
    risk = share(base_positives + positives, pooled)
    variance = base * now * risk * (1 - risk) / np.maximum(pooled - 1, 1)
    return _project(positives - now * risk, variance, pooled, degree=3)


def _project(residual: Array, variance: Array, cases: Array, degree: int) -> Components:
    """z_k = sum(residual P_k) / sqrt(sum(variance P_k^2)), for k from 0 to `degree`.

    The P_k are polynomials in the cases' mid-rank x, orthogonal when weighted by the variance, which makes the
    z_k uncorrelated. They come from the three-term recurrence P_k+1 = (x - a_k) P_k - b_k P_k-1.
    """
    rank = 2 * below(normalised(cases)) - 1
    information = sum_last_axis(variance)
    polynomial = np.ones_like(variance)
    previous = 0
    previous_norm = 1
    z_by_degree = []
    information_by_degree = []
    for _ in range(degree + 1):
        weighted = variance * polynomial
        norm = dot(weighted, polynomial)
        testable = norm > _VANISHED * information
        z_by_degree.append(np.where(testable, dot(residual, polynomial) / np.sqrt(norm), 0))
        information_by_degree.append(testable * information)

        a = share(dot(weighted * rank, polynomial), norm)[..., None]
        b = share(norm, previous_norm)[..., None]
        following = (rank - a) * polynomial - b * previous
        previous = polynomial
        previous_norm = norm
        polynomial = following
    return Components(np.stack(z_by_degree, -1), np.stack(information_by_degree, -1))
