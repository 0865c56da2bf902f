"""Rates adjusted by the published estimator of Hegarty et al. (medRxiv 2025.01.31.25321489).

The subgroup's cases are weighted by the odds of being in the reference, from a logistic fit on a
quadratic in calibrated risk.
"""

import numpy as np

from ...schemas.metrics import ADJUSTED, METRICS
from ..arrays import Array, dot
from ..special import expit
from .adjusted import Adjustment, expected_confusion
from .calibration import Calibration, Risk
from .intervals import normal
from .logistic import fit_logistic, powers
from .rates import rate_of
from .sample import total

_NUDGE = 0.01


def by_density_ratio(own: Calibration, risk: Risk, references: Array, z: Array) -> Adjustment:
    """The interval is the delta method's, over both calibration fits and the subgroup's weighted cases."""
    reference, bins = own.take(references), own.axis.coarse
    terms, flagged = own.terms(bins.z), bins.z > np.asarray(z)[..., None]
    both = np.concatenate([own.known, reference.known], -1)
    in_reference = np.concatenate([0 * own.known, reference.known], -1)

    def rates(cases: Array, chance: Array) -> dict[str, Array]:
        positives, negatives = cases * chance, cases * (1 - chance)
        confusion = expected_confusion(
            positives.sum(-1), negatives.sum(-1), dot(positives, flagged), dot(negatives, flagged)
        )
        return {name: rate_of(name, confusion) for name in ADJUSTED}

    def estimate(coefficients: list[Array], start: Array | None = None) -> tuple[dict[str, Array], ...]:
        chances = [expit(beta @ terms.T) for beta in coefficients]
        design = powers((np.concatenate(chances, -1) - centre) / scale, 2)
        fit = fit_logistic(design, in_reference, both, start=start)
        weight = np.exp(np.minimum(dot(design[..., : bins.z.size, :], fit.coefficients[..., None, :]), 30))
        adjusted, today = rates(own.known * weight, chances[0]), rates(reference.known, chances[1])
        return (
            today,
            {name: adjusted[name] - today[name] for name in ADJUSTED},
            {"start": fit.coefficients, "weight": weight},
        )

    pooled = np.concatenate([own.fitted, reference.fitted], -1)
    centre = np.nan_to_num(dot(pooled, both) / both.sum(-1))[..., None]
    scale = np.sqrt(np.nan_to_num(dot((pooled - centre) ** 2, both) / both.sum(-1)))[..., None] + 1e-9
    fits = [own.overall, reference.overall]
    today, value, found = estimate([fit.coefficients for fit in fits])
    variance = {
        name: _weighting_variance(name, own, found["weight"], flagged, today[name] + value[name])
        for name in ADJUSTED
    }
    for which, fit in enumerate(fits):
        spreads, directions = np.linalg.eigh(fit.covariance)
        for k in range(3):
            nudged = [other.coefficients for other in fits]
            nudged[which] = (
                fit.coefficients + _NUDGE * np.sqrt(np.abs(spreads[..., k : k + 1])) * directions[..., k]
            )
            moved = estimate(nudged, found["start"])[1]
            variance = {
                name: variance[name] + ((moved[name] - value[name]) / _NUDGE) ** 2 for name in ADJUSTED
            }
    from_model = {name: normal(value[name], variance[name], -1, 1) for name in ADJUSTED}
    return Adjustment(today, from_model, np.minimum(risk.status, risk.status[references]))


def _weighting_variance(name: str, own: Calibration, weight: Array, flagged: Array, rate: Array) -> Array:
    """What the sampling of scores adds, less the part that the quadratic weights already absorb."""
    chance, metric = own.fitted, METRICS[name]
    cells = expected_confusion(chance, 1 - chance, chance * flagged, (1 - chance) * flagged)
    cases, whole = own.known * weight, total(cells, metric.denominator)
    influence = (total(cells, metric.numerator) - np.nan_to_num(rate)[..., None] * whole) / dot(cases, whole)[
        ..., None
    ]
    influence, design = np.nan_to_num(influence), powers(chance, 2)
    weighted = (design * cases[..., None]).swapaxes(-1, -2)
    absorbed = design @ (
        np.linalg.pinv(weighted @ design, hermitian=True) @ (weighted @ influence[..., None])
    )
    return dot(cases * (weight + 1), (influence - absorbed[..., 0]) ** 2)
