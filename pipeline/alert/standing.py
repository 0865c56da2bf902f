"""`standing_gap` alerts: what was already wrong in the baseline."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from ...schemas.metrics import METRICS, WATCHED
from ..cube.cube import Cube
from ..cube.measures import Measures
from ..stats.arrays import Array
from .detect import Detector
from .record import Alert

_CLEARLY_LOWER_AUC = 0.03
_TPR, _FPR, _AUC, _RISK = map(WATCHED.index, ("tpr", "fpr", "auc", "risk_at_threshold"))


def standing_alerts(detector: Detector) -> Iterator[Alert]:
    cube, line, base = detector.cube, detector.cube.timeline, detector.base[:, 0]
    reference, tolerance = cube.slices.reference, detector.tolerance[:, 0]
    if not (line.baseline_final and cube.slices.has_reference.any()):
        return
    critical = -ndtri(cube.settings.alerts.budget / (4 * cube.slices.has_reference.sum()))
    variance = base.variance + detector.of_subgroups.variance / len(line.baseline)
    error = np.sqrt(variance + variance[reference])
    gap = np.nan_to_num(base.test_scale - base.test_scale[reference])
    differs = np.abs(base.value - base.value[reference]) >= tolerance[reference]
    from_model = _from_model(detector)
    unequal = differs[:, _RISK] & (np.abs(from_model) >= tolerance[:, _TPR])
    raw_gap = ((np.abs(gap) >= 2 * error) & differs)[:, [_TPR, _FPR]].any(1)
    weaker = raw_gap & (gap[:, _AUC] <= -max(_CLEARLY_LOWER_AUC, cube.settings.alerts.tolerance.get("auc", 0)))
    shared, hidden = cube.shared(line.baseline), cube.gate.withholds([line.baseline], outcomes=True)[:, 0]
    found: dict[int, int] = {}
    echoes: dict[int, list[str]] = {}
    plain = np.array([one.attribute in cube.settings.columns.groups for one in cube.slices])
    for metric, candidates in ((_RISK, unequal), (_AUC, weaker)):
        z = np.nan_to_num(np.abs(gap[:, metric]) / error[:, metric])
        causes: list[int] = []
        for row in sorted(np.flatnonzero(candidates & (z >= critical)).tolist(), key=lambda r: (not plain[r], -z[r])):
            # The part of this gap that stronger ones already account for, through shared cases.
            echo = [(shared[row, other] - shared[reference[row], other]) * gap[other, metric] for other in causes]
            if echo and abs(gap[row, metric] - sum(echo)) - 0.4 * abs(sum(echo)) < critical * error[row, metric]:
                echoes.setdefault(causes[int(np.abs(echo).argmax())], []).append(str(cube.slices[row]))
            else:
                causes.append(row)
                found.setdefault(row, metric)
    span = line.baseline_span
    opened = span.period if line.external.any() else line.calendar.latest_complete(line.ledger.due(span.period))
    for row, metric in found.items():
        values = None if hidden[[row, reference[row]]].any() else base.value[[row, reference[row]]]
        yield Alert(
            model=cube.settings.name,
            version=cube.version,
            kind="standing_gap",
            topic="baseline",
            attribute=cube.slices[row].attribute,
            subgroup=cube.slices[row].subgroup,
            message=_message(cube, row, metric, values, from_model[row]),
            echoes="; ".join(echoes.get(row, [])) or None,
            opened_period=opened,
            evidence_from=span.first_period,
            evidence_to=span.period,
        )


def _from_model(detector: Detector) -> Array:
    """The TPR gap's part from the model, always by the default estimator."""
    cube = detector.cube
    if not cube.scoring.schedule:
        return np.zeros(len(cube.slices))
    found = Measures(cube, [cube.timeline.baseline], cube.slices.rows, detector.cut).adjustment_by("threshold_risk")
    return found.from_model["tpr"].value[:, 0]


def _message(cube: Cube, row: int, metric: int, values: Array | None, from_model: float) -> str:
    own, other = cube.slices[row], cube.slices[cube.slices.reference[row]]
    if metric == _RISK:
        opening = f"In the baseline, equal risks were treated differently for {own} and {other}"
        if values is None:
            return f"{opening}."
        return (
            f"{opening}: the first were flagged from a {values[0, _RISK]:.0%} risk, the second from "
            f"{values[1, _RISK]:.0%}. That alone {'raises' if from_model > 0 else 'lowers'} the first's TPR "
            f"by {100 * abs(from_model):.1f} points."
        )
    opening = f"In the baseline, the score told positives from negatives less well for {own} than for {other}"
    if values is None:
        return f"{opening}."
    figures = "; ".join(
        f"{METRICS[WATCHED[m]].label} {' against '.join(map(METRICS[WATCHED[m]].show, values[:, m]))}"
        for m in (_AUC, _TPR, _FPR)
    )
    return f"{opening} ({figures}), so the gap may not come from their risks alone."
