"""Many small logistic regressions on binned counts, solved as one array problem."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, dot
from ..special import expit

_MOST_STEPS = 40
_LONGEST_MOVE, _SATURATED = 3, 7
# Far below the information in any real sample; it only keeps empty and separated ones solvable.
_RIDGE = 1e-4


def powers(x: Array, degree: int) -> Array:
    return np.asarray(x)[..., None] ** np.arange(degree + 1)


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
    offset: Array | float = 0.0,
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
    beta = np.zeros((len(y), terms))
    if start is None:
        mean_offset = (n * offset).sum(1) / np.maximum(n.sum(1), 1e-9)
        beta[:, 0] = np.log((y.sum(1) + 0.5) / ((n - y).sum(1) + 0.5)) - mean_offset
    else:
        beta[:] = np.broadcast_to(start, (*shape[:-1], terms)).reshape(-1, terms)
    ridge = _RIDGE * np.eye(terms)
    active = np.flatnonzero((y.sum(1) > 0) & ((n - y).sum(1) > 0))
    converged = np.zeros(len(y), bool)
    for _ in range(_MOST_STEPS):
        if not active.size:
            break
        trials_now = n[active]
        log_odds = model.predict(beta[active], active) + offset
        p = expit(log_odds)
        expected = trials_now * p
        score = model.project(y[active] - expected, active) - _RIDGE * beta[active]
        information = model.information(expected * (1 - p), active) + ridge
        step = np.linalg.solve(information, score[..., None])[..., 0]
        # A full step can overshoot in a thin tail, so no bin may move far, unless it is already
        # near 0 or 1 and moving on the same way.
        moves = model.predict(step, active)
        counted = (trials_now > 1e-3) & (log_odds * np.sign(moves) < _SATURATED)
        furthest = np.abs(moves * counted).max(1)
        beta[active] += step / np.maximum(furthest / _LONGEST_MOVE, 1)[:, None]
        # The error left after a step is about its square.
        done = furthest < 0.02
        converged[active[done]] = True
        active = active[~done]
    rows = np.arange(len(y))
    p = expit(model.predict(beta, rows) + offset)
    weight = n * p * (1 - p)
    covariance = np.linalg.inv(model.information(weight, rows) + ridge)
    if kernel is not None:
        covariance = covariance @ (model.information(weight * flat(kernel), rows) + ridge) @ covariance
    lead = shape[:-1]
    return Fit(beta.reshape(*lead, terms), covariance.reshape(*lead, terms, terms), converged.reshape(lead))


class _Shared:
    """One design for all rows: every sum is a matrix product."""

    def __init__(self, design: Array) -> None:
        self.design = design
        self.products = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)

    def predict(self, beta: Array, rows: Array) -> Array:
        return beta @ self.design.T

    def project(self, values: Array, rows: Array) -> Array:
        return values @ self.design

    def information(self, weight: Array, rows: Array) -> Array:
        return (weight @ self.products).reshape(-1, *self.design.shape[1:] * 2)


class _OwnDesign:
    def __init__(self, design: Array) -> None:
        self.design = design

    def predict(self, beta: Array, rows: Array) -> Array:
        return (self.design[rows] @ beta[..., None])[..., 0]

    def project(self, values: Array, rows: Array) -> Array:
        return (values[:, None, :] @ self.design[rows])[:, 0]

    def information(self, weight: Array, rows: Array) -> Array:
        design = self.design[rows]
        return (design * weight[..., None]).transpose(0, 2, 1) @ design
