"""Many small logistic regressions on binned counts, solved as one array problem."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from .arrays import Array, dot, share, sum_last_axis

_MOST_STEPS = 40
_LONGEST_MOVE, _SATURATED = 3, 7
# Far below the information in any real sample; it only keeps empty and separated ones solvable.
_RIDGE = 1e-4


def powers(x: Array, degree: int) -> Array:
    return np.stack([np.asarray(x) ** k for k in range(degree + 1)], -1)


@dataclass(frozen=True)
class Fit:
    coefficients: Array
    covariance: Array
    converged: Array

    def at(self, x: Array) -> tuple[Array, Array]:
        """A linear function of the coefficients, and its variance."""
        return dot(self.coefficients, x), np.einsum("...i,...ij,...j->...", x, self.covariance, x)


def fit_logistic(
    design: Array,
    successes: Array,
    trials: Array,
    kernel: Array | None = None,
    offset: Array | None = None,
    start: Array | None = None,
) -> Fit:
    """Newton's method. `design` is [bin, term] if all rows share it, else [..., bin, term].

    With a `kernel` of weights on the bins, the covariance is the sandwich estimate.
    """
    shape = np.broadcast_shapes(
        successes.shape, trials.shape, () if kernel is None else kernel.shape, design.shape[:-1]
    )
    terms = design.shape[-1]

    def flat(values: Array) -> Array:
        return np.broadcast_to(values, shape).reshape(-1, shape[-1])

    y, n = (flat(values if kernel is None else values * kernel) for values in (successes, trials))
    model = (
        _Shared(design)
        if design.ndim == 2
        else _OwnDesign(np.broadcast_to(design, (*shape, terms)).reshape(*y.shape, terms))
    )
    beta, cases, positives = np.zeros((len(y), terms)), sum_last_axis(n), sum_last_axis(y)
    if start is None:
        mean_offset = 0 if offset is None else n @ offset / np.maximum(cases, 1e-9)
        beta[:, 0] = np.log((positives + 0.5) / (cases - positives + 0.5)) - mean_offset
        if terms > 1 and design.ndim == 2:
            # The discriminant's line is near the answer, so fewer steps are needed.
            x, negatives = design[:, 1], cases - positives
            high, low = share(y @ x, positives), share((n - y) @ x, negatives)
            within = share(n @ x**2 - positives * high**2 - negatives * low**2, cases)
            beta[:, 1] = np.clip((high - low) / (within + 0.05), -2, 2)
            beta[:, 0] -= beta[:, 1] * (high + low) / 2
    else:
        beta[:] = np.broadcast_to(start, (*shape[:-1], terms)).reshape(-1, terms)

    def fitted(rows: Any, trials: Array) -> tuple[Array, Array, Array]:
        """The log-odds, the positives expected, and their variance."""
        log_odds = model.predict(beta[rows], rows)
        if offset is not None:
            log_odds += offset
        p = expit(log_odds)
        expected = trials * p
        return log_odds, expected, np.multiply(expected, np.subtract(1, p, out=p), out=p)

    everyone, ridge = slice(None), _RIDGE * np.eye(terms)
    observed = model.project(y, everyone)
    active = np.flatnonzero((positives > 0) & (cases > positives))
    converged = np.zeros(len(y), bool)
    for _ in range(_MOST_STEPS):
        if not active.size:
            break
        rows = active if active.size < len(y) else everyone
        trials_now = n[rows]
        log_odds, expected, weight = fitted(rows, trials_now)
        score = observed[rows] - model.project(expected, rows) - _RIDGE * beta[rows]
        step = dot(_inverse(model.information(weight, rows) + ridge), score[:, None])
        # A full step can overshoot in a thin tail, so no bin may move far, unless it is already
        # near 0 or 1 and moving on the same way.
        moves = model.predict(step, rows)
        counted = trials_now > 1e-3
        counted &= ((log_odds < _SATURATED) | (moves < 0)) & ((log_odds > -_SATURATED) | (moves > 0))
        furthest = np.multiply(np.abs(moves, out=moves), counted, out=moves).max(1)
        beta[rows] += step / np.maximum(furthest / _LONGEST_MOVE, 1)[:, None]
        # The error left after a step is about its square.
        done = furthest < 0.02
        converged[active[done]] = True
        active = active[~done]
    weight = fitted(everyone, n)[2]
    covariance = _inverse(model.information(weight, everyone) + ridge)
    if kernel is not None:
        covariance = covariance @ (model.information(weight * flat(kernel), everyone) + ridge) @ covariance
    lead = shape[:-1]
    return Fit(beta.reshape(*lead, terms), covariance.reshape(*lead, terms, terms), converged.reshape(lead))


def _inverse(matrices: Array) -> Array:
    """Of [row, term, term], all positive definite. Sweeping every row at once beats a LAPACK call for each."""
    swept = matrices.transpose(1, 2, 0).copy()
    for k in range(len(swept)):
        pivot = 1 / swept[k, k]
        scaled = swept[k] * pivot
        swept -= swept[k, :, None] * scaled
        swept[k], swept[:, k], swept[k, k] = scaled, scaled, -pivot
    return np.negative(swept.transpose(2, 0, 1), order="C")


class _Shared:
    """One design for all rows: every sum is a matrix product."""

    def __init__(self, design: Array) -> None:
        self.design = design
        self.products = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)

    def predict(self, beta: Array, rows: Any) -> Array:
        return beta @ self.design.T

    def project(self, values: Array, rows: Any) -> Array:
        return values @ self.design

    def information(self, weight: Array, rows: Any) -> Array:
        return (weight @ self.products).reshape(-1, *self.design.shape[1:] * 2)


class _OwnDesign:
    def __init__(self, design: Array) -> None:
        self.design = design

    def predict(self, beta: Array, rows: Any) -> Array:
        return (self.design[rows] @ beta[..., None])[..., 0]

    def project(self, values: Array, rows: Any) -> Array:
        return (values[:, None, :] @ self.design[rows])[:, 0]

    def information(self, weight: Array, rows: Any) -> Array:
        design = self.design[rows]
        return (design * weight[..., None]).transpose(0, 2, 1) @ design
