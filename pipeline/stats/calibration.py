"""Calibration: the risk that a score stands for in one slice.

No derivation is recorded for the constants here. `benchmarks/studies/adjustment.py` measures the bias,
the coverage and the share of refusals that they give together.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from ...schemas.names import Status
from ..system.caching import cached_property
from .arrays import Array, sum_last_axis
from .axis import Axis
from .intervals import Z
from .local_risk import LocalRisk, Neighbourhood
from .logistic import Fit, fit_logistic, powers
from .sample import Sample
from .weighting import dispersion

# How many of a bin's own cases the fitted curve is worth. The slice's mean risk, which stands in where
# there is no fit, is worth only enough to fill an empty bin.
_FIT_WORTH = 200
_MEAN_WORTH = 0.5
# With a larger standard error of the log-odds, the interval around a risk of 50% is wider than 8% to 92%.
_WIDEST_ERROR = 1.25
# A local slope surely under this share of the overall fit's is a flat stretch. It is also the least slope
# that is given, since the adjusted rates divide by it.
_FLATTEST_SHARE = 0.25
# The local and the overall slope count equally where the first's further error is this share of the second.
_SLOPE_TOLERANCE = 0.1


class Detail(NamedTuple):
    """Counts on finer bins, by [..., bin], with the mean z of each row's own cases in the bin."""

    positives: Array
    known: Array
    z: Array

    def take(self, index: Any) -> "Detail":
        return Detail(self.positives[index], self.known[index], self.z[index])


@dataclass(frozen=True)
class Calibration:
    """Logistic fits of the outcome on a quadratic in z."""

    # The positives, and all cases with an outcome, by [..., coarse bin].
    positives: Array
    known: Array
    axis: Axis
    # The same cases, for an estimator that needs finer bins.
    detail: Detail | None = None
    # The `overall` fit of these counts, if it has been made already.
    ready_fit: Fit | None = None
    # By [..., bin], where cases have weights: see `weighting.dispersion`.
    dispersion: Array | None = None
    # Where these are only the cases on the safe side of a threshold, all of them.
    whole: "Calibration | None" = None

    @property
    def of_all(self) -> "Calibration":
        return self.whole or self

    @classmethod
    def of(cls, sample: Sample, axis: Axis, whole: "Calibration | None" = None) -> "Calibration":
        plain = cls(sample.positives, sample.known, axis, whole=whole)
        if sample.squared is None:
            return plain
        return replace(plain, dispersion=dispersion(sample, plain.fitted), ready_fit=plain.overall)

    def take(self, index: Any) -> "Calibration":
        """Some rows, such as each slice's reference, without fitting them again."""
        detail = None if self.detail is None else self.detail.take(index)
        dispersion = None if self.dispersion is None else self.dispersion[index]
        whole = self.whole and self.whole.take(index)
        return Calibration(
            self.positives[index], self.known[index], self.axis, detail, self.overall[index], dispersion, whole
        )

    def terms(self, z: Array) -> Array:
        """1, x and x^2 by [..., term], where x is z in the baseline's standard units."""
        return powers((z - self.axis.centre) / self.axis.spread, self._degree)

    @property
    def _degree(self) -> int:
        """From one side, a line: a parabola is far too unsure at the end of its cases."""
        return 1 if self.whole else 2

    def _slope_terms(self, z: Array) -> Array:
        """The derivatives of `terms` in z."""
        x = (z - self.axis.centre) / self.axis.spread
        return np.stack([np.zeros_like(x), np.ones_like(x), 2 * x][: self._degree + 1], -1) / self.axis.spread

    @cached_property
    def _design(self) -> Array:
        return self.terms(self.axis.coarse.z)

    @cached_property
    def overall(self) -> Fit:
        """The fit in which every case counts alike."""
        return self.ready_fit or fit_logistic(self._design, self.positives, self.known)

    @cached_property
    def fitted(self) -> Array:
        """By [..., bin]: the risk by the overall fit."""
        return expit(self.overall.coefficients @ self._design.T)

    @cached_property
    def by_bin(self) -> Array:
        """By [..., bin]: the risk by the fit where cases are few, and as seen where they are many."""
        has_fit = self.overall.converged[..., None]
        mean_risk = self.positives.sum(-1, keepdims=True) / self.known.sum(-1, keepdims=True)
        prior_risk = np.where(has_fit, self.fitted, mean_risk)
        prior_cases = np.where(has_fit, _FIT_WORTH, _MEAN_WORTH)
        return (self.positives + prior_cases * prior_risk) / (self.known + prior_cases)

    def risk_at(self, z: Array) -> LocalRisk:
        """The risk at z, from a fit weighted toward it by a kernel, with a sandwich variance.

        The weights let the fit follow a calibration curve that no one quadratic does. The status is `no_overlap`
        where it would extrapolate or the curve does not rise, and `too_few` where it is too uncertain.
        """
        around = Neighbourhood(self.axis, z)
        start = np.where(self.overall.converged[..., None], self.overall.coefficients, 0)
        kernel = around.kernel(self._rarer_class)
        local = fit_logistic(self._design, self.positives, self.known, kernel, start=start, dispersion=self.dispersion)
        log_odds, variance = local.at(self.terms(z))
        slope, rises = self._slope_at(z, local)
        precise = local.converged & (variance < _WIDEST_ERROR**2)
        status = self._local_status(around.is_surrounded(self.known, from_below=bool(self.whole)), rises, precise)
        risk = LocalRisk(log_odds, variance, slope, status)
        if self.axis.is_discrete:
            worth = 1 if self.dispersion is None else 1 / self.dispersion
            positives, negatives = self.positives * worth, (self.known - self.positives) * worth
            return around.between_values(risk, positives, negatives, self._informative)
        return risk

    def _slope_at(self, z: Array, local: Fit) -> tuple[Array, Array]:
        """The local slope where it is well known and the overall fit's where it is not, and whether risk rises."""
        slope_terms = self._slope_terms(z)
        local_slope, local_variance = local.at(slope_terms)
        overall_slope, overall_variance = self.overall.at(slope_terms)
        flattest = _FLATTEST_SHARE * overall_slope
        steepest_plausible = local_slope + Z * np.sqrt(local_variance)
        rises = self._informative & (overall_slope > 0) & (steepest_plausible > flattest)

        further_variance = np.maximum(local_variance - overall_variance, 0)
        trust = 1 / (1 + further_variance / (_SLOPE_TOLERANCE * overall_slope) ** 2)
        blended = trust * local_slope + (1 - trust) * overall_slope
        return np.maximum(blended, flattest), rises

    def _local_status(self, surrounded: Array, rises: Array, precise: Array) -> Array:
        """The first reason that applies."""
        reasons = [
            (self._fit_status == Status.undefined, Status.undefined),
            (~surrounded, Status.no_overlap),
            (self._fit_status != Status.ok, self._fit_status),
            (~rises, Status.no_overlap),
            (~precise, Status.too_few),
        ]
        applies, statuses = zip(*reasons, strict=True)
        return np.select(applies, statuses, Status.ok).astype(np.int8)

    @cached_property
    def _rarer_class(self) -> Array:
        positives = sum_last_axis(self.positives)
        return np.minimum(positives, sum_last_axis(self.known) - positives)

    @cached_property
    def _fit_status(self) -> Array:
        """`undefined` with one class, `no_overlap` with one bin, and `too_few` where a score splits the classes."""
        first_positive, last_positive = _first_and_last(self.positives > 0)
        first_negative, last_negative = _first_and_last(self.known > self.positives)
        classes_overlap = (last_negative > first_positive) & (last_positive > first_negative)
        one_bin = (self.known > 0).sum(-1) == 1
        return np.select(
            [self._rarer_class == 0, one_bin, classes_overlap],
            [Status.undefined, Status.no_overlap, Status.ok],
            Status.too_few,
        )

    @cached_property
    def _informative(self) -> Array:
        """Whether risk rises with the score at all: the Cochran-Armitage test of trend, one-sided at 2.5%."""
        z = self.axis.coarse.z
        cases = sum_last_axis(self.known)
        prevalence = sum_last_axis(self.positives) / cases
        mean_z = self.known @ z / cases
        squares_about_mean = np.maximum(self.known @ z**2 - cases * mean_z**2, 0)
        trend = self.positives @ z - cases * prevalence * mean_z
        return trend > Z * np.sqrt(prevalence * (1 - prevalence) * squares_about_mean)


def _first_and_last(occupied: Array) -> tuple[Array, Array]:
    """The first and the last occupied bin of each row. With none, the first lies beyond the last."""
    number = np.arange(occupied.shape[-1])
    first = np.where(occupied, number, number.size).min(-1)
    last = np.where(occupied, number, -1).max(-1)
    return first, last
