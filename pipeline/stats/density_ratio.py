"""Rates adjusted by the published estimator of Hegarty et al. (medRxiv 2025.01.31.25321489).

The subgroup's cases are weighted by the odds of being in the reference, from a logistic fit on a
quadratic in calibrated risk.
"""

import numpy as np
from scipy.special import expit

from ...schemas.metrics import ADJUSTED, METRICS
from .adjusted import Adjustment, expected_confusion
from .arrays import Array, dot, normalised
from .calibration import Calibration, Risk
from .intervals import normal
from .logistic import fit_logistic, powers
from .rates import rate_of
from .sample import Confusion, total

_NUDGE = 0.01


def _confusion(cases: Array, chance: Array, flagged: Array) -> Confusion:
    positives, negatives = cases * chance, cases * (1 - chance)
    return expected_confusion(positives.sum(-1), negatives.sum(-1), dot(positives, flagged), dot(negatives, flagged))


def by_density_ratio(own: Calibration, risk: Risk, references: Array, z: Array) -> Adjustment:
    """The interval is the delta method's, over both calibration fits and the subgroup's weighted cases."""
    # Each pair holds the subgroup's, then its reference's.
    positives, known, bin_z = ((part, part[references]) for part in own.detail)
    terms, flagged = [own.terms(side) for side in bin_z], [side > np.asarray(z)[..., None] for side in bin_z]
    fits = [fit_logistic(*side) for side in zip(terms, positives, known, strict=True)]
    both, in_reference = np.concatenate(known, -1), np.concatenate([0 * known[0], known[1]], -1)

    def risks(coefficients: list[Array]) -> list[Array]:
        return [expit(dot(design, beta[..., None, :])) for design, beta in zip(terms, coefficients, strict=True)]

    fitted = risks([fit.coefficients for fit in fits])
    pooled, shares = np.concatenate(fitted, -1), normalised(both)
    centre = dot(pooled, shares)[..., None]
    scale = np.sqrt(dot((pooled - centre) ** 2, shares))[..., None] + 1e-9

    def weighting(chances: list[Array], start: Array | None) -> tuple[Array, Array]:
        design = powers((np.concatenate(chances, -1) - centre) / scale, 2)
        beta = fit_logistic(design, in_reference, both, start=start).coefficients
        return np.exp(np.minimum(dot(design[..., : known[0].shape[-1], :], beta[..., None, :]), 30)), beta

    def rates(chances: list[Array], weight: Array) -> Array:
        """By [subgroup or reference, rate, ...]."""
        sides = map(_confusion, (known[0] * weight, known[1]), chances, flagged)
        return np.array([[rate_of(name, side) for name in ADJUSTED] for side in sides])

    weight, start = weighting(fitted, None)
    adjusted, today = rates(fitted, weight)
    variance = np.array(
        [
            _weighting_variance(*rate, known[0], fitted[0], weight, flagged[0])
            for rate in zip(ADJUSTED, adjusted, strict=True)
        ]
    )
    for side, fit in enumerate(fits):
        spreads, directions = np.linalg.eigh(fit.covariance)
        for k in range(3):
            nudged = [other.coefficients for other in fits]
            nudged[side] = nudged[side] + _NUDGE * np.sqrt(np.abs(spreads[..., k, None])) * directions[..., k]
            chances = risks(nudged)
            variance += ((np.subtract(*rates(chances, weighting(chances, start)[0])) - adjusted + today) / _NUDGE) ** 2
    from_model = {name: normal(adjusted[k] - today[k], variance[k], -1, 1) for k, name in enumerate(ADJUSTED)}
    return Adjustment(
        dict(zip(ADJUSTED, today, strict=True)), from_model, np.minimum(risk.status, risk.status[references])
    )


def _weighting_variance(name: str, rate: Array, known: Array, chance: Array, weight: Array, flagged: Array) -> Array:
    """What the sampling of scores adds, less the part that the quadratic weights already absorb."""
    metric, cases, design = METRICS[name], known * weight, powers(chance, 2)
    cells = expected_confusion(chance, 1 - chance, chance * flagged, (1 - chance) * flagged)
    part, whole = total(cells, metric.numerator), total(cells, metric.denominator)
    influence = np.nan_to_num((part - rate[..., None] * whole) / dot(cases, whole)[..., None])
    weighted = (design * cases[..., None]).swapaxes(-1, -2)
    absorbed = design @ (np.linalg.pinv(weighted @ design, hermitian=True) @ (weighted @ influence[..., None]))
    return dot(cases * (weight + 1), (influence - absorbed[..., 0]) ** 2)
