"""Calibration: the risk that a score stands for in one slice."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...schemas.names import Status
from ..arrays import Array
from ..special import expit
from .bins import Axis
from .intervals import Figure, Z, normal
from .logistic import Fit, fit_logistic, powers

# Cases needed on each side of a score, within a baseline standard deviation, to state its risk.
_NEARBY = 5
_WIDEST_ERROR = 1.25


@dataclass(frozen=True)
class Risk:
    """The calibrated risk at one score, in log-odds, with its slope there."""

    log_odds: Array
    variance: Array
    slope: Array
    status: Array

    def __getitem__(self, index: Array) -> "Risk":
        return Risk(self.log_odds[index], self.variance[index], self.slope[index], self.status[index])

    @property
    def figure(self) -> Figure:
        half = Z * np.sqrt(self.variance)
        return Figure(
            expit(self.log_odds), expit(self.log_odds - half), expit(self.log_odds + half), status=self.status
        )


@dataclass(frozen=True)
class Calibration:
    """Logistic fits of the outcome on a quadratic in z, for counts by [..., coarse bin]."""

    positives: Array
    known: Array
    axis: Axis

    def terms(self, z: Array) -> Array:
        return powers((z - self.axis.centre) / self.axis.spread, 2)

    def _slope_terms(self, z: Array) -> Array:
        return np.roll(self.terms(z), 1, -1) * [0, 1, 2] / self.axis.spread

    @cached_property
    def overall(self) -> Fit:
        return fit_logistic(self.terms(self.axis.coarse.z), self.positives, self.known)

    @cached_property
    def fitted(self) -> Array:
        return expit(self.overall.coefficients @ self.terms(self.axis.coarse.z).T)

    @cached_property
    def by_bin(self) -> Array:
        """Each bin's risk: the fit where cases are few, and what was seen where they are many."""
        smooth = np.where(
            self.overall.converged[..., None],
            self.fitted,
            self.positives.sum(-1, keepdims=True) / self.known.sum(-1, keepdims=True),
        )
        return (self.positives + 200 * smooth) / (self.known + 200)

    @cached_property
    def _rarer_class(self) -> Array:
        positives = self.positives.sum(-1)
        return np.minimum(positives, self.known.sum(-1) - positives)

    @cached_property
    def _fit_status(self) -> Array:
        """`undefined` with one class; `too_few` where a score splits the classes, so no fit exists."""
        order = np.arange(self.known.shape[-1])
        positive, negative = self.positives > 0, self.known > self.positives
        lowest = [np.where(seen, order, order.size).min(-1) for seen in (positive, negative)]
        highest = [np.where(seen, order, -1).max(-1) for seen in (positive, negative)]
        mixed = (highest[1] > lowest[0]) & (highest[0] > lowest[1])
        one_bin = (self.known > 0).sum(-1) == 1
        return np.select(
            [self._rarer_class == 0, one_bin, mixed],
            [Status.undefined, Status.no_overlap, Status.ok],
            Status.too_few,
        )

    @cached_property
    def _informative(self) -> Array:
        """Whether risk rises with the score at all, by the score test."""
        z, n = self.axis.coarse.z, self.known.sum(-1)
        rate, mean = self.positives.sum(-1) / n, self.known @ z / n
        lead = self.positives @ z - n * rate * mean
        return lead > Z * np.sqrt(rate * (1 - rate) * np.maximum(self.known @ z**2 - n * mean**2, 0))

    def take(self, index: Array) -> "Calibration":
        """Some rows, such as each slice's reference, without fitting them again."""
        taken, fit = Calibration(self.positives[index], self.known[index], self.axis), self.overall
        taken.__dict__["overall"] = Fit(fit.coefficients[index], fit.covariance[index], fit.converged[index])
        return taken

    def risk_at(self, z: Array) -> Risk:
        """A fit weighted toward z by a Gaussian kernel that narrows as cases grow.

        Refused where it would extrapolate, or where the curve does not rise.
        """
        bins, spread = self.axis.coarse, self.axis.spread
        edge = np.clip(np.searchsorted(bins.z, z), 1, max(bins.z.size - 1, 1))
        # Discrete scores leave gaps, which the kernel must bridge.
        gap = np.append(bins.z, bins.z[-1])[edge] - bins.z[edge - 1]
        width = np.maximum(
            2.4 * spread * np.maximum(self._rarer_class, 1) ** -0.22, np.minimum(gap, 2 * spread)
        )
        distance = bins.z - np.asarray(z)[..., None]
        kernel = np.exp(-0.5 * (distance / width[..., None]) ** 2)
        overall = self.overall
        start = np.where(overall.converged[..., None], overall.coefficients, 0)
        local = fit_logistic(self.terms(bins.z), self.positives, self.known, kernel, start=start)
        log_odds, variance = local.at(self.terms(z))
        slope, slope_variance = local.at(self._slope_terms(z))
        wide_slope, wide_variance = overall.at(self._slope_terms(z))
        near = self.known * (np.abs(distance) <= np.maximum(spread, gap)[..., None])
        surrounded = np.minimum((near * (distance < 0)).sum(-1), (near * (distance >= 0)).sum(-1)) >= _NEARBY
        rises = self._informative & (wide_slope > 0) & (slope + Z * np.sqrt(slope_variance) > wide_slope / 4)
        sure = local.converged & (variance < _WIDEST_ERROR**2)
        status = np.select([~(surrounded & rises), ~sure], [Status.no_overlap, Status.too_few], Status.ok)
        # The local slope where it is well known, and the overall fit's where it is not.
        trust = 1 / (1 + np.maximum(slope_variance - wide_variance, 0) / (0.1 * wide_slope) ** 2)
        slope = np.maximum(trust * slope + (1 - trust) * wide_slope, wide_slope / 4)
        status = np.where(
            self._fit_status == Status.ok,
            status,
            np.where(
                surrounded | (self._fit_status == Status.undefined), self._fit_status, Status.no_overlap
            ),
        )
        return Risk(log_odds, variance, slope, status.astype(np.int8))

    def intercept(self) -> Figure:
        """Calibration in the large: the fit of an intercept with the score's log-odds as offset."""
        z = self.axis.coarse.z
        fit = fit_logistic(powers(z, 0), self.positives, self.known, offset=z)
        return self._coefficient(fit, 0, 1, np.where(self._rarer_class == 0, Status.undefined, Status.ok))

    def slope(self) -> Figure:
        fit = fit_logistic(self.terms(self.axis.coarse.z)[:, :2], self.positives, self.known)
        status = np.where(self._fit_status == Status.no_overlap, Status.undefined, self._fit_status)
        return self._coefficient(fit, 1, self.axis.spread, status)

    def _coefficient(self, fit: Fit, term: int, unit: float, status: Array) -> Figure:
        figure = normal(fit.coefficients[..., term] / unit, fit.covariance[..., term, term] / unit**2)
        status = np.minimum(status, np.where(fit.converged, Status.ok, Status.too_few))
        return replace(figure, denominator=self.known.sum(-1), status=status)
