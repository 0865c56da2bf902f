"""The fewest terms that mend a score's calibration: logit(risk) = z + the sum of (a + b z) over some slices."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, ndtri

from ..system.caching import cached_property
from .arrays import Array, share

# The chance that a calibrated score gets a term: as much for everyone's as for all other slices' together.
_ALPHA = 0.02
# In log-odds, over the slice's cases. Less moves observed/expected by under about 3%.
_LEAST_CORRECTION = 0.04
_MOST_TERMS = 80
_NEWTON_STEPS, _SETTLED = 50, 1e-8


class Line(NamedTuple):
    """What is added to the log-odds z of a slice's cases: intercept + slope * z."""

    intercept: float
    slope: float


@dataclass(frozen=True)
class Cells:
    """Cases with the same slices and about the same score, in as many independent cases as they are worth."""

    z: Array
    positives: Array
    cases: Array
    # The cells of each slice that may be corrected. The first is everyone.
    slices: Sequence[Array]

    @cached_property
    def _centres(self) -> Array:
        return np.array([np.average(self.z[own], weights=self.cases[own]) for own in self.slices])

    @cached_property
    def _terms(self) -> sparse.csc_array:
        """By [cell, term]: each slice's constant, and then its z about its mean."""
        columns = [
            (own, values)
            for own, centre in zip(self.slices, self._centres, strict=True)
            for values in (np.ones(own.size), self.z[own] - centre)
        ]
        cells, values = map(np.concatenate, zip(*columns, strict=True))
        starts = np.cumsum([0, *(own.size for own, _ in columns)])
        return sparse.csc_array((values, cells, starts), shape=(self.z.size, len(columns)))

    def correction(self) -> dict[int, Line]:
        """By slice. Terms enter one at a time by the score test, and leave again once later ones explain them."""
        count = 2 * len(self.slices)
        critical = ndtri(_ALPHA / 2 / np.where(np.arange(count) < 2, 2, max(count - 2, 1))) ** 2
        mean_square = share(
            self._terms.power(2).T @ self.cases, np.repeat([self.cases[own].sum() for own in self.slices], 2)
        )
        chosen: list[int] = []
        tried = np.zeros(count, bool)
        coefficients, covariance = self._fit(chosen)
        while len(chosen) < _MOST_TERMS:
            score, information = self._score_tests(chosen, coefficients, covariance)
            matters = share(score, information) ** 2 * mean_square >= _LEAST_CORRECTION**2
            merit = np.where(matters & ~tried, share(score**2, information) - critical, 0)
            if merit.max() <= 0:
                break
            chosen.append(int(merit.argmax()))
            tried[chosen[-1]] = True
            coefficients, covariance = self._fit(chosen)
            # Half the bar that it came in by, so that two terms which share one effect do not both go.
            while (
                len(chosen) > 1
                and (wald := coefficients**2 / covariance.diagonal() / critical[chosen])[:-1].min() < 0.5
            ):
                chosen.pop(int(wald[:-1].argmin()))
                coefficients, covariance = self._fit(chosen)

        by_term = np.zeros(count)
        by_term[chosen] = coefficients
        constants, slopes = by_term[::2], by_term[1::2]
        intercepts = constants - slopes * self._centres
        return {place: Line(intercepts[place], slopes[place]) for place in sorted({term // 2 for term in chosen})}

    def _residuals(self, chosen: list[int], coefficients: Array) -> tuple[Array, Array]:
        """With their variances."""
        risk = expit(self.z + self._terms[:, chosen] @ coefficients)
        return self.positives - self.cases * risk, self.cases * risk * (1 - risk)

    def _fit(self, chosen: list[int]) -> tuple[Array, Array]:
        """Newton's method on the sparse design, with steps of at most 1, since the scores can start far off."""
        design, coefficients, covariance = self._terms[:, chosen], np.zeros(len(chosen)), np.zeros((0, 0))
        for _ in range(_NEWTON_STEPS if chosen else 0):
            residual, variance = self._residuals(chosen, coefficients)
            covariance = np.linalg.pinv((design.T @ (design * variance[:, None])).toarray(), hermitian=True)
            step = covariance @ (design.T @ residual)
            coefficients = coefficients + step / max(np.abs(step).max(), 1)
            if np.abs(step).max() < _SETTLED:
                break
        return coefficients, covariance

    def _score_tests(self, chosen: list[int], coefficients: Array, covariance: Array) -> tuple[Array, Array]:
        """By term: its score, and the information that the chosen terms leave it. Both are 0 if they span it."""
        residual, variance = self._residuals(chosen, coefficients)
        shared = (self._terms.T @ (self._terms[:, chosen] * variance[:, None])).toarray()
        alone = self._terms.power(2).T @ variance
        information = alone - np.einsum("ti,ij,tj->t", shared, covariance, shared, optimize=True)
        is_free = information > 1e-6 * alone + 1e-9
        return self._terms.T @ residual * is_free, information * is_free
