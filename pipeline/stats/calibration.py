"""Calibration: the risk that a score stands for in one slice."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit

from ...schemas.names import Status
from ..cube.axis import Axis
from .arrays import Array, pick, sum_last_axis
from .intervals import Figure, Z, normal
from .logistic import Fit, fit_logistic, powers

# Cases needed on each side of a score, within a baseline standard deviation, to state its risk.
_NEARBY = 5
_WIDEST_ERROR = 1.25
# How many of a bin's own cases the fitted curve is worth.
_FIT_WORTH = 200
# Positives and negatives that a discrete score's value needs for its own risk to be used.
_EACH_CLASS = 60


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
    # The same cases from `Cube.in_detail`, for an estimator that needs finer bins.
    detail: tuple[Array, ...] = ()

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
        fits = self.overall.converged[..., None]
        mean = self.positives.sum(-1, keepdims=True) / self.known.sum(-1, keepdims=True)
        weight = np.where(fits, _FIT_WORTH, 0.5)
        return (self.positives + weight * np.where(fits, self.fitted, mean)) / (self.known + weight)

    @cached_property
    def _rarer_class(self) -> Array:
        positives = sum_last_axis(self.positives)
        return np.minimum(positives, sum_last_axis(self.known) - positives)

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
        z, n = self.axis.coarse.z, sum_last_axis(self.known)
        rate, mean = sum_last_axis(self.positives) / n, self.known @ z / n
        lead = self.positives @ z - n * rate * mean
        return lead > Z * np.sqrt(rate * (1 - rate) * np.maximum(self.known @ z**2 - n * mean**2, 0))

    def take(self, index: Any) -> "Calibration":
        """Some rows, such as each slice's reference, without fitting them again."""
        taken, fit = (
            Calibration(
                self.positives[index],
                self.known[index],
                self.axis,
                tuple(part[index] for part in self.detail),
            ),
            self.overall,
        )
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
        width = np.maximum(2.4 * spread * np.maximum(self._rarer_class, 1) ** -0.22, np.minimum(gap, 2 * spread))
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
            np.where(surrounded | (self._fit_status == Status.undefined), self._fit_status, Status.no_overlap),
        )
        risk = Risk(log_odds, variance, slope, status.astype(np.int8))
        return risk if self.axis.width.any() else self._between_values(risk, z, edge, gap)

    def _between_values(self, risk: Risk, z: Array, edge: Array, gap: Array) -> Risk:
        """For a discrete score, the line between the two neighbouring values' own risks, if both are well known.

        A curve through a few far-apart values cannot follow a step, and its misfit would differ between subgroups.
        """
        shape = (*risk.log_odds.shape, self.known.shape[-1])
        sides = [np.minimum(edge - k, shape[-1] - 1) for k in (1, 0)]
        positives, negatives = (
            np.array([pick(np.broadcast_to(counts, shape), side) for side in sides])
            for counts in (self.positives, self.known - self.positives)
        )
        seen, error = np.log(positives / negatives), 1 / positives + 1 / negatives
        along = (z - self.axis.coarse.z[sides[0]]) / gap
        usable = (
            (np.minimum(positives, negatives).min(0) >= _EACH_CLASS)
            & (seen[1] > seen[0])
            & (gap > self.axis.spread / 6)
        )
        usable &= (along >= 0) & (along <= 1) & self._informative
        return Risk(
            np.where(usable, seen[0] + along * (seen[1] - seen[0]), risk.log_odds),
            np.where(usable, (1 - along) ** 2 * error[0] + along**2 * error[1], risk.variance),
            np.where(usable, (seen[1] - seen[0]) / gap, risk.slope),
            np.where(usable, np.int8(Status.ok), risk.status),
        )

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
        return replace(figure, denominator=sum_last_axis(self.known), status=status)
