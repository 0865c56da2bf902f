"""Two samples' difference as a few independent score statistics: Neyman's smooth test.

Each statistic is standard normal when nothing changed. They are closed forms in orthogonal
polynomials of the pooled rank, so no fit can fail and no single extreme score dominates.
"""

from dataclasses import dataclass

import numpy as np

from .arrays import Array, below, dot, normalised, share, sum_last_axis


@dataclass(frozen=True)
class Components:
    """`z` and `information` by [..., degree]. z over the root of the information is the effect's size."""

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
    def largest_effect(self) -> Array:
        return np.sqrt(share(self.z**2, self.information)).max(-1)


def side_by_side(*parts: Components) -> Components:
    return Components(np.concatenate([p.z for p in parts], -1), np.concatenate([p.information for p in parts], -1))


def _project(residual: Array, variance: Array, cases: Array, degree: int) -> Components:
    rank = 2 * below(normalised(cases)) - 1
    information = sum_last_axis(variance)
    previous, current, previous_norm = 0, np.ones_like(variance), 1
    z, present = [], []
    for _ in range(degree + 1):
        weighted = variance * current
        norm = dot(weighted, current)
        # With fewer distinct scores than terms, the higher polynomials vanish.
        present.append(norm > 1e-9 * information)
        z.append(np.where(present[-1], dot(residual, current) / np.sqrt(norm), 0))
        following = (rank - share(dot(weighted * rank, current), norm)[..., None]) * current
        previous, current, previous_norm = (
            current,
            following - share(norm, previous_norm)[..., None] * previous,
            norm,
        )
    return Components(np.stack(z, -1), np.stack(present, -1) * information[..., None])


def distribution_change(base: Array, now: Array, degree: int = 3) -> Components:
    """Location, spread and skew of counts over ordered bins."""
    pooled = base + now
    new = share(sum_last_axis(now), sum_last_axis(pooled))[..., None]
    return _project(now - pooled * new, pooled * new * (1 - new), pooled, degree)[1:]


def risk_change(base_positives: Array, base: Array, positives: Array, now: Array) -> Components:
    """Level, slope and bends of the risk at a given score: a Mantel-Haenszel test in four directions."""
    pooled = base + now
    risk = share(base_positives + positives, pooled)
    variance = base * now * risk * (1 - risk) / np.maximum(pooled - 1, 1)
    return _project(positives - now * risk, variance, pooled, 3)
