"""Rates adjusted by the published estimator of Hegarty et al. (medRxiv 2025.01.31.25321489).

The subgroup's cases are weighted by w, the odds of being in the reference, from a logistic fit on a
quadratic in calibrated risk r. The reference's own weights are 1.

    adjusted TPR = sum(w r flagged) / sum(w r)
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from ...schemas.metrics import ADJUSTED, METRICS
from .adjusted import AdjustedRates
from .arrays import Array, dot, normalised
from .calibration import Calibration, Detail
from .intervals import normal
from .local_risk import LocalRisk
from .logistic import fit_logistic, powers
from .rates import rate_of
from .sample import expected_confusion, total

# The step of the numerical derivatives, in standard errors.
_NUDGE = 0.01
# A guard against overflow, far beyond any weight that means something.
_LARGEST_LOG_WEIGHT = 30


def by_density_ratio(own: Calibration, risk: LocalRisk, references: Array, z: Array) -> AdjustedRates:
    """`risk` is each row's at the threshold `z`, and `references` gives each row's reference among the same rows.

    The interval is the delta method's, over both calibration fits and the subgroup's weighted cases.
    It does not cover the bias of a quadratic that misses the true density ratio.
    """
    if own.detail is None:
        raise ValueError("The density ratio needs a calibration with its detail.")
    subgroup = _Group(own, own.detail, z)
    reference = _Group(own, own.detail.take(references), z)
    weighting = _Weighting(subgroup, reference)

    weight, coefficients = weighting.fit(subgroup.risk, reference.risk)
    adjusted = subgroup.rates(subgroup.risk, weight)
    of_reference = reference.rates(reference.risk)
    gap = adjusted - of_reference

    def squared_slope(subgroup_risk: Array, reference_risk: Array) -> Array:
        """Of the gap, per standard error, where one of the risks is nudged and the weights are fitted again."""
        nudged_weight, _ = weighting.fit(subgroup_risk, reference_risk, start=coefficients)
        nudged_gap = subgroup.rates(subgroup_risk, nudged_weight) - reference.rates(reference_risk)
        return ((nudged_gap - gap) / _NUDGE) ** 2

    variance = np.array([_sampling_variance(name, adjusted[k], subgroup, weight) for k, name in enumerate(ADJUSTED)])
    for nudged in subgroup.nudged_risks():
        variance += squared_slope(nudged, reference.risk)
    for nudged in reference.nudged_risks():
        variance += squared_slope(subgroup.risk, nudged)

    from_model = {name: normal(gap[k], variance[k], -1, 1) for k, name in enumerate(ADJUSTED)}
    status = np.minimum(risk.status, risk.status[references])
    return AdjustedRates(dict(zip(ADJUSTED, of_reference, strict=True)), from_model, status)


class _Group:
    """The subgroup or its reference, with its own calibration fit. Arrays are by [..., bin]."""

    def __init__(self, calibration: Calibration, detail: Detail, threshold: Array) -> None:
        self.cases = detail.known
        self.flagged = detail.z > np.asarray(threshold)[..., None]
        self.design = calibration.terms(detail.z)
        self.fit = fit_logistic(self.design, detail.positives, detail.known)
        self.risk = self._risk_by(self.fit.coefficients)

    def _risk_by(self, coefficients: Array) -> Array:
        return expit(dot(self.design, coefficients[..., None, :]))

    def nudged_risks(self) -> Iterator[Array]:
        """The risks with the coefficients nudged along each of their independent directions of error."""
        variances, directions = np.linalg.eigh(self.fit.covariance)
        for k in range(variances.shape[-1]):
            standard_error = np.sqrt(np.abs(variances[..., k, None]))
            yield self._risk_by(self.fit.coefficients + _NUDGE * standard_error * directions[..., k])

    def rates(self, risk: Array, weight: Array | float = 1.0) -> Array:
        """By [rate, ...]: the rates expected of the weighted cases, if each is positive by its risk."""
        cases = self.cases * weight
        positives = cases * risk
        negatives = cases * (1 - risk)
        confusion = expected_confusion(
            positives.sum(-1), negatives.sum(-1), dot(positives, self.flagged), dot(negatives, self.flagged)
        )
        return np.array([rate_of(name, confusion) for name in ADJUSTED])


class _Weighting:
    """The fit of "is in the reference", on the subgroup's bins followed by the reference's."""

    def __init__(self, subgroup: _Group, reference: _Group) -> None:
        self.cases = np.concatenate([subgroup.cases, reference.cases], -1)
        self.in_reference = np.concatenate([np.zeros_like(subgroup.cases), reference.cases], -1)
        risk = np.concatenate([subgroup.risk, reference.risk], -1)
        shares = normalised(self.cases)
        self.centre = dot(risk, shares)[..., None]
        self.scale = np.sqrt(dot((risk - self.centre) ** 2, shares))[..., None] + 1e-9

    def fit(self, subgroup_risk: Array, reference_risk: Array, start: Array | None = None) -> tuple[Array, Array]:
        """The subgroup's weights by [..., bin], and the coefficients that give them."""
        risk = np.concatenate([subgroup_risk, reference_risk], -1)
        design = powers((risk - self.centre) / self.scale, 2)
        coefficients = fit_logistic(design, self.in_reference, self.cases, start=start).coefficients
        subgroup_design = design[..., : subgroup_risk.shape[-1], :]
        log_odds = dot(subgroup_design, coefficients[..., None, :])
        return np.exp(np.minimum(log_odds, _LARGEST_LOG_WEIGHT)), coefficients


def _sampling_variance(name: str, rate: Array, subgroup: _Group, weight: Array) -> Array:
    """What the sampling of scores adds, less the part that the quadratic weights already absorb."""
    metric = METRICS[name]
    risk = subgroup.risk
    cases = subgroup.cases * weight
    one_case = expected_confusion(risk, 1 - risk, risk * subgroup.flagged, (1 - risk) * subgroup.flagged)
    part = total(one_case, metric.numerator)
    whole = total(one_case, metric.denominator)
    influence = np.nan_to_num((part - rate[..., None] * whole) / dot(cases, whole)[..., None])

    # The weighted least-squares fit of the influence on a quadratic in risk.
    design = powers(risk, 2)
    weighted = (design * cases[..., None]).swapaxes(-1, -2)
    coefficients = np.linalg.pinv(weighted @ design, hermitian=True) @ (weighted @ influence[..., None])
    residual = influence - (design @ coefficients)[..., 0]
    # A bin's n cases add n w^2 times its squared residual, and the reference's n w cases there add 1 each.
    return dot(cases * (weight + 1), residual**2)
