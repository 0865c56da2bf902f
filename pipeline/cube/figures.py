"""Every metric of one version, for every slice and span."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from ...schemas.metrics import ADJUSTED, METRICS, RATES
from ...schemas.names import Status
from ..stats import rates
from ..stats.adjusted import Adjustment, by_threshold_risk
from ..stats.arrays import Array, allow_nan, sum_last_axis
from ..stats.calibration import Calibration, Risk
from ..stats.density_ratio import by_density_ratio
from ..stats.intervals import Figure, difference, joined, wilson
from ..stats.ranking import auc_figure, fine_bin_ranking
from ..stats.sample import Sample
from ..system.threads import in_threads
from .cube import EVERYONE, Cube
from .timeline import Window, Windows

T = TypeVar("T")
_ESTIMATORS = {"threshold_risk": by_threshold_risk, "density_ratio": by_density_ratio}


@dataclass(frozen=True)
class Figures:
    """By [slice, window], with nothing withheld. A metric that does not apply to the model is absent."""

    windows: Windows
    metrics: dict[str, Figure]
    from_model: dict[str, Figure]


def in_chunks(cube: Cube, windows: int, work: Callable[[Array], T]) -> list[T]:
    with allow_nan():
        return list(in_threads(work, cube.chunks(windows)))


def with_references(cube: Cube, rows: Array) -> tuple[Array, slice]:
    """A run of slices and their references, in order, and where the run lies among them."""
    both = np.union1d(rows, cube.reference[rows])
    first = int(np.searchsorted(both, rows[0]))
    return both, slice(first, first + rows.size)


def measure(cube: Cube, spans: Windows) -> Figures:
    def of_run(run: Array) -> list[dict[str, Figure]]:
        rows, own = with_references(cube, run)
        return [{name: figure[own] for name, figure in found.items()} for found in _measure(cube, spans.windows, rows)]

    parts = in_chunks(cube, len(spans.windows), of_run)
    metrics, from_model = ({name: joined([part[k][name] for part in parts]) for name in parts[0][k]} for k in (0, 1))
    return Figures(spans, {name: metrics[name] for name in METRICS if name in metrics}, from_model)


def calibration_of(cube: Cube, sample: Sample, windows: Sequence[Window], rows: Array) -> Calibration:
    # Density-ratio weights are so steep that it matters where in a bin a subgroup's cases lie.
    detail = tuple(cube.in_detail(windows, rows)) if cube.settings.adjustment.estimator == "density_ratio" else ()
    return Calibration(sample.positives, sample.known, cube.axis, detail)


def threshold_z(cube: Cube, cuts: Array) -> Array:
    return cube.axis.coarse.edge_z[cube.axis.coarse.cuts[cuts]]


def adjust(
    cube: Cube, rows: Array, calibration: Calibration, risk: Risk, z: Array, estimator: str | None = None
) -> Adjustment:
    """A reference's own adjustment is exactly 0, and everyone has none. `rows` must hold their references."""
    references = np.searchsorted(rows, cube.reference[rows])
    found = _ESTIMATORS[estimator or cube.settings.adjustment.estimator](calibration, risk, references, z)
    other = cube.has_reference[rows].reshape(-1, *[1] * (found.status.ndim - 1))
    status = np.where(other, found.status, risk.status)
    if rows[0] == EVERYONE:
        status[EVERYONE] = Status.not_applicable
    from_model = {
        name: Figure(*(np.where(other, part, 0) for part in (f.value, f.lower, f.upper)), status=status)
        for name, f in found.from_model.items()
    }
    return Adjustment(found.reference, from_model, status)


def _measure(cube: Cube, windows: Sequence[Window], rows: Array) -> tuple[dict[str, Figure], dict[str, Figure]]:
    sample, scoring, miss_cost = cube.sample(windows, rows), cube.scoring, cube.settings.miss_cost
    figures = {name: rates.rate(name, sample.confusion) for name in RATES}
    figures["mean_score"] = rates.mean_score(sample, scoring)
    auc, precision = fine_bin_ranking(cube, cube.timeline.weights(windows), rows)
    figures["auc"] = auc_figure(auc, sample.positives, sample.negatives)
    known = sum_last_axis(sample.known)
    figures["average_precision"] = wilson(precision, sum_last_axis(sample.positives)).resting_on(known)
    calibration = calibration_of(cube, sample, windows, rows)
    if scoring.probability:
        figures["brier"] = rates.brier(sample, cube.axis.coarse.score)
        figures["observed_expected"] = rates.observed_expected(sample)
        figures["calibration_intercept"] = calibration.intercept()
        figures["calibration_slope"] = calibration.slope()
    if miss_cost:
        figures["expected_cost"] = rates.expected_cost(sample.confusion, miss_cost)
        figures["net_benefit"] = rates.net_benefit(sample.confusion, miss_cost)
    if not scoring.schedule:
        return figures, {}
    z = threshold_z(cube, cube.cuts(windows))
    risk = calibration.risk_at(z)
    # A span in which the threshold changed has no one risk at the threshold.
    steady = np.array([cube.timeline.threshold(window) is not None or not window for window in windows])
    risk = replace(risk, status=np.where(steady, risk.status, Status.not_applicable))
    figures["risk_at_threshold"] = risk.figure.resting_on(known)
    adjustment = adjust(cube, rows, calibration, risk, z)
    for name in ADJUSTED:
        raw = figures[name][np.searchsorted(rows, cube.reference[rows])]
        figures[f"adjusted_{name}"] = _adjusted_rate(adjustment, name, raw, sample)
    return figures, adjustment.from_model


def _adjusted_rate(adjustment: Adjustment, name: str, raw: Figure, sample: Sample) -> Figure:
    """The reference's adjusted rate, as uncertain as its raw one, plus the part from the model."""
    part = adjustment.from_model[name]
    level = wilson(adjustment.reference[name], raw.denominator if raw.denominator is not None else sample.cases)
    figure = difference(level, Figure(-part.value, -part.upper, -part.lower))
    value, lower, upper = (np.clip(end, 0, 1) for end in (figure.value, figure.lower, figure.upper))
    return Figure(value, lower, upper, None, sum_last_axis(sample.known), adjustment.status)
