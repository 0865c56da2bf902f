"""Many small logistic regressions on binned counts, solved as one array problem.

A row is one regression: successes and trials by bin. Its log-odds are `design @ coefficients + offset`.
Apart from the ridge, the constants govern the solver's path, and not the maximum that it makes for.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from .arrays import Array, dot, share, sum_last_axis

# A penalty on the squared coefficients. It is far below the information in any real sample, and only keeps
# empty and separated ones solvable.
_RIDGE = 1e-4
_MOST_STEPS = 40
# An outlier that holds a fit back gives way by 1 in log-odds a step, until its chance is too small to count.
_MOST_STEPS_WITH_OUTLIERS = 100
# It holds the fit back while it has this share of the information along the step.
_HOLDING_SHARE = 0.1
# A full step can overshoot in a thin tail, so no bin's log-odds may move further than this in one.
_LONGEST_MOVE = 3
# Beyond these log-odds a chance is within 0.001 of 0 or 1, and moving on the same way does no harm.
_SATURATED = 7
# A bin with fewer trials, as a kernel leaves far from its centre, does not hold a step back.
_NEGLIGIBLE_TRIALS = 1e-3
# A fit has converged when no bin moved this far. The error left after a step is about its square.
_SETTLED_MOVE = 0.02
# These keep the starting slope moderate where the classes hardly overlap.
_START_VARIANCE_PAD = 0.05
_STEEPEST_START = 2

# Some of the rows, or all of them as a slice, which copies nothing.
_Rows = Array | slice
_ALL_ROWS = slice(None)


def powers(x: Array, degree: int) -> Array:
    """1, x, x^2 and so on, by [..., term]."""
    return np.stack([np.asarray(x) ** k for k in range(degree + 1)], -1)


@dataclass(frozen=True)
class Fit:
    # By [..., term], [..., term, term] and [...].
    coefficients: Array
    covariance: Array
    converged: Array

    def __getitem__(self, index: Any) -> "Fit":
        return Fit(self.coefficients[index], self.covariance[index], self.converged[index])

    def at(self, x: Array) -> tuple[Array, Array]:
        """The linear function x'b of the coefficients, and its variance x'Vx. `x` is by [..., term]."""
        value = dot(self.coefficients, x)
        variance = np.einsum("...i,...ij,...j->...", x, self.covariance, x)
        return value, variance


def fit_logistic(
    design: Array,
    successes: Array,
    trials: Array,
    kernel: Array | None = None,
    offset: Array | None = None,
    start: Array | None = None,
    dispersion: Array | None = None,
    outliers: bool = False,
) -> Fit:
    """Maximum likelihood by Newton's method.

    `successes`, `trials`, `kernel` and `offset` are by [..., bin], and `start` by [..., term].
    `design` is by [bin, term] if all rows share it, else by [..., bin, term]. Its first term is the constant.
    Set `outliers` if some bins may lie thousands of times as far out as the rest.

    The covariance is the inverse of the information, A = X' diag(n k p (1 - p)) X, where k is the kernel's
    weight on a bin. Weights are not further cases, so with a kernel it is the sandwich A^-1 B A^-1, where
    B has k^2 in place of k. It also has a bin's `dispersion`, where unequal cases give that.

    A row with one class has not converged. Where a term separates the classes no maximum exists, but the
    ridge gives a finite answer with a vast variance, so callers must test for that themselves.
    """
    if kernel is not None:
        successes = successes * kernel
        trials = trials * kernel
    shape = np.broadcast_shapes(successes.shape, trials.shape, design.shape[:-1])
    leading = shape[:-1]
    bins = shape[-1]
    terms = design.shape[-1]

    def by_row(values: Array, *trailing: int) -> Array:
        return np.broadcast_to(values, (*leading, *trailing)).reshape(-1, *trailing)

    successes = by_row(successes, bins)
    trials = by_row(trials, bins)
    offset = None if offset is None else by_row(offset, bins)
    model = _SharedDesign(design) if design.ndim == 2 else _DesignByRow(by_row(design, bins, terms))
    start = _first_guess(design, successes, trials, offset) if start is None else by_row(start, terms)
    coefficients, converged = _maximise(model, successes, trials, offset, start, outliers)

    _, _, variance = _fitted(model, coefficients, trials, offset, _ALL_ROWS)
    covariance = _solve(_information(model, variance, _ALL_ROWS), np.eye(terms)[None])
    if factors := [by_row(factor, bins) for factor in (kernel, dispersion) if factor is not None]:
        score_variance = _information(model, math.prod(factors, start=variance), _ALL_ROWS)
        covariance = covariance @ score_variance @ covariance
    return Fit(
        coefficients.reshape(*leading, terms),
        covariance.reshape(*leading, terms, terms),
        converged.reshape(leading),
    )


class _SharedDesign:
    """X by [bin, term], the same for all rows, so that every sum is one matrix product."""

    def __init__(self, design: Array) -> None:
        self.design = design
        self.products = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)

    def predict(self, coefficients: Array, rows: _Rows) -> Array:
        """X b, by [row, bin]."""
        return coefficients @ self.design.T

    def project(self, values: Array, rows: _Rows) -> Array:
        """X' v, by [row, term]."""
        return values @ self.design

    def cross_product(self, weight: Array, rows: _Rows) -> Array:
        """X' diag(w) X, by [row, term, term]."""
        terms = self.design.shape[-1]
        return (weight @ self.products).reshape(-1, terms, terms)


class _DesignByRow:
    """The same sums, for X by [row, bin, term]."""

    def __init__(self, design: Array) -> None:
        self.design = design

    def predict(self, coefficients: Array, rows: _Rows) -> Array:
        return (self.design[rows] @ coefficients[..., None])[..., 0]

    def project(self, values: Array, rows: _Rows) -> Array:
        return (values[:, None, :] @ self.design[rows])[:, 0]

    def cross_product(self, weight: Array, rows: _Rows) -> Array:
        design = self.design[rows]
        return (design * weight[..., None]).transpose(0, 2, 1) @ design


_Design = _SharedDesign | _DesignByRow


def _first_guess(design: Array, successes: Array, trials: Array, offset: Array | None) -> Array:
    """By [row, term]: the overall log-odds and, for a shared design, the linear discriminant's line.

    That line is exact where each class is normal with one variance, so few steps are left.
    """
    cases = sum_last_axis(trials)
    positives = sum_last_axis(successes)
    negatives = cases - positives
    guess = np.zeros((len(trials), design.shape[-1]))
    guess[:, 0] = np.log((positives + 0.5) / (negatives + 0.5))
    if offset is not None:
        guess[:, 0] -= share(dot(trials, offset), cases)
    if design.ndim == 2 and design.shape[-1] > 1:
        x = design[:, 1]
        positive_mean = share(successes @ x, positives)
        negative_mean = share((trials - successes) @ x, negatives)
        squares_within = trials @ x**2 - positives * positive_mean**2 - negatives * negative_mean**2
        slope = (positive_mean - negative_mean) / (share(squares_within, cases) + _START_VARIANCE_PAD)
        guess[:, 1] = np.clip(slope, -_STEEPEST_START, _STEEPEST_START)
        guess[:, 0] -= guess[:, 1] * (positive_mean + negative_mean) / 2
    return guess


def _maximise(
    model: _Design, successes: Array, trials: Array, offset: Array | None, start: Array, outliers: bool
) -> tuple[Array, Array]:
    """The coefficients by [row, term], and whether each row converged. A row drops out once it has."""
    coefficients = start.astype(float)
    converged = np.zeros(len(trials), bool)
    observed = model.project(successes, _ALL_ROWS)
    positives = sum_last_axis(successes)
    active = np.flatnonzero((positives > 0) & (sum_last_axis(trials) > positives))
    for _ in range(_MOST_STEPS_WITH_OUTLIERS if outliers else _MOST_STEPS):
        if not active.size:
            break
        rows = active if active.size < len(trials) else _ALL_ROWS
        own_trials = trials[rows]
        log_odds, expected, variance = _fitted(model, coefficients[rows], own_trials, offset, rows)
        gradient = observed[rows] - model.project(expected, rows) - _RIDGE * coefficients[rows]
        step = _solve(_information(model, variance, rows), gradient[..., None])[..., 0]
        furthest = _furthest_move(log_odds, model.predict(step, rows), own_trials)
        coefficients[rows] += step / np.maximum(furthest / _LONGEST_MOVE, 1)[:, None]
        settled = furthest < _SETTLED_MOVE
        if outliers and settled.any():
            settled[settled] = ~_is_held_back(model.predict(step[settled], active[settled]), variance[settled])
        converged[active[settled]] = True
        active = active[~settled]
    return coefficients, converged


def _fitted(
    model: _Design, coefficients: Array, trials: Array, offset: Array | None, rows: _Rows
) -> tuple[Array, Array, Array]:
    """By [row, bin]: the log-odds, the successes expected, n p, and their variance, n p (1 - p)."""
    log_odds = model.predict(coefficients, rows)
    if offset is not None:
        log_odds += offset[rows]
    chance = expit(log_odds)
    expected = trials * chance
    # In place, since these are the largest arrays of a fit.
    variance = np.subtract(1, chance, out=chance)
    variance *= expected
    return log_odds, expected, variance


def _information(model: _Design, variance: Array, rows: _Rows) -> Array:
    information = model.cross_product(variance, rows)
    return information + _RIDGE * np.eye(information.shape[-1])


def _furthest_move(log_odds: Array, moves: Array, trials: Array) -> Array:
    """By row: the longest of the moves in log-odds, by [row, bin], that could do harm. It overwrites `moves`."""
    matters = trials > _NEGLIGIBLE_TRIALS
    matters &= (log_odds < _SATURATED) | (moves < 0)
    matters &= (log_odds > -_SATURATED) | (moves > 0)
    distance = np.abs(moves, out=moves)
    distance *= matters
    return distance.max(1)


def _is_held_back(moves: Array, variance: Array) -> Array:
    """By row: whether the step is short only because of saturated bins, which are still moving outwards."""
    information = variance * moves**2
    return dot(information, np.abs(moves) >= _SETTLED_MOVE) > _HOLDING_SHARE * sum_last_axis(information)


def _solve(matrices: Array, right: Array) -> Array:
    """A^-1 B for each row's A, and NaN where that is singular.

    Rounding can lose the ridge beside vast terms, as when scores move after a baseline of one value.
    numpy then refuses the whole batch, though the other rows are sound.
    """
    try:
        return np.linalg.solve(matrices, right)
    except np.linalg.LinAlgError:
        sign, _ = np.linalg.slogdet(matrices)
        singular = (sign == 0)[:, None, None]
        solvable = np.where(singular, np.eye(matrices.shape[-1]), matrices)
        return np.where(singular, np.nan, np.linalg.solve(solvable, right))
