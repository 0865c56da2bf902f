"""Rates adjusted to the reference's risk profile, by this project's `threshold_risk` estimator.

Where risk rises with the score, a subgroup's case is flagged exactly when its risk exceeds the risk
at the threshold. The adjusted rates are those that the reference would have if it were flagged from
that same risk, so they need one point of the subgroup's calibration and no density ratio.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from ...schemas.metrics import ADJUSTED
from ...schemas.names import Status
from .arrays import Array, from_edge, pick
from .calibration import Calibration, Risk
from .intervals import Figure, Z
from .rates import rate_of
from .sample import Confusion


@dataclass(frozen=True)
class Adjustment:
    """For TPR, FPR, PPV and NPV: the reference's own adjusted rate, and the subgroup's minus that."""

    reference: dict[str, Array]
    from_model: dict[str, Figure]
    status: Array


def expected_confusion(
    positives: Array, negatives: Array, flagged_positives: Array, flagged_negatives: Array
) -> Confusion:
    return {
        "tp": flagged_positives,
        "fp": flagged_negatives,
        "fn": positives - flagged_positives,
        "tn": negatives - flagged_negatives,
    }


def matching_score(reference: Calibration, at_threshold: Risk, target: Array, z: Array) -> tuple[Array, Risk]:
    """The z at which the reference's risk is `target`: two Newton steps, the second from a fit made there."""
    edges = reference.axis.coarse.edge_z
    guess = np.clip(np.nan_to_num(z + (target - at_threshold.log_odds) / at_threshold.slope), edges[0], edges[-1])
    there = reference.risk_at(guess)
    return np.nan_to_num(guess + (target - there.log_odds) / there.slope), there


def by_threshold_risk(own: Calibration, risk: Risk, references: Array, z: Array) -> Adjustment:
    """`references` gives each row's reference among the same rows; `z` is the threshold."""
    reference, at_threshold = own.take(references), risk[references]
    match, there = matching_score(reference, at_threshold, risk.log_odds, z)
    reach = Z * np.sqrt(risk.variance + there.variance) / there.slope
    expected = own.known * own.by_bin
    above = [from_edge(counts)[references] for counts in (expected, own.known - expected)]
    edges = own.axis.coarse.edge_z

    def rates_from(cut: Array) -> dict[str, Array]:
        # Just inside the reference's range, PPV and NPV are still defined.
        place = np.interp(np.broadcast_to(np.nan_to_num(cut), match.shape), edges, np.arange(edges.size))
        cases = above[0] + above[1]
        lowest, highest = (cases >= cases[..., :1]).sum(-1) - 1, (cases > 0).sum(-1)
        place = np.clip(place, lowest + 1e-3, np.maximum(highest, 1) - 1e-3)
        edge = np.clip(place.astype(int), 0, edges.size - 2)
        wide = [np.broadcast_to(counts, (*match.shape, edges.size)) for counts in above]
        flagged = [pick(c, edge) + (place - edge) * (pick(c, edge + 1) - pick(c, edge)) for c in wide]
        confusion = expected_confusion(wide[0][..., 0], wide[1][..., 0], *flagged)
        return {name: rate_of(name, confusion) for name in ADJUSTED}

    today, adjusted, *ends = map(rates_from, (z, match, match - reach, match + reach))
    from_model, chance = {}, expit(risk.log_odds)
    # Which of the reference's cases lie between the two thresholds is itself a sample.
    cases = [counts[..., 0] for counts in above]
    flagged = today["tpr"] * cases[0] + today["fpr"] * cases[1]
    per_case = {"tpr": chance / cases[0], "fpr": (1 - chance) / cases[1], "ppv": 0.5 / flagged}
    for name in ADJUSTED:
        value = adjusted[name] - today[name]
        sampling = Z * np.sqrt(np.abs(value) * (1 - np.abs(value)) * per_case.get(name, 0))
        moves = [end[name] - adjusted[name] for end in ends]
        down, up = np.minimum(np.minimum(*moves), 0), np.maximum(np.maximum(*moves), 0)
        from_model[name] = Figure(value, value - np.hypot(down, sampling), value + np.hypot(up, sampling))
    status = np.minimum(risk.status, at_threshold.status)
    return Adjustment(today, from_model, np.where(status == Status.ok, there.status, status))
