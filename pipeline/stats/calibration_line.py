"""The calibration intercept and slope, nearly as a logistic fit to the rows would give them.

Each class's cases in a run of fine bins stand at their own mean log-odds. That keeps the fit's sufficient statistics
exact, so what is lost is of the order of a run's squared width over the scores' variance.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...schemas.names import Status
from .arrays import NEGATIVE, POSITIVE, Array, dot, share, sum_last_axis
from .intervals import Figure, normal
from .logistic import Fit, fit_logistic

# Runs are too wide for a row if two of its cases share one this often. For normal scores the slope is then off by 0.5%.
_MOST_SHARED = 0.07


class Line(NamedTuple):
    intercept: Figure
    slope: Figure


def calibration_line(cases: Array, log_odds: Array, starts: Array) -> Line:
    """From the cases and the sums of their log-odds, by [slice, class, window, fine bin]. Runs begin at `starts`."""
    cases, log_odds = (np.moveaxis(values, 1, 2) for values in (cases, log_odds))
    in_runs = np.add.reduceat(cases, starts, -1)
    line = _fitted(in_runs, np.add.reduceat(log_odds, starts, -1))

    known = in_runs.sum(-2)
    total = sum_last_axis(known)
    bunched = dot(known, known - 1) > _MOST_SHARED * total * (total - 1)
    if starts.size < cases.shape[-1] and bunched.any():
        held = cases[bunched].any((0, 1))
        for figure, finer in zip(line, _fitted(cases[bunched][..., held], log_odds[bunched][..., held]), strict=True):
            for part, finer_part in zip(figure.parts, finer.parts, strict=True):
                if part is not None:
                    part[bunched] = finer_part
    return line


def _fitted(cases: Array, log_odds: Array) -> Line:
    """From arrays by [..., class, run]. Both are undefined with one class, and the slope with one score too."""
    z = share(log_odds, cases)
    by_class = sum_last_axis(cases)
    known = sum_last_axis(by_class)
    one_class = by_class.min(-1) == 0

    def flat(values: Array) -> Array:
        return values.reshape(*known.shape, -1)

    trials = flat(cases)
    successes = flat(cases * (np.arange(2) == POSITIVE)[:, None])
    ones = np.ones_like(trials)
    level = fit_logistic(ones[..., None], successes, trials, offset=flat(z))
    intercept = _coefficient(level, 0, np.ones_like(known), np.where(one_class, Status.undefined, Status.ok))

    centre, spread = _centre_and_spread(cases.sum(-2), log_odds.sum(-2))
    x = (flat(z) - centre[..., None]) / spread[..., None]
    tilted = fit_logistic(np.stack([ones, x], -1), successes, trials, outliers=True)
    lowest, highest = np.where(cases > 0, z, np.inf).min(-1), np.where(cases > 0, z, -np.inf).max(-1)
    overlap = (highest[..., NEGATIVE] > lowest[..., POSITIVE]) & (highest[..., POSITIVE] > lowest[..., NEGATIVE])
    one_score = (cases.sum(-2) > 0).sum(-1) == 1
    status = np.select([one_class | one_score, overlap], [Status.undefined, Status.ok], Status.too_few)
    return Line(intercept.resting_on(known), _coefficient(tilted, 1, spread, status).resting_on(known))


def _centre_and_spread(cases: Array, log_odds: Array) -> tuple[Array, Array]:
    """The median, and the distance between the quartiles or, where they meet, between the ends."""
    z = share(log_odds, cases)
    reached = cases.cumsum(-1)
    total = reached[..., -1:]

    def at(place: Array) -> Array:
        return np.take_along_axis(z, place.argmax(-1)[..., None], -1)[..., 0]

    # A sum of weights that just reaches a quartile must do so in whatever order they were added.
    lower, median, upper = (at(reached >= (part - 1e-9) * total) for part in (0.25, 0.5, 0.75))
    spread = np.abs(np.where(upper != lower, upper - lower, at(reached >= total) - at(reached > 0)))
    return median, np.where(spread > 0, spread, 1)


def _coefficient(fit: Fit, term: int, unit: Array, status: Array) -> Figure:
    figure = normal(fit.coefficients[..., term] / unit, fit.covariance[..., term, term] / unit**2)
    return replace(figure, status=np.minimum(status, np.where(fit.converged, Status.ok, Status.too_few)))
