"""The `curves` table: every rate at every bin edge."""

from collections.abc import Iterator

import numpy as np

from ...schemas.metrics import ADJUSTED, KNOWN, METRICS, POSITIVES, RATES
from ...schemas.names import SPAN_LENGTHS, Status
from ..cube.cube import Cube
from ..cube.figures import in_chunks
from ..cube.measures import Measures
from ..cube.timeline import Span, Timeline
from ..stats import rates
from ..stats.arrays import Array, from_edge
from ..stats.sample import Confusion, confusion_of, total
from .blocks import Block
from .rows import TableRows, first_of, where


def at_every_edge(hist: Array) -> Confusion:
    """From [..., class, bin], the confusion counts by [..., edge] if the bins from that edge up are flagged."""
    flagged = from_edge(hist).swapaxes(-1, -2)
    return confusion_of(flagged[..., :1, :], flagged)


def recent_span(line: Timeline, name: str) -> Span | None:
    """The span of one kind that ends at the latest final period."""
    final = line.window(line.final & ~line.external)
    return line.span(name, final[-1], ~line.external) if final else None


def curves_table(cube: Cube) -> Iterator[Block]:
    """For the baseline, `all`, and the other spans up to the latest final period.

    The strict level publishes none: counts at neighbouring thresholds differ by a few people.
    """
    if cube.gate.withholds_curves:
        return
    line, edges = cube.timeline, cube.axis.coarse.edge_score
    spans = [span for name in SPAN_LENGTHS if (span := recent_span(line, name))]
    spans += [span for span in line.spans if span.span not in SPAN_LENGTHS]
    windows = [span.outcomes for span in spans]
    parts = in_chunks(cube, len(spans) * edges.size, lambda rows: _curves(cube, rows, windows))
    columns = {name: np.concatenate([part[name] for part in parts]).reshape(len(cube.slices), -1) for name in parts[0]}
    layout = TableRows(cube, [span for span in spans for _ in edges])
    for name in columns:
        metric = METRICS.get(name, METRICS["risk_at_threshold"])
        seen = ~layout.observed_only if metric.outcomes else True
        columns[name] = np.where(seen, columns[name], np.nan)
    in_force = np.zeros((len(spans), edges.size), bool)
    if cube.scoring.schedule:
        in_force[np.arange(len(spans)), cube.axis.coarse.cuts[cube.cuts(windows)]] = True
    status = first_of(layout.status(True), where(np.isnan(columns["selection_rate"]), Status.undefined))
    yield layout.block(True, status, columns, {"threshold": np.tile(edges, len(spans)), "in_force": in_force.ravel()})


def _curves(cube: Cube, run: Array, windows: list[tuple[int, ...]]) -> dict[str, Array]:
    rows, own = cube.slices.with_references(run)
    measures, estimator = Measures(cube, windows, rows), cube.settings.adjustment.estimator
    sample, bins, miss_cost = measures.sample, cube.axis.coarse, cube.settings.miss_cost
    confusion = at_every_edge(sample.hist)
    columns = {name: rates.rate_of(name, confusion) for name in RATES if name != "prevalence"}
    nothing = np.full(columns["tpr"].shape, np.nan)
    columns["expected_cost"] = rates.expected_cost(confusion, miss_cost).value if miss_cost else nothing
    implied = (1 - bins.edge_score) / bins.edge_score if cube.scoring.probability else np.nan
    implied = np.where(implied > 0, implied, np.nan)
    columns["net_benefit"] = rates.net_benefit(confusion, implied).value
    prevalence = total(confusion, POSITIVES) / total(confusion, KNOWN)
    columns["net_benefit_flag_all"] = prevalence - (1 - prevalence) / implied
    calibration = measures.calibration_for(estimator).take(np.s_[:, :, None])
    risk = calibration.risk_at(bins.edge_z)
    figure, sure = risk.figure, np.where(risk.status == Status.ok, 1, np.nan)
    columns |= {
        "risk": figure.value * sure,
        "risk_lower": figure.lower * sure,
        "risk_upper": figure.upper * sure,
    }
    adjustment = measures.adjust(estimator, calibration, risk, bins.edge_z)
    for name in ADJUSTED:
        value = np.clip(adjustment.reference[name] + adjustment.from_model[name].value, 0, 1)
        columns[f"adjusted_{name}"] = np.where(adjustment.status == Status.ok, value, np.nan)
    return {name: values[own] for name, values in columns.items()}
